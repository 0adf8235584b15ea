"""Random streams that give one result per seed, whatever the number of workers."""

import numpy as np

from tcore.utils._typing import Seed
from tcore.utils._validation import InputError


def create_rng(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except TypeError, ValueError:
        raise InputError(
            f"rng must be an integer of at least 0 or a NumPy Generator, not {rng!r}."
        ) from None


def spawn_seeds(rng: Seed, count: int) -> list[np.random.SeedSequence]:
    """Return `count` independent seeds. The first k do not depend on `count`."""
    return np.random.SeedSequence(create_rng(rng).integers(1 << 63, size=2).tolist()).spawn(count)


def draw_root_seed(rng: Seed) -> int:
    """Draw the integer from which `create_replication_rng` derives every stream."""
    return int(create_rng(rng).integers(1 << 63))


def create_replication_rng(root_seed: int, index: int) -> np.random.Generator:
    """Return the stream of task `index`, whichever worker runs it and in whatever order."""
    return np.random.default_rng((root_seed, index))
