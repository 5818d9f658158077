"""What both reports are made of. Each is one page, which runs no script and loads nothing."""

import hashlib
import io
import os
import platform
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

from voxkin import artifact
from voxkin.embedders.hub import names_network
from voxkin.errors import SettingsError
from voxkin.evaluation import plots
from voxkin.files import PathLike
from voxkin.markup import html_table
from voxkin.model.model import BUILTIN, Model
from voxkin.outputs import open_output

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""
_BANDS = {"8000": "telephone", "16000": "wideband", "features": "features"}


def write_document(path: PathLike, title: str, parts: Iterable[str]) -> None:
    """The parts are HTML, as this module's functions give it."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise SettingsError(f"{path}: a report's name must end in .html")
    style = Path(__file__).with_name("style.css").read_text("utf-8")
    head = f"{_HEAD}<style>{style}</style><title>{escape(title)}</title><h1>{escape(title)}</h1>"
    with open_output(path) as page:
        page.write("\n".join([head, *parts]).encode(errors="replace"))


def section(title: str, *parts: str, kind: str = "") -> str:
    """A heading with what it heads, which print keeps on one page if it fits."""
    return f'<section class="{kind}"><h2>{escape(title)}</h2>{"".join(parts)}</section>'


def part(title: str, content: str) -> str:
    """A part of a section."""
    return f"<section><h3>{escape(title)}</h3>{content}</section>"


def paragraph(text: str, kind: str = "") -> str:
    """Plain text."""
    return f'<p class="{kind}">{escape(text)}</p>'


def cautions(texts: Sequence[str]) -> str:
    """A box that lists them, or nothing if there are none."""
    items = "".join(f"<li>{escape(each)}</li>" for each in texts)
    return items and section("Warnings", f"<ul>{items}</ul>", kind="warnings")


def facts_table(facts: Mapping[str, object]) -> str:
    """Names beside values. A long value wraps."""
    return f'<div class="facts">{html_table([], facts.items())}</div>'


def figure(title: str, draw: Callable[..., None], *arguments: Any, width: float = 4.4) -> str:
    """A plot under its title. `draw` takes the axes first."""
    drawn, svg = plots.new_figure(width, 3.7), io.StringIO()
    draw(drawn.add_subplot(), *arguments)
    plots.write_figure(drawn, svg, "svg")
    image = svg.getvalue().partition("<svg")[2]
    return f"<figure><figcaption>{escape(title)}</figcaption><svg{image}</figure>"


def bands_in_words(bands: str) -> str:
    """Such as "wideband against telephone"."""
    return " against ".join(dict.fromkeys(_BANDS[each] for each in bands.split("/")))


def model_facts(model: Model, given: Model | PathLike | None) -> dict[str, str]:
    """Its name and hash. A model without a file has the hash of the file that it would save."""
    path = BUILTIN if given is None or given == "builtin" else given
    if isinstance(path, Model) or names_network(path):
        digest = hashlib.sha256(artifact.encode(model)).hexdigest()
    else:
        digest = file_digest(path)
    name = model.system if isinstance(path, Model) else os.path.basename(path)  # noqa: PTH119
    return {"Model": f"{name} (system: {model.system})", "Model's SHA-256": digest}


def file_digest(path: PathLike) -> str:
    """The SHA-256 of a file."""
    if not Path(path).is_file():
        return "none: a pipe cannot be read twice"
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def versions() -> str:
    """Of all that the numbers depend on."""
    names = "Voxkin", "NumPy", "SciPy", "Numba", "onnxruntime"
    return ", ".join(
        [*(f"{it} {version(it)}" for it in names), f"Python {platform.python_version()}"]
    )
