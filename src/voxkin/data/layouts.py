"""Which column is which, in the lists and tables that people bring."""

from collections.abc import Callable

from voxkin.data.cells import GENDERS, LABELS, is_number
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
    "line": "channel line handset",
    "side": "side",
    "start": "start starttime",
    "end": "end endtime stop",
}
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
    "enroll test side label",
    "enroll test side score",
    "enroll test score label",
    "enroll test label score",
    "label enroll test score",
    "score label enroll test",
    "score enroll test label",
    "_ _ _ gender enroll test side _ score",  # an SRE 2006 submission
    "score label",  # Kaldi's compute-eer
    "enroll test",
]
_SUITS: dict[str, Callable[[str], bool]] = {
    "label": LABELS.__contains__,
    "gender": GENDERS.__contains__,
    "side": {"a", "b"}.__contains__,
    "score": is_number,
}


def guess_roles(table: Table, *, scored: bool) -> dict[str, int]:
    """Tell the columns of a list without a header from what most of their cells look like."""
    rows = [[cell.lower() for cell in row] for row in table.sample if len(row) == table.width]

    def mostly(suits: Callable[[str], bool], column: int) -> bool:
        return 2 * sum(suits(row[column]) for row in rows) >= len(rows)

    layouts = [
        {role: column for column, role in enumerate(layout)}
        for layout in map(str.split, _LAYOUTS)
        if len(layout) == table.width
        and (not scored or "score" in layout)
        and all(mostly(_SUITS[role], i) for i, role in enumerate(layout) if role in _SUITS)
    ]
    if not layouts:
        wanted = "enrolment test score" if scored else "enrolment test [label]"
        raise DataError(
            f"{table.path}: {' '.join(rows[0])[:200]!r} does not read as `{wanted}`; "
            "separate names that contain spaces by tabs, or name the columns in a header"
        )
    if not scored:
        return layouts[0]
    # Names may be numbers too, but then they are whole.
    roles = min(layouts, key=lambda roles: mostly(str.isdigit, roles["score"]))
    if roles["score"] == 0 and all(row[0] in ("0", "1") for row in rows):
        raise DataError(f"{table.path}: has labels where scores are expected; is it the key?")
    return roles
