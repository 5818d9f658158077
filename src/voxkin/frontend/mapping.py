"""Feature mapping (Reynolds, 2003): move frames from their channel to a neutral one."""

from functools import cached_property

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.kernels import hard
from voxkin.mixtures.gmm import DiagonalGmm

_PROBE_FRAMES = 2000  # enough to tell the channel


class FeatureMapping(Component, frozen=True):
    """A root GMM, and its MAP adaptation to each gender and channel type."""

    root: DiagonalGmm
    channels: dict[str, DiagonalGmm]  # by "gender/type"; their components match the root's

    def likeliest(self, frames: Array, channel_type: str = "") -> str:
        """The channel that fits best, among those of `channel_type` if that is a known one."""
        names = [name for name in self.channels if name.partition("/")[2] == channel_type]
        probe = np.ascontiguousarray(frames[:: 1 + len(frames) // _PROBE_FRAMES])
        return max(names or self.channels, key=lambda name: self.channels[name].scores(probe).sum())

    def __call__(self, frames: Array, channel_type: str = "") -> Array:
        """(x − µ_c)·σ / σ_c + µ by each frame's best component."""
        name = self.likeliest(frames, channel_type)
        best = hard.assign(frames, self.channels[name].table)[0]
        scales, shifts = self._affine[name]
        mapped: Array = frames * scales[best] + shifts[best]
        return mapped

    @cached_property
    def _affine(self) -> dict[str, Array]:
        maps = {}
        for name, channel in self.channels.items():
            scales = np.sqrt(self.root.variances / channel.variances)
            maps[name] = np.array([scales, self.root.means - scales * channel.means], np.float32)
        return maps
