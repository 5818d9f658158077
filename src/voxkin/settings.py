"""Settings are frozen, nested data. Any of them can be changed by a short name."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from inspect import cleandoc
from typing import Annotated, Any

import msgspec

from voxkin.errors import SettingsError

Count = Annotated[int, msgspec.Meta(ge=0, le=10**10)]
Size = Annotated[int, msgspec.Meta(ge=1, le=8192)]
Rounds = Annotated[int, msgspec.Meta(ge=0, le=1000)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
_ATTRIBUTE = re.compile(r"^(\w+)(?: : .*)?((?:\n    .+)+)", re.MULTILINE)


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of all settings."""


def flatten(groups: Mapping[str, Settings]) -> dict[str, Any]:
    """Every setting by its full, dotted name."""
    return {".".join(path): at[path[-1]] for path, at in _leaves(msgspec.to_builtins(groups))}


def descriptions(groups: Mapping[str, Settings]) -> dict[str, str]:
    """What each setting means, by its full name, from the Attributes in its class's docstring."""
    found: dict[str, str] = {}
    for name, group in groups.items():
        text = "\n".join(cleandoc(each.__doc__ or "") for each in reversed(type(group).__mro__))
        stated = {field: " ".join(words.split()) for field, words in _ATTRIBUTE.findall(text)}
        for field, value in msgspec.structs.asdict(group).items():
            if isinstance(value, Settings):
                found |= descriptions({f"{name}.{field}": value})
            else:
                found[f"{name}.{field}"] = stated.get(field, "")
    return found


def override[Kind: Settings](
    groups: Mapping[str, Kind], changes: Mapping[str, object]
) -> dict[str, Kind]:
    """Apply changes, whose values may be text, to named groups of settings.

    A key sets every setting whose full name ends with its last word and holds its other words:
    `components` sizes all mixtures, and `cmllr.components` only that subsystem's.
    """
    tree = msgspec.to_builtins(groups)
    for key, value in changes.items():
        *within, name = key.strip().lower().replace("-", "_").split(".")
        found = [at for path, at in _leaves(tree) if path[-1] == name and {*within} <= {*path}]
        if not found:
            close = get_close_matches(name, {path[-1] for path, _ in _leaves(tree)}, n=1)
            hint = f"did you mean {close[0]!r}?" if close else "`voxkin systems NAME` lists them"
            raise SettingsError(f"this system has no setting {key!r}; {hint}")
        for group in found:
            is_list = isinstance(group[name], list | tuple) and isinstance(value, str)
            group[name] = str(value).replace(",", " ").split() if is_list else value
    try:
        return {
            name: msgspec.convert(tree[name], type(group), strict=False)
            for name, group in groups.items()
        }
    except msgspec.ValidationError as error:
        raise SettingsError(f"bad setting: {str(error).replace('`$.', '`')}") from error


def _leaves(
    tree: dict[str, Any], path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, name))
        else:
            yield (*path, name), tree
