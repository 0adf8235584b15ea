from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from tcore.io import read_table


@pytest.fixture(scope="session")
def read_content():
    """`read_table` on text or bytes."""

    def read_bytes(content, **options):
        content = content.encode() if isinstance(content, str) else content
        return read_table(BytesIO(content), **options)

    return read_bytes


@pytest.fixture(scope="session")
def sales():
    """A clean table with every type of column, as `read_table` should return it."""
    rng = np.random.default_rng(0)
    n = 60
    area = rng.integers(300, 30_000, n)
    frame = pd.DataFrame(
        {
            "city": pd.Categorical(rng.choice(["Zürich", "São Paulo", "New York"], n)),
            "sold": np.datetime64("2020-01-01", "us") + rng.integers(0, 900, n).astype("m8[D]"),
            "area": area,
            "change": rng.normal(size=n).round(2),
            "price": (area * rng.uniform(0.8, 1.2, n)).round(2),
        }
    )
    frame.loc[3, "price"] = np.nan
    return frame
