"""Speakers' names. Two that look the same name one speaker."""

import re
import unicodedata

from voxkin.errors import EnrollmentError

MAX_NAME_LENGTH = 200
# What Unicode calls default-ignorable, beyond its format characters, and the empty Braille cell.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
# These shape the letter or the emoji before them, so they are part of how a name is written.
_SHAPING = re.compile(
    "(?<=[^\0-\u05ff\u2000-\u206f])([\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef])"
)


def checked_name(name: str) -> str:
    """The name as it was typed, with its accents composed."""
    name = unicodedata.normalize("NFC", name).strip()
    unprintable = any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name)
    if unprintable or len(name) > MAX_NAME_LENGTH:
        raise _refusal()
    return name


def name_key(name: str) -> str:
    """What all spellings that look alike have in common."""
    plain = name.isascii() and name.isprintable()  # a large store has a million names to key
    return " ".join(name.split()) if plain else _tidied(_visible(name))


def new_name(name: str) -> str:
    """The spelling that a new speaker is stored under."""
    if not name_key(name):
        raise _refusal()
    parts = _SHAPING.split(name)
    parts[::2] = map(_visible, parts[::2])
    return _tidied("".join(parts))


def _visible(text: str) -> str:
    return "".join(each for each in _BLANK.sub("", text) if unicodedata.category(each) != "Cf")


def _tidied(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _refusal() -> EnrollmentError:
    problem = f"a name is 1 to {MAX_NAME_LENGTH} visible characters on one line"
    return EnrollmentError(problem, code="bad_name")
