"""The shared-bit example and Figures 1–10 of Domanovitz and Erez.

The paper gives few numbers, so each fit is listed with the paper's description of its result.
"""

from dataclasses import dataclass, field

import pandas as pd

from tcore.ace import AceResult, maximal_correlation
from tcore.data import Table
from tcore.models import MODELS, simulate
from tcore.studies.papers._experiment import DOMANOVITZ_EREZ, Item, PartialResults, RunOptions
from tcore.utils import Seed

EXAMPLE_SAMPLE_SIZE = 5_000


@dataclass(frozen=True)
class AceMethod:
    title: str
    kappa: float | None
    algorithm: str = "exact"


FREE_ACE = AceMethod("Free ACE", None)
CORRELATION_RATIO = AceMethod("The correlation ratio", 1.0)
EXACT_SOLVER = AceMethod("The exact solver at κ = 0.1", 0.1)
ALGORITHM_1 = AceMethod("Algorithm 1", 0.0, "alternating")
ALGORITHM_2 = AceMethod("Algorithm 2", 0.0, "alternating")
ALGORITHM_3 = AceMethod("Algorithm 3 at κ = 0.1", 0.1, "regularized")


@dataclass(frozen=True)
class Example:
    """A model, a subset of its predictors, and the published correlation of each method."""

    name: str
    title: str
    model: str
    predictors: tuple[str, ...]
    published: dict[AceMethod, str]
    conclusion: str
    parameters: dict[str, float] = field(default_factory=dict)

    def draw_sample(self, rng: Seed) -> pd.DataFrame:
        """Return the predictor columns, then the target column `y`."""
        x, y = simulate(self.model, n=EXAMPLE_SAMPLE_SIZE, rng=rng, **self.parameters)
        return Table.from_arrays({"x": x, "y": y}).frame[[*self.predictors, "y"]]

    def fit_methods(self, rng: Seed) -> dict[AceMethod, AceResult]:
        sample = self.draw_sample(rng)
        fit = maximal_correlation(sample.drop(columns="y"), sample["y"], rng=rng)
        return {
            method: fit.at(method.kappa, algorithm=method.algorithm) for method in self.published
        }

    def run_experiment(self, options: RunOptions) -> PartialResults:
        rows = [
            (method.title, self.published[method], fit.correlation, fit.cv_correlation)
            for method, fit in self.fit_methods(options.rng).items()
        ]
        yield pd.DataFrame(rows, columns=["method", "paper", "correlation", "cv_correlation"]), 1.0

    def to_item(self) -> Item:
        size_description = f"The sample has {EXAMPLE_SAMPLE_SIZE:,} rows."
        return Item(
            name=self.name,
            title=self.title,
            kind="example",
            conclusion=self.conclusion,
            description=f"{MODELS[self.model].description} {size_description}",
            experiment=self.run_experiment,
            summarize=_summarize_fits,
            paper=DOMANOVITZ_EREZ,
        )


def _summarize_fits(fits: pd.DataFrame) -> str:
    return " ".join(
        f"{fit.method} gives {fit.correlation:.3f}"
        + (f" (the paper: {fit.paper})." if fit.paper else ".")
        for fit in fits.itertuples()
    )


_SINGLE_PREDICTOR, _BOTH_PREDICTORS = ("x",), ("x1", "x2")

_EXAMPLES = (
    Example(
        "shared-bit",
        "Shared bit: parity and nothing else",
        "shared_bit",
        _SINGLE_PREDICTOR,
        {FREE_ACE: "1", EXACT_SOLVER: "below 1"},
        "Maximal correlation equals 1 too easily: one shared bit is enough, though x says almost "
        "nothing about the size of y.",
    ),
    Example(
        "shared-bit-noisy",
        "Noisy copy: the shared bit with a second predictor",
        "shared_bit",
        _BOTH_PREDICTORS,
        {FREE_ACE: "1, ignoring the copy", EXACT_SOLVER: ""},
        "Free ACE keeps x1, which shares only a bit with y, and discards x2, a near copy of y. "
        "A rising g makes it do the opposite.",
        {"noisy_copy": True},
    ),
    Example(
        "ace-figure1",
        "Figure 1: a sharp sawtooth",
        "masking",
        ("x1",),
        {FREE_ACE: "very high"},
        "A correlation near 1 can be useless: g repeats itself, so y cannot be recovered from it.",
    ),
    Example(
        "ace-figure2",
        "Figure 2: a noisy cubic",
        "masking",
        ("x2",),
        {FREE_ACE: "much lower than in Figure 1"},
        "The noisier predictor scores less, but its g rises, so it is the one that can predict y.",
    ),
    Example(
        "ace-figure3",
        "Figure 3: one masks the other",
        "masking",
        _BOTH_PREDICTORS,
        {FREE_ACE: "as in Figure 1"},
        "Given both predictors, free ACE follows the sawtooth and all but ignores the useful one.",
    ),
    Example(
        "ace-figure4",
        "Figure 4: the mask removed",
        "masking",
        _BOTH_PREDICTORS,
        {ALGORITHM_2: "very close to Figure 2"},
        "Once g must rise, the fit turns to the predictor that can estimate y.",
    ),
    Example(
        "ace-figure5",
        "Figure 5: disc, straight g",
        "disc",
        _SINGLE_PREDICTOR,
        {CORRELATION_RATIO: "0"},
        "The correlation ratio equals 0 too easily: it sees only the mean of y, which never moves.",
    ),
    Example(
        "ace-figure6",
        "Figure 6: disc, rising g",
        "disc",
        _SINGLE_PREDICTOR,
        {ALGORITHM_1: "much larger than in Figure 5"},
        "By rising at just one end, g turns a change of spread into a change of mean.",
    ),
    Example(
        "ace-figure7",
        "Figure 7: logarithm, straight g",
        "log_noise",
        _SINGLE_PREDICTOR,
        {CORRELATION_RATIO: "lower than in Figure 8"},
        "The correlation ratio must take y on the scale that it came in, even a poor one.",
    ),
    Example(
        "ace-figure8",
        "Figure 8: logarithm, rising g",
        "log_noise",
        _SINGLE_PREDICTOR,
        {ALGORITHM_1: "clearly higher than in Figure 7"},
        "A rising g finds a scale on which y is easier to predict.",
    ),
    Example(
        "ace-figure9",
        "Figure 9: threshold, rising g",
        "threshold",
        _SINGLE_PREDICTOR,
        {ALGORITHM_1: "1"},
        "Rising is not enough: g lies flat wherever y cannot be predicted, and still scores 1.",
    ),
    Example(
        "ace-figure10",
        "Figure 10: threshold, minimum slope",
        "threshold",
        _SINGLE_PREDICTOR,
        {ALGORITHM_3: ""},
        "A minimum slope makes g invertible, so the part of y that x misses now lowers the score.",
    ),
)
EXAMPLES: dict[str, Example] = {example.name: example for example in _EXAMPLES}
