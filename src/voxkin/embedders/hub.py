"""Networks by name: from the user's own disk, or from the Hugging Face Hub."""

import hashlib
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.cache import cache_folder
from voxkin.embedders.network import Network
from voxkin.embedders.onnx_files import external_files, front_end, read_network
from voxkin.errors import ModelError
from voxkin.files import PathLike
from voxkin.filetypes import HEAD_BYTES, is_model
from voxkin.frontend.frames import Spectral
from voxkin.outputs import note_inputs

_log = logging.getLogger(__name__)
_ON_HUB = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>.+\.onnx))?", re.ASCII)
_ONNX = re.compile(r"(?P<file>.+\.onnx)(?:#(?P<output>.+))?", re.IGNORECASE | re.DOTALL)


class Pinned(NamedTuple):
    """A published network that has a short name. It takes 80 filter banks."""

    name: str
    description: str
    credit: str
    repository: str
    file: str
    revision: str
    size: int
    sha256: str
    framework: str

    @property
    def path(self) -> Path:
        """Where it is kept once it is downloaded."""
        return _folder(self.repository) / self.file

    def is_in(self, path: Path) -> bool:
        """Whether that file is the published one, to the byte."""
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256

    def network(self, copy: Path | None = None) -> Network:
        """From the user's own copy, which may be another export, or else the published file."""
        if copy and not self.is_in(copy):
            graph: Array = read_network(copy).graph
        else:
            note_inputs([path := copy or self._downloaded()])
            graph = np.fromfile(path, np.uint8)
        return Network(Spectral(front_end({"framework": self.framework}, 80)), graph)

    def _downloaded(self) -> Path:
        if self.is_in(self.path):
            return self.path
        _log.warning("Downloading %s (%d MB) from %s.", self.name, self.size / 1e6, self.repository)
        advice = f"Copy {self.file} from {self.repository} here, and give it as {self.name}=FILE"
        with _reaching_hub(self.name, advice) as hub:
            hub.hf_hub_download(
                self.repository,
                self.file,
                revision=self.revision,
                local_dir=_folder(self.repository),
                force_download=self.path.exists(),
            )
        if not self.is_in(self.path):
            self.path.unlink(missing_ok=True)
            raise ModelError(f"{self.name}: the download has the wrong SHA-256. {advice}")
        return self.path


PINNED = {
    "campplus": Pinned(
        "campplus",
        "3D-Speaker's CAM++ network, pretrained on Chinese and English",
        "CAM++ (Wang, Zheng, Chen, Cheng and Chen, Interspeech 2023), trained by 3D-Speaker "
        "(Apache-2.0) and exported by sherpa-onnx.",
        "csukuangfj/speaker-embedding-models",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        28_281_164,
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
        "3d-speaker",
    )
}


def as_pinned(name: str) -> tuple[Pinned, Path | None] | None:
    """For "campplus", for "campplus=FILE", and for the path of the published file."""
    short, _, copy = name.partition("=")
    if short.lower() in PINNED and not os.path.isfile(name):  # noqa: PTH113
        return PINNED[short.lower()], Path(copy).expanduser() if copy else None
    if _ONNX.fullmatch(name):
        return next(((it, Path(name)) for it in PINNED.values() if it.is_in(Path(name))), None)
    return None


def names_network(name: PathLike) -> bool:
    """Whether it stands for an ONNX network, and not for a model's file. Only text is a name."""
    if os.path.isfile(name):  # noqa: PTH113
        with suppress(OSError), Path(name).open("rb") as file:
            return Path(name).suffix.lower() == ".onnx" and not is_model(file.read(HEAD_BYTES))
    is_name = isinstance(name, str) and (as_pinned(name) or _on_hub(name))
    return bool(is_name or _ONNX.fullmatch(os.fspath(name)))


def fetch_network(name: str) -> Network:
    """By a short name, a path, or `owner/repository[/file.onnx]`. `#output` may follow a file."""
    if pinned := as_pinned(name):
        return pinned[0].network(pinned[1])
    parts = _ONNX.fullmatch(name)
    name, output = (parts["file"], parts["output"] or "") if parts else (name, "")
    remote = _on_hub(name)
    return read_network(_download(name, **remote.groupdict()) if remote else Path(name), output)


def _on_hub(name: str) -> re.Match[str] | None:
    """What could be a mistyped path is never sent to the Hub."""
    owner, _, rest = name.partition("/")
    is_file = rest.partition("/")[0].lower().endswith((".onnx", ".voxkin"))
    return None if is_file or os.path.lexists(owner) else _ON_HUB.fullmatch(name)


def _download(name: str, repository: str, file: str | None) -> Path:
    """Once. A later change on the Hub must not change the scores unasked."""
    folder = _folder(repository)
    with _reaching_hub(name, "Give the path of an .onnx file instead") as hub:
        chosen = folder / ".only-network"
        if not file and chosen.exists():
            file = chosen.read_text()
        elif not file:
            files = [each for each in hub.list_repo_files(repository) if each.endswith(".onnx")]
            if len(files) != 1:
                raise ModelError(f"{name}: holds {len(files)} ONNX files; name one as {name}/FILE")
            folder.mkdir(parents=True, exist_ok=True)
            chosen.write_text(file := files[0])

        def fetched(wanted: str) -> Path:
            if not (path := folder / wanted).exists():
                hub.hf_hub_download(repository, wanted, local_dir=folder)
            return path

        for weights in external_files(path := fetched(file)):
            fetched((Path(file).parent / weights).as_posix())
    return path


def _folder(repository: str) -> Path:
    return cache_folder() / "networks" / repository


@contextmanager
def _reaching_hub(name: str, advice: str) -> Iterator[Any]:
    import huggingface_hub

    try:
        yield huggingface_hub
    except ModelError:
        raise
    except Exception as error:  # the client raises those of whichever HTTP library it uses
        cause = str(error.__cause__ or error).partition("\n")[0].rstrip(".")
        raise ModelError(
            f"{name}: is no file here, and could not be downloaded from the Hugging Face Hub "
            f"({cause}). {advice}"
        ) from error
