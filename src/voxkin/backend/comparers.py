"""Ways to compare two vectors. Each side becomes a row, and the score is their product."""

from functools import cached_property

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.backend.projections import UnitLength
from voxkin.mixtures.cmllr import with_ones


class Cosine(Component, frozen=True, tag="cosine"):
    """The cosine of the angle between two vectors."""

    def enroll(self, vectors: Array) -> Array:
        """Rows at unit length."""
        return UnitLength()(vectors)

    probe = enroll


class Plda(Component, frozen=True, tag="plda"):
    """The two-covariance model, on axes where one speaker's variance is 1."""

    center: Array
    axes: Array  # (dims, dims)
    between: Array  # ψ: the variance between speakers on each axis

    def enroll(self, vectors: Array) -> Array:
        """The enrolments' rows."""
        u, own = self._terms(vectors)
        return np.column_stack([u, own, np.ones(len(u))])

    def probe(self, vectors: Array) -> Array:
        """The tests' rows."""
        u, own = self._terms(vectors)
        return np.column_stack([u, np.ones(len(u)), own])

    def _terms(self, vectors: Array) -> tuple[Array, Array]:
        """The ratio is Σ c·xy − ½·c·ψ/(ψ + 1)·(x² + y²) + const, with c = ψ / (2ψ + 1)."""
        psi = self.between
        u = (vectors - self.center) @ self.axes * np.sqrt(psi / (2 * psi + 1))
        constant = np.sum(np.log1p(psi) - np.log1p(2 * psi) / 2)
        return u, (constant - (u * u) @ (psi / (psi + 1))) / 2


class Svm(Component, frozen=True, tag="svm"):
    """A linear machine for each enrolment, with it as the one positive against the impostors."""

    impostors: Array  # (n, dims)
    cost: float

    def enroll(self, vectors: Array) -> Array:
        """Each machine's weights and bias."""
        from sklearn import config_context
        from sklearn.svm import SVC

        gram, labels = self._gram.copy(), np.arange(len(self._gram)) == len(self.impostors)
        duals, biases = np.zeros((len(vectors), len(gram)), np.float32), np.zeros(len(vectors))
        for n, products in enumerate(vectors @ self.impostors.T):
            gram[-1] = gram[:, -1] = np.append(products, vectors[n] @ vectors[n])
            with config_context(assume_finite=True):
                machine = SVC(C=self.cost, kernel="precomputed", tol=1e-5).fit(gram, labels)
            duals[n, machine.support_], biases[n] = machine.dual_coef_[0], machine.intercept_[0]
        return np.column_stack([duals[:, :-1] @ self.impostors + duals[:, -1:] * vectors, biases])

    def probe(self, vectors: Array) -> Array:
        """The tests' rows, with a 1 for the bias."""
        return with_ones(vectors)

    @cached_property
    def _gram(self) -> Array:
        """With a last row and column left for the enrolment."""
        return np.pad((self.impostors @ self.impostors.T).astype(np.float64), (0, 1))


type Comparer = Cosine | Plda | Svm
