"""The examples of Domanovitz and Erez's paper on maximal correlation."""

import numpy as np
from numpy.random import Generator

from tcore.models._base import ArrayPair, Model, Parameter

FAMILY = "Domanovitz and Erez"


def _draw_shared_bit(n: int, rng: Generator, *, bits: int, noisy_copy: bool) -> ArrayPair:
    """Equation 6. The noisy copy's error is a tenth of y's standard deviation."""
    x, y = rng.integers(2, size=n) + 2.0 * rng.integers(2**bits, size=(2, n))
    if not noisy_copy:
        return x, y
    y_std = np.sqrt((4 ** (bits + 1) - 1) / 12)
    return np.column_stack([x, rng.normal(y, y_std / 10)]), y


def _draw_masking(n: int, rng: Generator, *, first_noise: float, second_noise: float) -> ArrayPair:
    """Equation 14. Its 0.01 and 0.2 are standard deviations: as variances, x2 would mask x1."""
    y = rng.uniform(0, 1, n)
    return np.column_stack([rng.normal(y % 0.2, first_noise), rng.normal(y**3, second_noise)]), y


def _draw_disc(n: int, rng: Generator) -> ArrayPair:
    radius, angle = np.sqrt(rng.random(n)), rng.uniform(0, 2 * np.pi, n)
    return radius * np.cos(angle), radius * np.sin(angle)


def _draw_log_noise(n: int, rng: Generator, *, noise: float) -> ArrayPair:
    """Equation 15."""
    y = 10 * (1 - rng.random(n))
    return rng.normal(np.log(y), noise), y


def _draw_threshold(n: int, rng: Generator, *, cut: float) -> ArrayPair:
    """Equation 16."""
    y = rng.uniform(-10, 10, n)
    return np.where(y > cut, y, rng.uniform(-1, 1, n)), y


def _draw_normal(n: int, rng: Generator, *, rho: float) -> ArrayPair:
    x, noise = rng.standard_normal((2, n))
    return x, rho * x + np.sqrt(1 - rho**2) * noise


MODELS = (
    Model(
        "shared_bit",
        "Shared bit",
        "Two whole numbers that are both odd or both even, and otherwise unrelated.",
        FAMILY,
        _draw_shared_bit,
        (
            Parameter("bits", "Unshared bits", 3, 1, 8, 1, "How many bits each has to itself."),
            Parameter.create_boolean(
                "noisy_copy",
                "Add a noisy copy of y",
                default=False,
                help="A second predictor that tells nearly everything about y.",
            ),
        ),
        signal_parameter="bits",
        max_column_count=2,
    ),
    Model(
        "masking",
        "Masking (Example 1)",
        "x1 is a sharp sawtooth in y, useless for predicting it; x2 is a noisy but useful y³.",
        FAMILY,
        _draw_masking,
        (
            Parameter("first_noise", "Noise on x1", 0.01, 0.0, 0.2, 0.005, "Blurs the sawtooth."),
            Parameter("second_noise", "Noise on x2", 0.2, 0.0, 2.0, 0.05, "Blurs the cubic."),
        ),
        signal_parameter="second_noise",
        max_column_count=2,
    ),
    Model(
        "disc",
        "Disc (Example 2a)",
        "Points spread evenly over a disc: x changes the spread of y, but not its mean.",
        FAMILY,
        _draw_disc,
    ),
    Model(
        "log_noise",
        "Noisy logarithm (Example 2b)",
        "x is log y plus normal noise, so y is easier to predict on a log scale.",
        FAMILY,
        _draw_log_noise,
        (Parameter("noise", "Noise", 1.0, 0.0, 10.0, 0.1, "The standard deviation of the noise."),),
        signal_parameter="noise",
    ),
    Model(
        "threshold",
        "Threshold (Example 3)",
        "x equals y above a threshold, and is pure noise below it.",
        FAMILY,
        _draw_threshold,
        (Parameter("cut", "Threshold", 9.0, 1.0, 10.0, 0.25, "x shows y only above this value."),),
        signal_parameter="cut",
    ),
    Model(
        "normal",
        "Bivariate normal",
        "Two normal variables with correlation ρ, where no transformation can do better than |ρ|.",
        FAMILY,
        _draw_normal,
        (Parameter("rho", "Correlation ρ", 0.6, -1.0, 1.0, 0.05, "Pearson's correlation."),),
        signal_parameter="rho",
    ),
)
