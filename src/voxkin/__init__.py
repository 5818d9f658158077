"""Is this the same speaker?

`compare` answers that for two recordings, `Store` keeps enrolled speakers, and `train` makes a
model from your own. The public API is listed in `__init__.pyi`, and is loaded on first use.

Examples
--------
The other docstrings' examples start from these names. In them, "speakers" is a folder with a
subfolder of recordings for each speaker.

>>> from pathlib import Path
>>> import numpy as np, soundfile, voxkin
>>> clips = Path(voxkin.__file__).with_name("examples") / "synthetic"
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
