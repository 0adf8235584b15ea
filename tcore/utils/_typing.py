"""Aliases for the array types that the library passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.integer[Any]]
type BoolArray = NDArray[np.bool_]
type Seed = int | np.random.SeedSequence | np.random.Generator | None

# A vector, a table or a stack of matrices: a list, an array, or a pandas, polars or Arrow object.
type DataLike = Any
