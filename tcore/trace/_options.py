"""The options of trace correlation, validated once."""

from dataclasses import dataclass

from tcore.resampling import check_resample_count
from tcore.trace._kernels import KERNELS
from tcore.utils import Seed, check_choice, check_integer, check_number

METHODS = ("auto", "moments", "permutation", "normal")
SLICINGS = ("auto", "held_out", "kmeans")


@dataclass(frozen=True, kw_only=True)
class TraceOptions:
    """The keyword arguments of `trace_correlation` that do not hold data.

    Parameters
    ----------
    slices, kernel, gamma, standardize, blocks, method, n_resamples, slicing, rng
        See `trace_correlation`. An invalid value raises `InputError`.

    Examples
    --------
    >>> TraceOptions(slices=8.0, kernel="gaussian").slices
    8
    """

    slices: int | None = None
    kernel: str = "linear"
    gamma: float | None = None
    standardize: bool = False
    blocks: int | None = None
    method: str = "auto"
    n_resamples: int = 9999
    slicing: str = "auto"
    rng: Seed = 0

    def __post_init__(self) -> None:
        check_choice("kernel", self.kernel, KERNELS)
        check_choice("method", self.method, METHODS)
        check_choice("slicing", self.slicing, SLICINGS)
        object.__setattr__(self, "n_resamples", check_resample_count(self.n_resamples))
        if self.slices is not None:
            object.__setattr__(self, "slices", check_integer("slices", self.slices, 2))
        if self.gamma is not None:
            gamma = check_number("gamma", self.gamma, 0, 1e100, inclusive=False)
            object.__setattr__(self, "gamma", gamma)
