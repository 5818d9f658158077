"""A figure that a notebook shows, though pyplot was never started."""

import io

from matplotlib.figure import Figure


class ShownFigure(Figure):
    """Matplotlib's, with the hook that IPython looks for."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=100)
        return image.getvalue()
