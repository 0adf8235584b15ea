"""Every item of both papers, and the functions that recompute one."""

from collections.abc import Iterator

from tcore.studies.papers._examples import EXAMPLES
from tcore.studies.papers._experiment import Item, Reproduction, RunOptions
from tcore.studies.papers._figures import FIGURE_ITEMS
from tcore.studies.papers._tables import TABLE_ITEMS
from tcore.utils import Workers, check_choice, check_integer, get_final_result, track_progress

_MAX_REPS = 100_000

ITEMS = {
    item.name: item
    for item in (*TABLE_ITEMS, *FIGURE_ITEMS, *(example.to_item() for example in EXAMPLES.values()))
}


def get_item(name: str) -> Item:
    check_choice("The item", name, ITEMS)
    return ITEMS[name]


def reproduce(
    name: str,
    *,
    reps: int | None = None,
    seed: int = 0,
    workers: Workers = -1,
    progress: bool = False,
) -> Reproduction:
    """Recompute a table, figure or example of either paper.

    Parameters
    ----------
    name : str
        `"table1"` to `"table4"`, `"figure1"` to `"figure5"`, `"lenet"`, `"shared-bit"`,
        `"shared-bit-noisy"`, or `"ace-figure1"` to `"ace-figure10"`.
    reps : int, optional
        Replications for each cell or curve; the full size by default. Ignored by an item that
        uses a single sample.
    seed : int, default 0
        The seed of every random draw.
    workers : int or callable, default -1
        A thread count (-1 for every core), or a callable like `map`.
    progress : bool, default False
        Whether to show a progress bar.

    Returns
    -------
    Reproduction
        The values in `frame`, and their summary in `finding`.

    Examples
    --------
    >>> reproduce("ace-figure9").finding
    'Algorithm 1 gives 1.000 (the paper: 1).'
    """
    runs = iterate_reproduction(name, reps=reps, seed=seed, workers=workers)
    return get_final_result(
        track_progress(
            runs, lambda run: (round(100 * run.progress), 100), description=name, enabled=progress
        )
    )


def iterate_reproduction(
    name: str, *, reps: int | None = None, seed: int = 0, workers: Workers = -1
) -> Iterator[Reproduction]:
    """Validate the arguments of `reproduce` at once, and iterate over its cumulative results."""
    item, seed = get_item(name), check_integer("seed", seed, 0)
    requested_reps = None if reps is None else check_integer("reps", reps, item.min_reps, _MAX_REPS)
    reps = item.reps and (requested_reps or item.reps)
    results = item.experiment(RunOptions(reps or 1, seed, workers))
    return (Reproduction(item, seed, reps, frame, float(progress)) for frame, progress in results)
