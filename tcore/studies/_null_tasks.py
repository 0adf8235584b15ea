"""The batches of a null study: new samples from a model, or resamples of data."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from tcore.core import Sample, Slicing, compute_slices, encode_points
from tcore.measures import Measure, PreparedSample
from tcore.models import Model
from tcore.resampling import DEFAULT_STOP_AFTER, subsample_rows
from tcore.studies._sampling import (
    MIN_ROWS,
    ModelSampler,
    apply_slices,
    check_measure_input,
    get_dropped_row_notes,
    has_independent_rows,
)
from tcore.studies.replication import ReplicationTask
from tcore.trace import TraceOptions, build_null_sampler, compute_stack_size, replicate_statistics
from tcore.utils import (
    FloatArray,
    InputError,
    IntArray,
    Seed,
    UndefinedError,
    check_integer,
    create_replication_rng,
    create_rng,
    draw_root_seed,
    run_checkpoint,
)

# Each batch has one random stream, so these constants are part of every seeded result.
_MIN_BATCH_SIZE, _MAX_BATCH_SIZE = 2, 100
_PAIRS_PER_BATCH = 10_000_000
_COLUMNS_PER_PAIR_COST = 120
# Testing a sample under its scheme costs many statistics, so only the first samples are tested.
_MAX_TESTED_REPS = 1_000
_SCHEME_RESAMPLES = 999
_SCHEME_BATCH_SIZE = 20


@dataclass(frozen=True, eq=False)
class NullBatch:
    """Replicates at one number of slices, with the permutation moments of the first sample."""

    statistic: FloatArray
    normalized: FloatArray
    n: int
    notes: tuple[str, ...]
    slices: int | None = None
    skewness: float = 0.0
    spread: float = 1.0
    scheme_pvalues: list[float] = field(default_factory=list)


type _Resampler = Callable[[int, np.random.Generator], NullBatch]


@dataclass(frozen=True)
class NullTask:
    """Returns one `NullBatch` for each number of slices, or none if no sample was defined."""

    run_batch: ReplicationTask[list[NullBatch]]
    batch_size: int
    is_picklable: bool


def create_null_task(
    source: Model | Sample,
    measure: Measure,
    slices: Sequence[int | None],
    n: int | None,
    parameters: Mapping[str, object],
    alternative: bool,
    rng: Seed,
) -> NullTask:
    measures = [apply_slices(measure, each, source) for each in slices]
    if isinstance(source, Model):
        return _create_model_task(ModelSampler.create(source, n, parameters), measures, alternative)
    if alternative:
        raise InputError("alternative=True needs a model: data cannot be drawn again.")
    max_rows = measure.max_rows if n is None else check_integer("n", n, MIN_ROWS)
    if max_rows is not None:
        source = subsample_rows(source, max_rows, create_rng(draw_root_seed(rng)))
    check_measure_input(measure, source)
    create_resampler = _create_trace_resampler if measure.has_moment_null else _create_resampler
    resamplers, row_counts = zip(*(create_resampler(source, m, rng) for m in measures), strict=True)

    def resample_data(root_seed: int, indices: range) -> list[NullBatch]:
        create_stream = partial(create_replication_rng, root_seed, indices.start)
        return [resample(len(indices), create_stream()) for resample in resamplers]

    return NullTask(resample_data, _choose_batch_size(row_counts[0], 1), is_picklable=False)


def _choose_batch_size(n: int, column_count: int) -> int:
    pair_count = n**2 * max(1, column_count // _COLUMNS_PER_PAIR_COST)
    return min(max(_PAIRS_PER_BATCH // pair_count, _MIN_BATCH_SIZE), _MAX_BATCH_SIZE)


def _create_model_task(
    sampler: ModelSampler, measures: Sequence[Measure], alternative: bool
) -> NullTask:
    batch_size = _choose_batch_size(sampler.n, 1)
    can_stack = False
    with suppress(UndefinedError):
        probe = sampler.draw_sample(create_rng(0))
        check_measure_input(measures[0], probe)
        batch_size = _choose_batch_size(sampler.n, probe.target.column_count)
        if not has_independent_rows(probe):
            batch_size = min(batch_size, _SCHEME_BATCH_SIZE)
        # A model that needs validation may lose rows, so its samples can differ in length.
        can_stack = has_independent_rows(probe) and not sampler.model.requires_validation
    if not measures[0].has_moment_null:
        run_batch = partial(_simulate_measures, sampler, measures, alternative)
    elif can_stack and not alternative:
        run_batch = partial(_simulate_stacked_trace, sampler, measures)
    else:
        run_batch = partial(_simulate_trace, sampler, measures, alternative)
    return NullTask(run_batch, batch_size, is_picklable=True)


def _simulate_measures(
    sampler: ModelSampler,
    measures: Sequence[Measure],
    alternative: bool,
    root_seed: int,
    indices: range,
) -> list[NullBatch]:
    rng, rows = create_replication_rng(root_seed, indices.start), []
    for _ in indices:
        with suppress(UndefinedError):
            sample = sampler.draw_sample(rng) if alternative else sampler.draw_null_sample(rng)
            sample.validate()
            prepared, seed = PreparedSample(sample), draw_root_seed(rng)
            rows.append([measure.evaluate(prepared, seed).statistic for measure in measures])
    return [NullBatch(values, values, sampler.n, ()) for values in np.transpose(rows)]


def _simulate_stacked_trace(
    sampler: ModelSampler, measures: Sequence[Measure], root_seed: int, indices: range
) -> list[NullBatch]:
    """Permute one slicing for the whole batch: under the null, only its slice sizes matter."""
    rng, stack_size = (
        create_replication_rng(root_seed, indices.start),
        compute_stack_size(sampler.n),
    )
    slicings: list[Slicing] = []
    stacks: list[list[NullBatch]] = []
    for start in range(0, len(indices), stack_size):
        samples, permutations = [], []
        for _ in indices[start : start + stack_size]:
            with suppress(UndefinedError):
                sample = sampler.draw_sample(rng, allow_float32=True)
                slicings = slicings or _slice_predictors(sample, measures, rng)
                permutations.append(rng.permutation(sampler.n))
                samples.append(sample)
        if samples:
            stacks.append(_evaluate_stack(samples, slicings, permutations, measures[0], not stacks))
    return _concatenate_stacks(stacks)


def _simulate_trace(
    sampler: ModelSampler,
    measures: Sequence[Measure],
    alternative: bool,
    root_seed: int,
    indices: range,
) -> list[NullBatch]:
    rng = create_replication_rng(root_seed, indices.start)
    stacks: list[list[NullBatch]] = []
    draw_sample = partial(sampler.draw_sample, allow_float32=True)
    for index in indices:
        with suppress(UndefinedError):
            sample = draw_sample(rng) if alternative else sampler.draw_null_sample(rng)
            slicings = _slice_predictors(sample, measures, rng)
            batches = _evaluate_stack([sample], slicings, None, measures[0], not stacks)
            if not (alternative or has_independent_rows(sample)) and index < _MAX_TESTED_REPS:
                prepared, seed = PreparedSample(sample), draw_root_seed(rng)
                for batch, measure in zip(batches, measures, strict=True):
                    evaluation = measure.evaluate(prepared, seed)
                    pvalue = evaluation.compute_pvalue(_SCHEME_RESAMPLES, DEFAULT_STOP_AFTER)
                    batch.scheme_pvalues.append(pvalue)
            stacks.append(batches)
    return _concatenate_stacks(stacks)


def _slice_predictors(
    sample: Sample, measures: Sequence[Measure], rng: np.random.Generator
) -> list[Slicing]:
    return [compute_slices(sample.predictors, each.options["slices"], rng) for each in measures]


def _evaluate_stack(
    samples: Sequence[Sample],
    slicings: Sequence[Slicing],
    permutations: Sequence[IntArray] | None,
    measure: Measure,
    with_skewness: bool,
) -> list[NullBatch]:
    """Compute T for each sample and slicing, with the labels in that sample's permutation."""
    run_checkpoint()
    standardize = measure.options["standardize"]
    targets = [encode_points(sample.target, standardize=standardize) for sample in samples]
    options = TraceOptions(kernel=measure.options["kernel"])
    estimates = replicate_statistics(
        targets,
        [slicing.labels for slicing in slicings],
        None if permutations is None else np.array(permutations),
        options,
        with_skewness=with_skewness,
    )
    return [
        NullBatch(
            statistic=estimate.statistic,
            normalized=estimate.normalized,
            n=len(samples[0]),
            notes=_describe_sample(samples[0]) + slicing.notes,
            slices=slicing.count,
            skewness=float(estimate.skewness[0]) if with_skewness else np.nan,
            spread=float(np.ravel(estimate.spread)[0]),
        )
        for slicing, estimate in zip(slicings, estimates, strict=True)
    ]


def _describe_sample(sample: Sample) -> tuple[str, ...]:
    notes = get_dropped_row_notes(sample)
    if sample.predictors.column_count > 1:
        notes += ("The predictors are sliced by k-means, as in the paper.",)
    if not has_independent_rows(sample):
        notes += ("T is normalized as if the rows were independent, to show the effect of that.",)
    return notes


def _create_trace_resampler(sample: Sample, measure: Measure, rng: Seed) -> tuple[_Resampler, int]:
    sampler = build_null_sampler(sample, TraceOptions(**measure.options, rng=rng))

    def resample(count: int, stream: np.random.Generator) -> NullBatch:
        normalized = sampler.draw(count, stream)
        return NullBatch(
            statistic=normalized * sampler.statistic_per_unit,
            normalized=normalized,
            n=sampler.n,
            notes=tuple(dict.fromkeys(sample.notes + sampler.notes)),
            slices=sampler.slices,
            skewness=sampler.skewness,
            spread=sampler.spread,
        )

    return resample, sampler.n


def _create_resampler(sample: Sample, measure: Measure, rng: Seed) -> tuple[_Resampler, int]:
    evaluation = measure.evaluate(sample.sort_by_content(), rng)

    def resample(count: int, stream: np.random.Generator) -> NullBatch:
        values = evaluation.draw_null_statistics(count, stream)
        return NullBatch(values, values, evaluation.n, sample.notes + evaluation.notes)

    return resample, evaluation.n


def _concatenate_stacks(stacks: Sequence[list[NullBatch]]) -> list[NullBatch]:
    return [
        replace(
            parts[0],
            statistic=np.concatenate([part.statistic for part in parts]),
            normalized=np.concatenate([part.normalized for part in parts]),
            scheme_pvalues=[pvalue for part in parts for pvalue in part.scheme_pvalues],
        )
        for parts in zip(*stacks, strict=True)
    ]
