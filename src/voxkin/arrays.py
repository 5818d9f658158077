"""The array type of all signatures. Shapes and element types are given in comments."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
