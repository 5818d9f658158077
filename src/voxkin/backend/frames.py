"""Scoring a test's frames: how much better the speaker's mixture fits than the background."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.backend.pairs import Pairs, groups, summary
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.frames import AnyFrontEnd
from voxkin.kernels import hard, soft
from voxkin.kernels.fixed import NONE
from voxkin.kernels.shortlist import Shortlist, mean_scores, shortlist
from voxkin.kernels.vector import aligned, round_up
from voxkin.mixtures.adaptation import Adaptation, Mixture, map_statistics, map_update
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.statistics import Statistics


class Probe(NamedTuple):
    """A test, prepared once for all the speakers that it is scored against."""

    frames: Array
    best: Shortlist | None
    background: float  # the background model's mean score


class FrameScorer(Component, frozen=True, tag="frames"):
    """The mean log-likelihood ratio for a GMM; MSE(X, U) − MSE(X, C) for a codebook."""

    frontend: AnyFrontEnd
    background: Mixture
    adaptation: Adaptation
    shortlist: int  # the background's best components to score for each frame; 0 is exact

    probes_frames: ClassVar[bool] = True

    def summarize(self, frames: Array) -> Array:
        """The seconds of the frames, and their statistics for MAP adaptation, per frame."""
        statistics = map_statistics(self.background, frames, self.adaptation)
        return summary(frames, statistics.sums / len(frames))

    def enroll(self, summaries: Sequence[Array]) -> Array:
        """(speakers, components, terms): each adapted table less the background's."""
        (size, dims), table = self.background.means.shape, self.background.table
        terms = self._terms
        changes = aligned(len(summaries), size, round_up(terms))
        for change, each in zip(changes, summaries, strict=True):
            sums = each[1:].reshape(size, -1) * (np.float64(each[0]) * FRAME_RATE)
            adapted = map_update(self.background, Statistics(sums, dims), self.adaptation.relevance)
            change[:, :terms] = adapted.table[:, :terms] - table[:, :terms]
        return changes

    def probe(self, tests: Sequence[Array]) -> list[Probe]:
        """Each test's frames, with its shortlists and its score under the background model."""
        return [self._probe(frames) for frames in tests]

    def score(self, models: Array, probes: Sequence[Probe], pairs: Pairs) -> Array:
        """The score of each listed pair."""
        scores = np.empty(len(pairs.test))
        for test, trials in groups(pairs.test):
            frames, best, background = probes[test]
            scores[trials] = self._mean_scores(frames, best, models, pairs.enroll[trials])
            scores[trials] -= background
        return scores

    def score_all(self, models: Array, probes: Sequence[Probe]) -> Array:
        """(enrolments, tests)."""
        pairs = Pairs.all(len(models), len(probes))
        return self.score(models, probes, pairs).reshape(len(models), len(probes))

    @property
    def _terms(self) -> int:
        """The columns of the table that adaptation changes."""
        dims: int = self.background.means.shape[1]
        return 1 + dims * (1 + self.adaptation.variances)

    def _probe(self, frames: Array) -> Probe:
        table = self.background.table
        gmm = self.background if self.adaptation.fixed_point else None
        fixed = gmm.fixed if isinstance(gmm, DiagonalGmm) else NONE
        best = shortlist(frames, table, self.shortlist, fixed) if self.shortlist else None
        unchanged = aligned(1, len(table), round_up(self._terms))
        return Probe(frames, best, self._mean_scores(frames, best, unchanged, np.zeros(1, int))[0])

    def _mean_scores(
        self, frames: Array, best: Shortlist | None, changes: Array, chosen: Array
    ) -> Array:
        is_soft, background = isinstance(self.background, DiagonalGmm), self.background.table
        if best is not None:
            return mean_scores(frames, best, changes, chosen, is_soft, self.adaptation.variances)
        terms, means = self._terms, np.empty(len(chosen))
        for n, model in enumerate(chosen):
            table = background.copy()
            table[:, :terms] += changes[model, :, :terms]
            scores = soft.share(frames, table)[0] if is_soft else hard.assign(frames, table)[1]
            means[n] = scores.mean(dtype=np.float64)
        return means
