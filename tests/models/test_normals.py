import numpy as np
import pytest
from scipy import stats

from tcore.models._normals import draw_normals

SIZE = 1_000_000


@pytest.fixture(scope="module")
def draws():
    return draw_normals(np.random.default_rng(0), SIZE).astype(np.float64)


def test_draw_normals_distribution_and_tails(draws):
    assert stats.kstest(draws, "norm").pvalue > 0.001
    edges = np.array([-np.inf, -4, -3.5, -3, -2, -1, 0, 1, 2, 3, 3.5, 4, np.inf])
    expected = SIZE * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > 0.001


@pytest.mark.parametrize("lag", [1, 2, 10, 100, SIZE // 2])
def test_draw_normals_has_no_serial_dependence(draws, lag):
    cells = (8 * stats.norm.cdf(draws)).astype(int)
    table = np.bincount(8 * cells[: SIZE // 2] + cells[lag : lag + SIZE // 2]).reshape(8, 8)
    assert stats.chi2_contingency(table).pvalue > 0.001


def test_draw_normals_against_double_precision_box_muller():
    key = int(np.random.default_rng(3).integers(1 << 64, dtype=np.uint64))
    expected = []
    for i in range(2000):
        bits = (key + i * 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        bits ^= bits >> 31
        radius = np.sqrt(-2 * np.log(((bits >> 33) + 0.5) / 2**31))
        angle = np.pi * ((bits + 2**31) % 2**32 - 2**31) / 2**32
        expected.append((radius * np.sin(angle), radius * np.cos(angle) * (-1) ** (bits >> 32 & 1)))
    np.testing.assert_allclose(
        draw_normals(np.random.default_rng(3), 2, 2000).T, expected, atol=5e-6
    )


def test_draw_normals_shape_and_stream_advance():
    rng = np.random.default_rng(0)
    first, second = draw_normals(rng, 3, 5), draw_normals(rng, 3, 5)
    assert first.shape == (3, 5)
    assert len(np.unique([first, second])) == 30
