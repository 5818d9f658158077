"""Trial lists and keys, as index arrays over the names that they use."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from voxkin.arguments import explained
from voxkin.arrays import Array
from voxkin.data.fields import defused, quoted, restored, to_gender, to_label
from voxkin.data.layouts import TRIAL_HEADINGS, trial_roles
from voxkin.data.numbering import Numbering
from voxkin.data.recording import Recording, parse_channel
from voxkin.data.tables import Block, Table
from voxkin.data.text import problem, write_text
from voxkin.errors import DataError
from voxkin.files import PathLike
from voxkin.filetypes import TABLE_SUFFIXES

_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Trials:
    """Pairs of an enrolment and a test, in the order of their list.

    Attributes
    ----------
    enroll_names, test_names : list of str
        The distinct names on each side. A side from a column of its own is joined on: `ofwv:B`.
    enroll, test : array
        Each trial's index into those names.
    labels : array or None
        True for each target trial.
    genders : dict
        "f" or "m" for each enrolment, where the list gives it.
    source : str
        The list's path.
    """

    enroll_names: list[str]
    test_names: list[str]
    enroll: Array
    test: Array
    labels: Array | None = None
    genders: dict[str, str] = field(default_factory=dict)
    source: str = ""

    def __len__(self) -> int:
        return len(self.enroll)

    def name(self, trial: int) -> str:
        """Name one trial, for a message.

        Parameters
        ----------
        trial : int
            Its place in the list.

        Returns
        -------
        str
            The enrolment and the test, with a space between.
        """
        return f"{self.enroll_names[self.enroll[trial]]} {self.test_names[self.test[trial]]}"


@explained
def read_trials(path: PathLike) -> Trials:
    """Read a trial list or key, in VoxCeleb's, Kaldi's or NIST's layout, or with a header.

    Parameters
    ----------
    path : path
        The list. It may be gzipped.

    Returns
    -------
    Trials

    Raises
    ------
    VoxkinError
        With the code `bad_data`, naming the file, the line and the cause.

    Examples
    --------
    >>> _ = Path("key.txt").write_text("1 a.wav b.wav")
    >>> trials = voxkin.read_trials("key.txt")
    >>> trials.name(0), trials.labels
    ('a.wav b.wav', array([ True]))
    """
    return read_trial_table(path, scored=False)[0]


def read_trial_table(path: PathLike, *, scored: bool) -> tuple[Trials, Array]:
    """Read trials and, if `scored`, their scores; otherwise the second array is empty."""
    table = Table(path, TRIAL_HEADINGS, ("enroll", "test"), ("score", "label"))
    roles = trial_roles(table, scored=scored)
    if scored and "score" not in roles:
        raise DataError(f"{path}: has no column named score or LLR")
    if not scored and not {"enroll", "test"} <= roles.keys():
        raise DataError(f"{path}: needs a column of enrolments and one of tests")
    indices = {role: Numbering() for role in ("enroll", "test")}
    parts: dict[str, list[Array]] = defaultdict(list)
    genders: dict[str, str] = {}
    for block in table.blocks():
        for role, index in indices.items():
            names = _names(block, roles, role)
            parts[role].append(index(names))
            if "" in index.names:
                raise problem(path, block.lines[names.index("")], f"the {role} column is empty")
            if role == "enroll" and "gender" in roles:
                genders.update(zip(names, block.columns[roles["gender"]], strict=True))
        if "label" in roles:
            parts["label"].append(block.convert(roles["label"], to_label, np.bool_))
        if scored:
            parts["score"].append(table.numbers(block, roles["score"]))
    if not parts:
        raise DataError(f"{path}: has no trials")
    arrays = {role: np.concatenate(parts.pop(role)) for role in list(parts)}
    trials = Trials(
        list(map(restored, indices["enroll"].names)),
        list(map(restored, indices["test"].names)),
        arrays["enroll"],
        arrays["test"],
        arrays.get("label"),
        {restored(name): to_gender(cell) for name, cell in genders.items()},
        str(path),
    )
    return trials, arrays.get("score", np.empty(0))


def _names(block: Block, roles: dict[str, int], role: str) -> Sequence[str]:
    if role not in roles:  # bare scores and labels
        return [f"line{line}" for line in block.lines]
    names = block.columns[roles[role]]
    if (again := block.columns[roles.get(f"{role}2", roles[role])]) != names:
        row = list(map(str.__eq__, names, again, strict=True)).index(False)
        raise problem(
            block.path,
            block.lines[row],
            f"has both {names[row]!r} and {again[row]!r} as its {role}; paste only lists that "
            "are in one order, and separate names that contain spaces by tabs",
        )
    if role == "enroll" or "side" not in roles:
        return names
    return list(
        map(str.__add__, names, block.convert(roles["side"], _side_suffix, object), strict=True)
    )


@lru_cache(64)
def _side_suffix(cell: str) -> str:
    return str(Recording("", parse_channel(cell))) if cell else ""


def write_trials(path: PathLike, trials: Trials) -> None:
    """Write `[1|0] enrolment test`, with tabs in place of spaces if a name has a space."""
    gap = "\t" if any(" " in name for name in trials.enroll_names + trials.test_names) else " "
    columns = name_columns(trials, path)
    if trials.labels is None:
        write_rows(path, f"%s{gap}%s\n", columns)
    else:
        write_rows(path, f"%d{gap}%s{gap}%s\n", [trials.labels, *columns])


def name_columns(trials: Trials, path: PathLike) -> list[Array]:
    """Each trial's two names, as cells that no reader of `path` takes for something else."""
    special = re.compile(r'[\t",;|]|^#')
    # Real names start with a minus or a plus too, and other toolkits need those as they are.
    spreadsheet = os.fspath(path).lower().endswith(TABLE_SUFFIXES)

    def cell(name: str) -> str:
        name = defused(name) if spreadsheet or "=" in name or "'" in name else name
        return quoted(name) if special.search(name) else name

    return [
        np.array(list(map(cell, names)), object)[index]
        for names, index in ((trials.enroll_names, trials.enroll), (trials.test_names, trials.test))
    ]


def write_rows(path: PathLike, template: str, columns: Sequence[Array]) -> None:
    """Write a line for each row of the columns, formatting many in one call."""

    def parts() -> Iterator[str]:
        for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
            part = [column[start : start + _ROWS_AT_ONCE] for column in columns]
            yield template * len(part[0]) % tuple(np.array(part, object).T.ravel().tolist())

    write_text(path, parts())
