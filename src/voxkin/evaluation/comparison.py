"""Several systems on one list: a table with paired intervals, and plots."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from voxkin.arguments import explained
from voxkin.errors import SettingsError
from voxkin.evaluation import plots
from voxkin.evaluation.bootstrap import RESAMPLES, Change
from voxkin.evaluation.evaluation import Evaluation, evaluations
from voxkin.evaluation.keyed import Key, Scores, line_up, named
from voxkin.evaluation.metrics import DEFAULT_COSTS, NAMES, Classes, Costs
from voxkin.files import PathLike
from voxkin.markup import Plot, html_table
from voxkin.outputs import checked_run, reserve

type Systems = Mapping[str, Scores] | Sequence[Scores] | Scores
_PAIRED = "eer", "min_dcf", "cllr"


class Comparison(Struct, frozen=True):
    """Each system's figures, and the `changes` in its EER, minDCF and Cllr from the first one's."""

    systems: dict[str, Evaluation]
    changes: dict[str, dict[str, Change]]

    @property
    def rows(self) -> list[list[str]]:
        """The table, with its header."""
        rows = [["System", *NAMES.values()]]
        for name, result in self.systems.items():
            rows.append([name, *map(result.cell, NAMES)])
            if changes := self.changes.get(name):
                rows.append(["  change", *(str(changes.get(each, "")) for each in NAMES)])
        return rows

    @property
    def notes(self) -> list[str]:
        """What the figures rest on."""
        name, first = next(iter(self.systems.items()))
        paired = f"Changes are from {name}, with the same draws for both."
        return first.notes + [paired] * bool(self.changes)

    def _repr_html_(self) -> str:
        header, *rows = self.rows
        return html_table(header, rows, "{}. {}".format(self.notes[0], " ".join(self.notes[1:])))


@explained
@checked_run()
def compare_systems(
    systems: Systems,
    key: Key,
    *,
    metadata: PathLike | None = None,
    costs: Costs = DEFAULT_COSTS,
    resamples: int = RESAMPLES,
    seed: int = 0,
    det: PathLike | None = None,
) -> Comparison:
    """Measure several systems on one list, and each against the first.

    Parameters
    ----------
    systems : mapping or list of paths or arrays
        Each system's scores, as `evaluate` takes them. A mapping gives them names.
    key : path, Trials or array
        The trials with their labels, or only a true for each target trial.
    metadata : path, optional
        A table of the speaker of each name in the trials, which makes the intervals honest.
    costs : Costs
        The application that the detection costs are for.
    resamples : int
        The size of the bootstrap. 0 gives no intervals.
    seed : int
        The seed of the bootstrap.
    det : path, optional
        Where to draw one DET plot of them all, as .png, .svg or .pdf.

    Returns
    -------
    Comparison
        `systems[name]` is as `evaluate` gives it. `changes[name]` has "eer", "min_dcf" and "cllr",
        each with its `relative` change and a paired 95% `interval`. A notebook shows a table.

    Raises
    ------
    VoxkinError
        If a file cannot be read, or a trial of the key has no score or conflicting ones.

    Examples
    --------
    >>> scores = {"old": [1, 3, 0, 2], "new": [3, 4, 0, 2]}
    >>> voxkin.compare_systems(scores, [1, 1, 0, 0]).changes["new"]["eer"].relative
    -1.0
    """
    if det:
        reserve(det)
    keyed = line_up(named(systems), key, metadata)
    found = dict(zip(keyed.scores, evaluations(keyed, costs, resamples, seed), strict=True))
    if det:
        plots.save_figure(plots.det_figure(keyed.curves, costs), det)
    (_, (_, first)), *others = found.items()
    return Comparison(
        {name: result for name, (result, _) in found.items()},
        {name: {it: own.change_from(first, it) for it in _PAIRED} for name, (_, own) in others},
    )


@explained
def plot(
    systems: Systems,
    key: Key,
    kind: Literal["det", "tippett", "distributions", "ape"] = "det",
    *,
    costs: Costs = DEFAULT_COSTS,
) -> Plot:
    """Plot the scores of one system or of several.

    Parameters
    ----------
    systems : path, array, or a mapping or list of them
        As for `compare_systems`.
    key : path, Trials or array
        The trials with their labels, or only a true for each target trial.
    kind : {"det", "tippett", "distributions", "ape"}
        A DET plot has all the systems together. The others have a panel for each.
    costs : Costs
        The application whose threshold, or least cost, is marked.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it, and its `savefig` writes it.

    Raises
    ------
    VoxkinError
        If a file cannot be read, or a trial of the key has no score.

    Examples
    --------
    >>> voxkin.plot([1, 3, 0, 2], [1, 1, 0, 0]).savefig("det.png")
    """
    if kind not in ("det", *plots.PANELS):
        raise SettingsError(f"there is no plot {kind!r}; choose det, {', '.join(plots.PANELS)}")
    curves = line_up(named(systems), key).curves
    if kind == "det":
        return plots.det_figure(curves, costs)
    figure = plots.new_figure(5.5 * len(curves), 4.5)
    for axes, (name, curve) in zip(
        figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True
    ):
        plots.PANELS[kind](axes, Classes.split(*curve), {"Threshold": costs.threshold})
        axes.set_title(name, pad=36, parse_math=False)
    return figure
