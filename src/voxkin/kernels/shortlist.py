"""Fast scoring: many adapted models, on the background model's best few components alone."""

from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.blocks import Workspace, expand, score_block, workspace
from voxkin.kernels.compiler import kernel
from voxkin.kernels.fixed import NONE, FixedTable
from voxkin.kernels.simd import (
    LOWEST,
    exp,
    fma,
    if_greater,
    load,
    load_block,
    log,
    maximum,
    row_sums,
    splat,
    splat_block,
    store,
)
from voxkin.kernels.vector import BLOCK, LANES, aligned, packed, round_up

_RUN = 2048  # frames that stay in the cache while every model meets them


class Shortlist(NamedTuple):
    """Each frame's best components, with their scores."""

    components: Array  # (size, frames padded to whole blocks), the best first
    scores: Array  # the same shape


def shortlist(frames: Array, weights: Array, size: int, fixed: FixedTable = NONE) -> Shortlist:
    """Find the best `size` components for each frame."""
    shape = min(size, len(weights)), round_up(len(frames), BLOCK)
    best = Shortlist(np.empty(shape, np.uint32), aligned(*shape))
    _shortlist(packed(frames), workspace(frames, weights, fixed), aligned(BLOCK), best)
    return best


def mean_scores(
    frames: Array, best: Shortlist, changes: Array, models: Array, soft: bool, squares: bool
) -> Array:
    """The mean over frames of the log-sum (if `soft`) or the maximum of the shortlisted scores.

    `changes` is (all models, components, padded terms): each model's weights less the
    background's, with those of x² if `squares`. Only those that `models` indexes are scored.
    """
    dims, terms = frames.shape[1], changes.shape[2]
    totals, models = np.zeros((len(models), LANES)), models.astype(np.intp)
    scratch = aligned(LANES + len(best.scores), LANES)
    for start in range(0, len(frames), _RUN):
        run = frames[start : start + _RUN]
        rows = aligned(round_up(len(run)), terms)
        rows[: len(run), 0] = 1
        rows[: len(run), 1 : 1 + dims] = run
        if squares:
            rows[: len(run), 1 + dims : 1 + 2 * dims] = np.square(run)
        _mean_scores(rows, start, best, changes, models, soft, scratch, totals)
    means: Array = totals.sum(axis=1) / len(frames)
    return means


@kernel
def _shortlist(frames: Array, work: Workspace, winners: Array, found: Shortlist) -> None:
    for start in range(0, len(frames), BLOCK):
        expand(frames, start, work)
        score_block(frames, start, work)
        for place in range(len(found.scores)):
            best, winner = splat_block(LOWEST), splat_block(0.0)
            for k in range(len(work.scores)):
                score = load_block(work.scores, (k, 0))
                winner = if_greater(score, best, k, winner)
                best = maximum(score, best)
            store(found.scores, (place, start), best)
            store(winners, (0,), winner)
            for t in range(BLOCK):
                found.components[place, start + t] = int(winners[t])
                work.scores[int(winners[t]), t] = LOWEST


@kernel
def _mean_scores(
    rows: Array,
    offset: int,  # of the rows in the shortlist
    best: Shortlist,
    changes: Array,
    models: Array,
    soft: bool,
    scratch: Array,  # a square of partial dot products, then a row of scores for each place
    totals: Array,
) -> None:
    places = len(best.scores)
    for model in range(len(models)):
        change = changes[models[model]]
        for start in range(0, len(rows), LANES):
            top = splat(LOWEST)
            for place in range(places):
                for t in range(0, LANES, 4):  # four frames at once share the cost of the short loop
                    a = b = c = d = splat(0.0)
                    at, chosen = start + t, best.components[place, offset + start + t :]
                    j, k, m, n = int(chosen[0]), int(chosen[1]), int(chosen[2]), int(chosen[3])
                    for i in range(0, rows.shape[1], LANES):
                        a = fma(load(rows, (at, i)), load(change, (j, i)), a)
                        b = fma(load(rows, (at + 1, i)), load(change, (k, i)), b)
                        c = fma(load(rows, (at + 2, i)), load(change, (m, i)), c)
                        d = fma(load(rows, (at + 3, i)), load(change, (n, i)), d)
                    for lane, total in enumerate((a, b, c, d)):
                        store(scratch, (t + lane, 0), total)
                score = load(best.scores, (place, offset + start)) + row_sums(scratch, (0, 0))
                store(scratch, (LANES + place, 0), score)
                top = maximum(score, top)
            if soft:
                total = splat(0.0)
                for place in range(places):
                    total = total + exp(load(scratch, (LANES + place, 0)) - top)
                top = top + log(total)
            store(scratch, (0, 0), top)
            for t in range(LANES):
                totals[model, t] += scratch[0, t] if rows[start + t, 0] else 0  # padding has z = 0
