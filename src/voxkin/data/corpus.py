"""Recordings and their speakers, from a folder, a manifest, a table of vectors or Kaldi's files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from voxkin.arguments import explained
from voxkin.data import archives, kaldi
from voxkin.data.extents import Extents
from voxkin.data.fields import to_gender
from voxkin.data.layouts import CORPUS_HEADINGS, ROW_NUMBERS
from voxkin.data.matrices import vector_columns
from voxkin.data.recording import Recording, exists, find
from voxkin.data.tables import Table
from voxkin.data.text import at_line, problem
from voxkin.errors import DataError
from voxkin.files import PathLike
from voxkin.filetypes import AUDIO_SUFFIXES, MATRIX_SUFFIXES, TABLE_SUFFIXES
from voxkin.outputs import note_inputs


class Utterance(msgspec.Struct, frozen=True):
    """A recording of one speaker. What is not known is an empty string.

    Attributes
    ----------
    recording : Recording
        Where it is.
    speaker : str
        Who speaks.
    session : str
        The occasion. Without it, each file counts as a session.
    gender : {"f", "m", ""}
        The speaker's gender.
    channel_type : str
        The type of handset or line.
    """

    recording: Recording
    speaker: str
    session: str = ""
    gender: str = ""
    channel_type: str = ""


@explained
def read_corpus(
    path: PathLike, *, root: PathLike | None = None, features: bool = False
) -> list[Utterance]:
    """Read a corpus: a folder in the order of its names, or a list in its own order.

    Parameters
    ----------
    path : path
        A folder of speakers, a manifest, a table of vectors, or Kaldi's files.
    root : path, optional
        The folder that listed paths start from. By default it is the list's own.
    features : bool
        Take the numbers in a table as its vectors, even though it has a column of audio paths.

    Returns
    -------
    list of Utterance

    Raises
    ------
    VoxkinError
        With the code `bad_data`, naming the file, the line and the cause.

    Examples
    --------
    >>> first = voxkin.read_corpus("speakers")[0]
    >>> Path(first.recording.path).parent.name == first.speaker
    True
    """
    named = read_named(
        path, [Path(path).parent if root is None else root], speakers=True, features=features
    )
    return list(named.values())


def read_people(
    path: PathLike, *, root: PathLike | None = None, features: bool = False
) -> tuple[list[Utterance], bool]:
    """A corpus, and whether it names its speakers. If not, each recording names its own."""
    roots = [Path(path).parent if root is None else root]
    named = read_named(path, roots, speakers=None, features=features)
    if any(each.speaker for each in named.values()):
        return list(named.values()), True
    return [replace(each, speaker=_without_suffix(name)) for name, each in named.items()], False


def read_recordings(path: PathLike, *, root: PathLike | None = None) -> list[Recording]:
    """All the audio under a folder, or in a list. Any labels are ignored."""
    if not os.path.isdir(path) or any(exists(Path(path, it)) for it in kaldi.SCRIPTS):  # noqa: PTH112
        listed = read_named(path, [Path(path).parent if root is None else root])
        return [each.recording for each in listed.values()]
    found = [Recording(str(it)) for it in walk(Path(path)) if it.suffix.lower() in AUDIO_SUFFIXES]
    if not found:
        raise DataError(f"{path}: has no recordings")
    return found


def read_named(
    path: PathLike,
    roots: Sequence[PathLike],
    *,
    speakers: bool | None = False,
    features: bool = False,
) -> dict[str, Utterance]:
    """Each utterance by the name that trials would call it.

    `speakers` insists on speakers. With None, either all have one or none has.
    """
    source = Path(path)
    source = next((source / name for name in kaldi.SCRIPTS if exists(source / name)), source)
    bases = [source.parent if Path(root) == Path(path).parent else Path(root) for root in roots]
    if os.path.isdir(source):  # noqa: PTH112
        named = _folder(source, flat=speakers is None)
    elif source.suffix.lower() in (".scp", ".ark"):
        named = _kaldi(source, bases, speakers)
    else:
        named = _manifest(source, bases, speakers, features)
    if not named:
        nested = source.is_dir() and speakers is not None
        hint = "; expected a subfolder for each speaker" if nested else ""
        raise DataError(f"{path}: has no recordings{hint}")
    note_inputs(each.recording.path for each in named.values())
    return named


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the visible files under a folder in order, following links but not their loops."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise DataError(f"{folder}: cannot be read: {error.strerror}") from error
    for entry in entries:
        if not entry.name.startswith((".", "__MACOSX", "lost+found")):
            yield from walk(Path(entry), above | {real}) if entry.is_dir() else [Path(entry)]


def _genders(folder: Path) -> dict[str, str]:
    return {who: to_gender(cell) for who, cell in kaldi.read_map(folder / "spk2gender").items()}


def _without_suffix(name: str) -> str:
    suffix = Path(name).suffix
    return name.removesuffix(suffix) if suffix.lower() in AUDIO_SUFFIXES + MATRIX_SUFFIXES else name


def _folder(folder: Path, *, flat: bool) -> dict[str, Utterance]:
    """With `flat`, the recordings may all lie at the top, and then they have no speakers."""
    files = [file for file in walk(folder) if flat or file.parent != folder]
    genders, named = _genders(folder), {}
    # Beside audio, features and tables are strays.
    for suffixes in (AUDIO_SUFFIXES, MATRIX_SUFFIXES, TABLE_SUFFIXES):
        for file in files:
            parts = file.parts[len(folder.parts) :]
            if file.suffix.lower() in suffixes and (parts[1:] or suffixes != TABLE_SUFFIXES):
                speaker = parts[0] if parts[1:] else ""
                session = parts[1] if parts[2:] else file.stem
                gender = genders.get(speaker, "")
                named["/".join(parts)] = Utterance(Recording(str(file)), speaker, session, gender)
        if named:
            break
    if len({bool(each.speaker) for each in named.values()}) > 1:
        raise DataError(
            f"{folder}: has recordings both at its top and in subfolders; give each speaker a "
            "subfolder, or put one recording of each at the top"
        )
    return named


def _kaldi(path: Path, roots: Sequence[Path], speakers: bool | None) -> dict[str, Utterance]:
    if path.suffix.lower() == ".ark":
        entries = {n: (Recording(str(path), offset=at), n) for n, at in archives.index(path)}
    else:
        entries = kaldi.read_script(path, roots)
    utt2spk = path.with_name("utt2spk")
    speaker_of, genders = kaldi.read_map(utt2spk), _genders(path.parent)
    speakers = bool(speaker_of) if speakers is None else speakers
    if speakers and (unknown := [name for name in entries if name not in speaker_of]):
        raise DataError(f"{utt2spk}: no speaker for {len(unknown)} utterances, as {unknown[0]!r}")
    return {
        name: Utterance(recording, who := speaker_of.get(name, ""), session, genders.get(who, ""))
        for name, (recording, session) in entries.items()
    }


def _manifest(
    path: Path, roots: Sequence[Path], speakers: bool | None, features: bool
) -> dict[str, Utterance]:
    table = Table(path, CORPUS_HEADINGS, ["path"], ["id"], ["speaker"])
    vectors = _holds_vectors(table, features)
    speakers = "speaker" in table.roles if speakers is None else speakers
    if not vectors and "path" not in table.roles:
        raise DataError(f"{path}: needs a header with a column named path, or columns of numbers")
    if speakers and "speaker" not in table.roles:
        raise DataError(f"{path}: needs a column named speaker")
    listing = None if vectors else _Listing(table, roots)
    named: dict[str, Utterance] = {}
    for number, row in table.rows():
        cells = table.record(row)
        with at_line(path, number):
            for role in ["speaker"] * speakers + ["path"] * (not vectors):
                if role not in cells:
                    raise DataError(f"the {role} is empty")
            if listing:
                recording, name = listing.read(cells["path"], row)
            else:
                recording = Recording(str(path), offset=number)
                name = cells.get("path", f"{path.name}:{number}")
        name = cells.get("id", name)
        speaker, session, gender, channel_type = (
            cells.get(role, "") for role in ("speaker", "session", "gender", "channel_type")
        )
        utterance = Utterance(recording, speaker, session, to_gender(gender), channel_type)
        if speakers and named.get(name, utterance).recording != recording:
            name = f"{name}:{number}"  # training needs no unique names
        if named.setdefault(name, utterance) != utterance:
            raise problem(path, number, f"{name!r} was listed before with other values")
    return named


def _holds_vectors(table: Table, features: bool) -> bool:
    """A table with paths is a manifest, unless features are wanted and the paths name none."""
    if "path" in table.roles:
        paths = table.cells(table.roles["path"])
        if not features or any(Recording.parse(each).holds_features for each in paths):
            return False
    return bool(table.roles and vector_columns(table))


class _Listing:
    """The recordings in a manifest's rows."""

    def __init__(self, table: Table, roots: Sequence[Path]) -> None:
        self._table, self._roots, self._extents = table, roots, Extents(table)
        self._rows: dict[Recording, Sequence[str]] = {}
        unread = table.unread(self._extents.columns.values())
        self._telling = [
            *(column for column in unread if table.header[column].lower() not in ROW_NUMBERS),
            *(table.roles[role] for role in ("channel_type", "speaker") if role in table.roles),
        ]

    def read(self, path: str, row: Sequence[str]) -> tuple[Recording, str]:
        """The recording, and its name as a trial would spell it."""
        recording = self._extents.apply(found := find(path, self._roots), row)
        whole = replace(recording, seconds=None)
        side = None if whole.channel == found.channel else whole.channel  # or the path has it
        name = path if whole == found else str(Recording(path, side, whole.start, whole.end))
        # Rows that differ must mean different parts of the file, by a column that was not read.
        earlier = self._rows.setdefault(whole, row)
        if differing := [self._table.header[c] for c in self._telling if row[c] != earlier[c]]:
            raise DataError(
                f"{name!r} was listed before with another {' and '.join(map(repr, differing))}; "
                "to take parts of a file, name the columns side, start and end"
            )
        return recording, name
