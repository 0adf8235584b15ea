"""Figure 4 of Zhao and Zhu: trace correlation tracks the error of a fitted trace regression.

The fit has a nuclear-norm penalty (Zhou and Li, "Regularized matrix regression").
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from tcore.core import BaseResult, as_variable, compute_slices
from tcore.models import TraceRegression
from tcore.studies.replication import MAX_REPLICATIONS, run_replications
from tcore.trace import TraceOptions, replicate_statistics
from tcore.utils import FloatArray, Seed, Workers, check_integer, create_rng, spawn_seeds

SIGNAL_COLUMN_COUNTS = tuple(range(0, 33, 2))

_TRAINING_SIZE = _TEST_SIZE = 1024
# A count has fewer distinct values than this, and so gets one slice per value, as in the paper.
_SLICE_COUNT = 64
_VALIDATION_FRACTION = 0.2
_PENALTY_RATIO = 0.6
_MAX_PENALTY_COUNT = 20
_MAX_ITERATIONS = 500


@dataclass(frozen=True)
class Family:
    """A generalized linear model with its canonical link, whose loss is cumulant(η) − yη."""

    cumulant: Callable[[FloatArray], FloatArray]
    inverse_link: Callable[[FloatArray], FloatArray]
    fit_intercept: Callable[[FloatArray, FloatArray], float]

    def compute_loss(self, linear_predictor: FloatArray, target: FloatArray) -> float:
        return float(np.mean(self.cumulant(linear_predictor) - target * linear_predictor))


NORMAL = Family(
    cumulant=lambda linear_predictor: linear_predictor**2 / 2,
    inverse_link=lambda linear_predictor: linear_predictor,
    fit_intercept=lambda scores, target: float(np.mean(target - scores)),
)
POISSON = Family(
    cumulant=np.exp,
    inverse_link=np.exp,
    fit_intercept=lambda scores, target: float(np.log(target.sum()) - logsumexp(scores)),
)


@dataclass(frozen=True, eq=False)
class FittedRegression:
    """The fitted model E(y | X) = inverse_link(intercept + ⟨coefficients, X⟩)."""

    family: Family
    intercept: float
    coefficients: FloatArray

    def compute_linear_predictor(self, matrices: FloatArray) -> FloatArray:
        return self.intercept + np.tensordot(matrices, self.coefficients)

    def predict(self, matrices: FloatArray) -> FloatArray:
        return self.family.inverse_link(self.compute_linear_predictor(matrices))


@dataclass(frozen=True, eq=False)
class RegressionTrial(BaseResult):
    """One trace regression, evaluated on its test set.

    Attributes
    ----------
    error : float
        The root mean square prediction error.
    normalized : float
        The normalized trace correlation of the matrices given the response.
    true_coefficients, fitted_coefficients : ndarray of shape (32, 32)
        The coefficient matrix of the model, and its estimate.
    """

    error: float
    normalized: float
    true_coefficients: FloatArray = field(repr=False)
    fitted_coefficients: FloatArray = field(repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)

    def summarize(self) -> dict[str, str]:
        return {"Test error": f"{self.error:.3f}", "Normalized TC": f"{self.normalized:z.2f}"}


def regression_trial(m: int, rng: Seed, *, poisson: bool) -> RegressionTrial:
    """Draw a regression on 32 × 32 matrices, fit it on 1,024 rows, and test it on 1,024 more.

    Parameters
    ----------
    m : int
        The number of matrix columns that carry signal, from 0 to 32. The others are noise.
    rng : int or Generator
        The seed of the coefficients and the data.
    poisson : bool
        True for a Poisson response (Model 6), False for a normal one (Model 7).

    Returns
    -------
    RegressionTrial
        The test error, the normalized trace correlation and the coefficients.

    Examples
    --------
    >>> round(regression_trial(32, 0, poisson=False).error)
    1
    """
    m, generator = check_integer("m", m, 0, SIGNAL_COLUMN_COUNTS[-1]), create_rng(rng)
    model = TraceRegression.random(generator, poisson=poisson)
    matrices, response = model.draw(_TRAINING_SIZE + _TEST_SIZE, generator, m=m)
    training_matrices, test_matrices = np.split(matrices, [_TRAINING_SIZE])
    training_response, test_response = np.split(response, [_TRAINING_SIZE])
    fit = fit_tuned_regression(
        training_matrices.astype(np.float64), training_response, POISSON if poisson else NORMAL
    )
    error = np.sqrt(np.mean((fit.predict(test_matrices) - test_response) ** 2))
    labels = compute_slices(as_variable(test_response, "y"), _SLICE_COUNT).labels
    (estimate,) = replicate_statistics(
        [test_matrices.reshape(_TEST_SIZE, -1)], [labels], None, TraceOptions(), with_skewness=False
    )
    normalized = np.asarray(estimate.normalized).item()
    return RegressionTrial(float(error), normalized, model.coefficients, fit.coefficients)


def iterate_regression_means(
    *, poisson: bool, reps: int, rng: Seed = 0, workers: Workers = -1
) -> Iterator[pd.DataFrame]:
    """Yield the running means of the error and normalized TC for each m, after every trial.

    A replication uses the same seed, and so the same coefficient matrix, for every m.
    """
    reps = check_integer("reps", reps, 1, MAX_REPLICATIONS // len(SIGNAL_COLUMN_COUNTS))
    trials = list(product(spawn_seeds(rng, reps), SIGNAL_COLUMN_COUNTS))
    results_by_m: dict[int, list[tuple[float, float]]] = {}
    for step in run_replications(
        partial(_run_trial, trials, poisson), len(trials), workers=workers
    ):
        m, trial = step.result
        results_by_m.setdefault(m, []).append((trial.error, trial.normalized))
        yield pd.DataFrame(
            [(m, *np.mean(results, axis=0), len(results)) for m, results in results_by_m.items()],
            columns=["m", "error", "normalized", "reps"],
        )


def fit_tuned_regression(
    matrices: FloatArray, target: FloatArray, family: Family
) -> FittedRegression:
    """Lower the penalty until the validation loss stops falling, then refit on all rows."""
    training_size = round(len(target) * (1 - _VALIDATION_FRACTION))
    training_matrices, validation_matrices = np.split(matrices, [training_size])
    training_target, validation_target = np.split(target, [training_size])
    # The smallest penalty at which every coefficient is zero.
    null_gradient = np.tensordot(training_target - training_target.mean(), training_matrices, 1)
    penalty = float(np.linalg.norm(null_gradient, 2)) / training_size
    best_coefficients: FloatArray = np.zeros(matrices.shape[1:])
    best_loss, best_penalty = np.inf, penalty
    for _ in range(_MAX_PENALTY_COUNT):
        fit = fit_regression(
            training_matrices, training_target, family, penalty=penalty, initial=best_coefficients
        )
        linear_predictor = fit.compute_linear_predictor(validation_matrices)
        loss = family.compute_loss(linear_predictor, validation_target)
        if loss >= best_loss:
            break
        best_loss, best_penalty, best_coefficients = loss, penalty, fit.coefficients
        penalty *= _PENALTY_RATIO
    return fit_regression(matrices, target, family, penalty=best_penalty, initial=best_coefficients)


def fit_regression(
    matrices: FloatArray,
    target: FloatArray,
    family: Family,
    *,
    penalty: float,
    initial: FloatArray,
    tolerance: float = 0.01,
) -> FittedRegression:
    """Minimize the mean loss plus `penalty` × the nuclear norm of the coefficients.

    This is proximal gradient descent with Barzilai–Borwein steps, and the intercept profiled out.
    It stops when the optimality condition holds to `tolerance` × `penalty`.
    """

    def evaluate_at(coefficients: FloatArray) -> tuple[FittedRegression, float, FloatArray]:
        scores = np.tensordot(matrices, coefficients)
        intercept = family.fit_intercept(scores, target)
        residuals = family.inverse_link(intercept + scores) - target
        return (
            FittedRegression(family, intercept, coefficients),
            family.compute_loss(intercept + scores, target),
            np.tensordot(residuals, matrices, 1) / len(target),
        )

    fit, loss, gradient = evaluate_at(initial)
    objective = loss + penalty * float(np.linalg.norm(initial, "nuc"))
    step_size = 0.5
    for _ in range(_MAX_ITERATIONS):
        proposal, nuclear_norm = _threshold_singular_values(
            fit.coefficients - step_size * gradient, step_size * penalty
        )
        update = proposal - fit.coefficients
        if np.linalg.norm(update) <= tolerance * penalty * step_size:
            break
        candidate, loss, next_gradient = evaluate_at(proposal)
        if loss + penalty * nuclear_norm > objective:
            step_size /= 2
            continue
        step_size = float(np.vdot(update, update) / np.vdot(update, next_gradient - gradient))
        fit, objective, gradient = candidate, loss + penalty * nuclear_norm, next_gradient
    return fit


def _threshold_singular_values(matrix: FloatArray, threshold: float) -> tuple[FloatArray, float]:
    """Soft-threshold the singular values, and return the result with its nuclear norm."""
    left, singular_values, right = np.linalg.svd(matrix, full_matrices=False)
    singular_values = np.maximum(singular_values - threshold, 0)
    return (left * singular_values) @ right, float(singular_values.sum())


def _run_trial(
    trials: list[tuple[np.random.SeedSequence, int]], poisson: bool, _root_seed: int, indices: range
) -> tuple[int, RegressionTrial]:
    """Run a batch of one trial. It has its own seed, shared with the replication's other trials."""
    seed, m = trials[indices.start]
    return m, regression_trial(m, seed, poisson=poisson)
