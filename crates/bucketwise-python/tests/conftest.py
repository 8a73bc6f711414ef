import numpy as np
import pyarrow as pa
import pytest


@pytest.fixture(params=range(6))
def ticks(request):
    """Seeded rows in time order, with nulls, ties and gaps. The prices are quarters, so sums are exact."""
    rng = np.random.default_rng(request.param)
    rows = [1, 7, 300, 300, 5000, 40_000][request.param]
    # Each spans about four months, and so New York's clock change in March.
    gaps = rng.exponential(10**7 / rows, rows) * (rng.random(rows) < 0.9) * rng.choice([0.2, 0.2, 3], rows)
    times = (1_704_067_200 + gaps.cumsum()).astype("int64") * 10**6
    return pa.table(
        {
            "time": pa.array(times, pa.timestamp("us")),
            "key": pa.array(rng.choice(["a", "b", "a rather long key"], rows), mask=rng.random(rows) < 0.1),
            "price": pa.array(rng.integers(-400, 400, rows) / 4, mask=rng.random(rows) < 0.2),
            "size": rng.integers(1, 100, rows),
        }
    )
