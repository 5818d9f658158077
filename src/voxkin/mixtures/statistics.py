"""What a mixture needs to know of some frames. Statistics of separate frames add."""

from dataclasses import dataclass

from voxkin.arrays import Array


@dataclass(frozen=True)
class Statistics:
    """Sums over frames, weighted by their posteriors γ."""

    sums: Array  # (components, terms): Σₜ γₜₖ·[1, xₜ] or Σₜ γₜₖ·[1, xₜ, xₜ²]
    dims: int
    fit: float = 0.0  # the frames' scores summed; for a GMM, their log-likelihood

    @property
    def counts(self) -> Array:
        """(components, 1), so that it divides the other sums."""
        return self.sums[:, :1]

    @property
    def first(self) -> Array:
        """(components, dims): the sums of the frames."""
        return self.sums[:, 1 : 1 + self.dims]

    @property
    def second(self) -> Array:
        """The sums of their squares, which may have no columns."""
        return self.sums[:, 1 + self.dims :]

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(self.sums + other.sums, self.dims, self.fit + other.fit)
