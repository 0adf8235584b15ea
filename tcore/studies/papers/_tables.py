"""Tables 1–4 of Zhao and Zhu, computed by the same studies as the other pages.

A table's frame has one row per cell: its `group`, `row` and `column`, then the fields of `Cell`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import product

import pandas as pd

from tcore.studies.null import NullDistribution, null_batches, null_batches_by_slices
from tcore.studies.papers._agreement import Cell, compare_moments, compare_power
from tcore.studies.papers._experiment import (
    ALPHA,
    PUBLISHED_TABLES,
    SAMPLE_SIZE,
    Item,
    PartialResults,
    RunOptions,
    concatenate_experiments,
)
from tcore.studies.power import power_batches

_MODEL_LABELS = {"quadratic": "Model 3", "w_shape": "Model 4", "cosine": "Model 5"}
_MEASURE_LABELS = {
    "tc": "TC",
    "dcor": "DC",
    "hsic": "HSIC",
    "hhg": "HHG",
    "ecd": "ECD",
    "eccfic": "ECCFIC",
}
_SLICE_COUNTS = (16, 32, 64)
_COLUMN_INDICES = range(4)
_MODEL_COLUMNS = list(product(_MODEL_LABELS, _COLUMN_INDICES))
_MODELS_DESCRIPTION = "Models 3, 4 and 5 put a parabola, a W and a cosine of Y"


def _simulate_power_by_slices(model: str, column_index: int, options: RunOptions) -> PartialResults:
    table = PUBLISHED_TABLES["table1"]
    m = table["m"][column_index]
    for distributions in _simulate_statistics(model, options, m=m, delta=table["delta"]):
        cells, reps = [], distributions[0].reps
        for slices, distribution in zip(_SLICE_COUNTS, distributions, strict=True):
            published = table[model][str(slices)][column_index]
            cell = compare_power(published, table["reps"], distribution.size(ALPHA)["normal"], reps)
            cells.append((_MODEL_LABELS[model], f"H = {slices}", f"m = {m}", cell))
        yield _build_frame(cells), reps / options.reps


def _simulate_moments_by_slices(
    model: str, column_index: int, options: RunOptions
) -> PartialResults:
    table = PUBLISHED_TABLES["table2"]
    delta = table["delta"][column_index]
    for distributions in _simulate_statistics(model, options, m=table["m"], delta=delta):
        cells = (
            (_MODEL_LABELS[model], f"H = {slices}", f"δ = {delta:g}", cell)
            for slices, distribution in zip(_SLICE_COUNTS, distributions, strict=True)
            for cell in compare_moments(
                table[model][str(slices)][column_index], table["reps"], distribution.statistic
            )
        )
        yield _build_frame(cells), distributions[0].reps / options.reps


def _simulate_statistics(
    model: str, options: RunOptions, *, m: int, delta: float
) -> Iterator[tuple[NullDistribution, ...]]:
    return null_batches_by_slices(
        model,
        n=SAMPLE_SIZE,
        slices=_SLICE_COUNTS,
        alternative=True,
        m=m,
        delta=delta,
        **vars(options),
    )


def _simulate_power_by_measure(class_count: int, options: RunOptions) -> PartialResults:
    table = PUBLISHED_TABLES["table3"]
    for powers in power_batches(
        "matrix_classes",
        vary={"q": table["q"]},
        n=SAMPLE_SIZE,
        measures=list(_MEASURE_LABELS),
        method="normal",
        alpha=ALPHA,
        n_resamples=table["permutations"],
        classes=class_count,
        **vars(options),
    ):
        cells = []
        for point in powers.itertuples():
            published = table[str(class_count)][point.measure][table["q"].index(point.q)]
            cell = compare_power(published, table["reps"], point.power, point.reps)
            labels = (f"H = {class_count}", _MEASURE_LABELS[point.measure], f"q = {point.q}")
            cells.append((*labels, cell))
        yield _build_frame(cells), powers["reps"].mean() / options.reps


def _simulate_circle_moments(
    squared: bool, column_index: int, options: RunOptions
) -> PartialResults:
    table = PUBLISHED_TABLES["table4"]
    delta = table["delta"][column_index]
    published = table["x_squared" if squared else "x"][column_index]
    labels = ("Circle", "T(X² | Y)" if squared else "T(X | Y)", f"δ = {delta:g}")
    for distribution in null_batches(
        "circle",
        n=SAMPLE_SIZE,
        slices=table["slices"],
        alternative=True,
        delta=delta,
        squared=squared,
        **vars(options),
    ):
        cells = compare_moments(published, table["reps"], distribution.statistic)
        yield _build_frame((*labels, cell) for cell in cells), distribution.reps / options.reps


def _build_frame(cells: Iterable[tuple[str, str, str, Cell]]) -> pd.DataFrame:
    rows = [
        {"group": group, "row": row, "column": column, **asdict(cell)}
        for group, row, column, cell in cells
    ]
    return pd.DataFrame(rows).astype({"agrees": "boolean"})


def _summarize_agreement(cells: pd.DataFrame) -> str:
    verdicts, cell_count = cells["agrees"], len(cells)
    differing_count = int(verdicts.eq(False).sum())
    if verdicts.isna().any():
        return (
            "This run is too small to confirm agreement, since it has fewer replications than the "
            f"paper. It can show only large differences, and finds {differing_count or 'none'} "
            f"in {cell_count} cells."
        )
    count = f"{cell_count - differing_count} of" if differing_count else "All"
    return f"{count} {cell_count} cells agree with the paper."


def _summarize_measure_agreement(cells: pd.DataFrame) -> str:
    """benchmarks/jobs/hhg_statistics.py holds the evidence on HHG."""
    if cells.loc[cells["row"] == _MEASURE_LABELS["hhg"], "agrees"].all():
        return _summarize_agreement(cells)
    return (
        f"{_summarize_agreement(cells)} The paper does not say which of HHG's four statistics it "
        "reports: tcore's is the sum of χ², and the paper's figures fit the largest likelihood "
        "ratio."
    )


TABLE_ITEMS: tuple[Item, ...] = (
    Item(
        name="table1",
        title="Table 1: power and H",
        kind="table",
        conclusion="Fewer slices give a more powerful test.",
        description="Power in percent at level 0.05, by the normal approximation, with n = 256 and "
        f"H slices. {_MODELS_DESCRIPTION} in m columns of a 10 × 10 matrix, under noise δ = 1.",
        experiment=concatenate_experiments(
            [partial(_simulate_power_by_slices, *part) for part in _MODEL_COLUMNS]
        ),
        summarize=_summarize_agreement,
        reps=PUBLISHED_TABLES["table1"]["reps"],
    ),
    Item(
        name="table2",
        title="Table 2: strength and noise",
        kind="table",
        conclusion="Trace correlation nears 1 as the noise δ vanishes, and more slices bring it "
        "nearer.",
        description="Mean and standard deviation of the trace correlation, with n = 256 and H "
        f"slices. {_MODELS_DESCRIPTION} in every cell of a 10 × 10 matrix.",
        experiment=concatenate_experiments(
            [partial(_simulate_moments_by_slices, *part) for part in _MODEL_COLUMNS]
        ),
        summarize=_summarize_agreement,
        reps=PUBLISHED_TABLES["table2"]["reps"],
    ),
    Item(
        name="table3",
        title="Table 3: against five other tests",
        kind="table",
        conclusion="Under very heavy-tailed noise, angles keep the power that distances lose.",
        description="Power in percent at level 0.05 on Model 2, with n = 256, H classes and 10 × q "
        "matrices. Trace correlation (TC) uses the normal approximation, and the other tests 500 "
        "permutations. DC and ECD compare distances, HHG their ranks, and HSIC and ECCFIC Gaussian "
        "kernels.",
        experiment=concatenate_experiments(
            [partial(_simulate_power_by_measure, class_count) for class_count in (8, 16)]
        ),
        summarize=_summarize_measure_agreement,
        reps=PUBLISHED_TABLES["table3"]["reps"],
    ),
    Item(
        name="table4",
        title="Table 4: the circle",
        kind="table",
        conclusion="On a circle X² is a function of Y though X is not, and trace correlation "
        "shows it.",
        description="Mean and standard deviation of the trace correlation, with n = 256 and "
        "H = 16. The points lie on a circle, but for noise δ on X.",
        experiment=concatenate_experiments(
            [
                partial(_simulate_circle_moments, *part)
                for part in product((False, True), _COLUMN_INDICES)
            ]
        ),
        summarize=_summarize_agreement,
        reps=PUBLISHED_TABLES["table4"]["reps"],
    ),
)
