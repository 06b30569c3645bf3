"""Array aliases. Shapes and units are stated where each is used."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Image: TypeAlias = NDArray[np.uint8]
"""[height, width, 3], RGB."""
