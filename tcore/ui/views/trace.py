"""The settings and cached results of trace correlation, which several pages use."""

from dataclasses import dataclass
from typing import Any, Self

from tcore.core import get_default_slice_count
from tcore.trace import TraceResult, trace_correlation
from tcore.ui import settings
from tcore.ui.cache import cache_result
from tcore.ui.data_source import DataSelection, Setup
from tcore.utils import format_pvalue

LEVEL = 0.05


@dataclass(frozen=True)
class TraceSetup(Setup):
    """A selection with the user's H, kernel and seed."""

    slices: int | None
    kernel: str
    seed: int

    @classmethod
    def from_sidebar(cls, source: DataSelection) -> Self:
        model = source.data_source.model
        default_slices = model.default_slices if model else None
        slices = settings.render_slices_slider(source.predictors, default_slices)
        return cls(
            source, slices, settings.render_kernel_selectbox(), settings.render_seed_slider()
        )

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that `trace_correlation` and `TraceOptions` share."""
        # The library lowers its default H to suit the number of groups, but not an explicit H.
        is_default = self.slices == get_default_slice_count(len(self.source.frame))
        return {
            "slices": None if is_default and self.source.groups is not None else self.slices,
            "kernel": self.kernel,
            "standardize": self.source.standardize,
            "rng": self.seed,
        }


@cache_result
def compute_trace_result(setup: TraceSetup) -> TraceResult:
    source = setup.source
    return trace_correlation(
        source.target, source.predictors, **source.structure_options, **setup.options
    )


def format_pvalue_equation(pvalue: float) -> str:
    """Format a p-value with its symbol.

    >>> format_pvalue_equation(0.03), format_pvalue_equation(0.0)
    ('p = 0.03', 'p < 1e-12')
    """
    formatted = format_pvalue(pvalue)
    return f"p {formatted}" if formatted.startswith("<") else f"p = {formatted}"
