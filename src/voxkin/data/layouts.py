"""Which column is which, in the lists and tables that people bring."""

import re

from voxkin.data.extents import find_side, refuse_times
from voxkin.data.fields import GENDERS, LABELS, is_number
from voxkin.data.tables import Table
from voxkin.errors import DataError

_ENDINGS = ["", "id", "name", "path", "file", "wav", "utt", "audio"]
TRIAL_HEADINGS = {
    "enroll": " ".join(
        [a + b for a in ("enroll", "enrol", "enrollment", "enrolment", "model") for b in _ENDINGS]
        + ["reference ref known file1 path1 utt1 wav1 audio1 filea speaker speakerid spk"]
    ),
    "test": " ".join(
        [a + b for a in ("test", "segment") for b in _ENDINGS]
        + ["probe questioned file2 path2 utt2 wav2 audio2 fileb utt utterance"]
    ),
    "label": "label targettype target istarget key truth same samespeaker",
    "score": "score llr scores similarity",
    "side": "side",
    "gender": "gender sex",
}
CORPUS_HEADINGS = {
    "id": "id utt uttid utterance utteranceid segmentid segment recordingid recording name key",
    "path": "path filepath file filename wav wavpath audio audiopath audiofile audiofilepath",
    "speaker": "speaker speakerid spk spkid speakername subjectid subject talker clientid",
    "session": "session sessionid",
    "gender": "gender sex",
    "channel_type": "channel line handset",
    "side": "side",
}
ROW_NUMBERS = {"", "#", "row", "index", "unnamed: 0"}
_LABEL_HEADING = re.compile(r"\b(type|class|answer|truth|gt|match|label|target|same)\b|^y$")
# Lists without a header. The first layout that suits the cells is taken.
_LAYOUTS = [
    "enroll test label",  # Kaldi, BOSARIS
    "label enroll test",  # VoxCeleb
    "enroll test score",
    "score enroll test",  # VoxSRC
    "enroll gender test",  # SRE 2005 and 2006
    "enroll gender test side",
    "enroll gender test side label",
    "enroll test side",  # SRE 2016 and later
    "enroll test label score",
    "enroll test side label",
    "enroll test side score",
    "enroll test score label",
    "enroll test label side",
    "enroll test side label score",
    "label enroll test score",
    "score label enroll test",
    "score enroll test label",
    "_ _ _ gender enroll test side _ score",  # an SRE 2006 submission
    "score label",  # Kaldi's compute-eer
    "enroll test",
]
_PASTED = [  # a list beside its scores, which name each trial again
    layout
    for key in ("enroll test", "enroll test label", "label enroll test")
    for scores in ("enroll2 test2 score", "score enroll2 test2")
    for layout in (f"{key} {scores}", f"{scores} {key}")
]
# Keys that may go on with any number of conditions, as those of SRE 2008 and 2010 do.
_KEYS = ["enroll gender test side label", "enroll test side label", "enroll test label"]
_NOT_A_NAME = re.compile(r"(^| )((non)?target|tgt|imp|[-+]?\d*[.,]\d+(e[-+]?\d+)?)( |$)")


def trial_roles(table: Table, *, scored: bool) -> dict[str, int]:
    """The column of each role in a list of trials, with a header or without."""
    if not table.roles and _is_pasted(table, scored):
        table.split_at(" ")
    return _headed(table) if table.roles else _guessed(table, scored)


def _headed(table: Table) -> dict[str, int]:
    find_side(table)
    refuse_times(table)
    for column in table.unread():
        # Under such a heading as `trial_type` there may be labels, or a condition.
        if _LABEL_HEADING.search(table.words(column)) and table.mostly(LABELS.__contains__, column):
            table.roles.setdefault("label", column)
    return table.roles


def _is_pasted(table: Table, scored: bool) -> bool:
    """Whether spaces separate as the tabs do. Otherwise they are parts of names."""
    if table.separator != "\t" or not any(" " in cell for row in table.sample for cell in row):
        return False
    return all(  # of the readings by tabs alone, each has a label or a score within a name
        any(table.mostly(_NOT_A_NAME.search, roles[name]) for name in ("enroll", "test"))
        for roles in _fitting(table, scored)
        if "test" in roles
    )


def _guessed(table: Table, scored: bool) -> dict[str, int]:
    """Tell the columns of a list without a header from what most of their cells look like."""
    if not (layouts := _fitting(table, scored)):
        wanted = "enrolment test score" if scored else "enrolment test [label]"
        raise DataError(
            f"{table.path}: {' '.join(table.sample[0])[:200]!r} does not read as `{wanted}`; "
            "separate names that contain spaces by tabs, or name the columns in a header"
        )
    if not scored:
        return layouts[0]
    # Names may be numbers too, but then they are whole.
    roles = min(layouts, key=lambda roles: table.mostly(str.isdigit, roles["score"]))
    if roles["score"] == 0 and set(table.cells(0)) <= {"0", "1"}:
        raise DataError(f"{table.path}: has labels where scores are expected; is it the key?")
    return roles


def _fitting(table: Table, scored: bool) -> list[dict[str, int]]:
    keys = [key + " condition" * (table.width - len(key.split())) for key in _KEYS]
    return [
        {role: column for column, role in enumerate(layout)}
        for layout in map(str.split, _LAYOUTS + keys + _PASTED)
        if len(layout) == table.width
        and (not scored or "score" in layout)
        and all(_suits(table, column, role) for column, role in enumerate(layout))
    ]


def _suits(table: Table, column: int, role: str) -> bool:
    if role == "side":
        return table.mostly({"a", "b"}.__contains__, column) or {*table.cells(column)} <= {"1", "2"}
    if role == "condition":  # a side or a time would change which speech is meant
        return not table.mostly(_could_select, column)
    tests = {"label": LABELS.__contains__, "gender": GENDERS.__contains__, "score": is_number}
    return role not in tests or table.mostly(tests[role], column)


def _could_select(cell: str) -> bool:
    return cell in ("a", "b") or (cell not in ("0", "1") and bool(re.fullmatch(r"[\d.,:]+", cell)))
