"""What every embedder can do."""

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.frontend.frames import AnyFrontEnd


class Embedder(Component, frozen=True):
    """Maps speech to a vector of fixed size, through the front end that it holds."""

    frontend: AnyFrontEnd

    def __call__(self, frames: Array) -> Array:
        """The vector of some frames from this embedder's front end."""
        raise NotImplementedError
