"""How much a voiced sound moves, in each of several stretches."""

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.compiler import inline, kernel
from voxkin.kernels.vector import packed

_FEWEST = 20  # voiced frames
_STEP = 6  # frames between the two ends of a movement
_SYLLABLE = 10
_LOUD_DB = 20  # under the stretch's loud voiced frames
_JUMP = 0.06  # of the log pitch in one frame: more is a change of note


def movements(voicing: Array, tracks: Array, edges: Array) -> Array:
    """(stretches, 5): drift, swing, flux, the spectrum's third axis, and roughness.

    `voicing` has rows for voiced or not, the level, the log pitch and the periodicity. `tracks`
    has the energy and then some bands, in dB.
    """
    bands, count = len(tracks) - 1, tracks.shape[1]
    found, scatters = np.zeros((len(edges) - 1, 5)), np.zeros((len(edges) - 1, bands, bands))
    scratch = np.empty((3, count), np.float32), np.empty((count, bands), np.float32)
    _movements(packed(voicing), packed(tracks), edges, *scratch, np.empty(bands), found, scatters)
    found[:, 3] = abs(np.linalg.eigvalsh(scatters)[:, -3]) ** 0.5
    return found


@inline
def _quantile(values: Array, count: int, fraction: float) -> float:
    """Of the first `count` values, which it reorders: Hoare's selection."""
    rank, low, high = int(fraction * (count - 1) + 0.5), 0, count - 1
    while low < high:
        pivot, i, j = values[rank], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = (i if j < rank else low), (j if rank < i else high)
    return float(values[rank]) if count else 0.0


@inline
def _shapes(tracks: Array, shapes: Array) -> None:
    """The bands less their mean, averaged over three frames, since noise flickers."""
    count, bands = shapes.shape
    for t in range(count):
        total, gap = 0.0, 2 if 2 <= t < count - 2 else 0
        for b in range(bands):
            shapes[t, b] = (tracks[1 + b, t - gap] + tracks[1 + b, t] + tracks[1 + b, t + gap]) / 3
            total += shapes[t, b]
        for b in range(bands):
            shapes[t, b] -= total / bands


@kernel
def _movements(
    voicing: Array,
    tracks: Array,
    edges: Array,
    lists: Array,
    shapes: Array,
    mean: Array,
    found: Array,
    scatters: Array,
) -> None:
    voiced, level, pitch, periodicity = voicing[0], voicing[1], voicing[2], voicing[3]
    values, fluxes, loud, bands = lists[0], lists[1], lists[2], len(mean)
    _shapes(tracks, shapes)
    for n in range(len(found)):
        start, end, count = edges[n], edges[n + 1], 0
        for t in range(start, end):
            values[count] = level[t]
            count += voiced[t] > 0
        if count < _FEWEST:
            continue
        floor, count, run = _quantile(values, count, 0.9) - _LOUD_DB, 0, 0
        for t in range(start, end):
            loud[t] = voiced[t] > 0 and level[t] > floor
            run = run + 1 if t > start and loud[t] and abs(pitch[t] - pitch[t - 1]) < _JUMP else 0
            if run >= _STEP and loud[t - _STEP]:
                flux = 0.0
                for b in range(bands):
                    flux += (shapes[t, b] - shapes[t - _STEP, b]) ** 2
                values[count], fluxes[count] = abs(pitch[t] - pitch[t - _STEP]), flux / bands
                count += 1
        found[n, 0], found[n, 2] = (
            _quantile(values, count, 0.5),
            _quantile(fluxes, count, 0.5) ** 0.5,
        )
        count = 0
        for t in range(start + _SYLLABLE, end):
            values[count] = abs(tracks[0, t] - tracks[0, t - _SYLLABLE])
            count += loud[t] + loud[t - _SYLLABLE] > 0
        found[n, 1], count = _quantile(values, count, 0.5), 0
        for b in range(bands):
            mean[b] = 0
        for t in range(start, end):
            if loud[t]:
                values[count] = periodicity[t]
                count += 1
                for b in range(bands):
                    mean[b] += shapes[t, b]
                    for c in range(bands):
                        scatters[n, b, c] += shapes[t, b] * shapes[t, c]
        found[n, 4] = 1 - _quantile(values, count, 0.25)
        for b in range(bands):
            for c in range(bands):
                scatters[n, b, c] = (scatters[n, b, c] - mean[b] * mean[c] / count) / count
