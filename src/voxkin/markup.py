"""What reports and notebooks show. Whatever goes into a table's cell stays text."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Plot = Figure  # for signatures, which `help` can then show without loading Matplotlib


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> str:
    """An empty header is left out."""

    def row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    parts = [
        f"<caption>{escape(caption)}</caption>" * bool(caption),
        f"<thead>{row('th', header)}</thead>" * bool(header),
        "<tbody>" + "\n".join(row("td", cells) for cells in rows) + "</tbody>",
    ]
    return f"<table>{''.join(parts)}</table>"


def fields_table(fields: Mapping[str, object]) -> str:
    """A row for each field that is set, and is not a list."""
    shown = {
        name: f"{value:.4g}" if isinstance(value, float) else value
        for name, value in fields.items()
        if value not in (None, "") and not isinstance(value, list)
    }
    return html_table([], shown.items())
