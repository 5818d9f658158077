"""Feature mapping (Reynolds, 2003): move frames from their channel to a neutral one."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.kernels import hard
from voxkin.mixtures.adaptation import map_update
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings, Shard, gather, train_gmm

_RELEVANCE = 16.0
_PROBE_FRAMES = 2000  # enough to tell the channel


class FeatureMapping(Part, frozen=True):
    root: DiagonalGmm
    channels: dict[str, DiagonalGmm]  # by "gender/line"; their components match the root's

    @classmethod
    def train(
        cls, channels: Mapping[str, Sequence[Shard]], settings: MixtureSettings
    ) -> "FeatureMapping":
        root = train_gmm([shard for shards in channels.values() for shard in shards], settings)
        statistics = {name: gather(root, shards, squares=True) for name, shards in channels.items()}
        adapted = {name: map_update(root, seen, _RELEVANCE) for name, seen in statistics.items()}
        return cls(root, adapted)

    def likeliest(self, frames: Array, line: str = "") -> str:
        """The channel that fits best, among those of the `line` if it is a known one."""
        names = [name for name in self.channels if name.partition("/")[2] == line]
        probe = np.ascontiguousarray(frames[:: 1 + len(frames) // _PROBE_FRAMES])
        return max(names or self.channels, key=lambda name: self.channels[name].scores(probe).sum())

    def __call__(self, frames: Array, line: str = "") -> Array:
        """(x − µ_c)·σ / σ_c + µ by each frame's best component."""
        name = self.likeliest(frames, line)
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
