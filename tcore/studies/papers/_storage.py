"""The stored full-size runs, which `tcore reproduce --save` writes.

Each is a JSON Lines file: a header with the seed, replication count and fingerprint, then one line
per row of the frame.
"""

import json

import pandas as pd

from tcore.studies.papers._experiment import Reproduction
from tcore.studies.papers._registry import get_item, reproduce
from tcore.utils import ASSETS_DIRECTORY, InputError

RUNS_DIRECTORY = ASSETS_DIRECTORY / "papers" / "runs"
_DECIMALS = 7


def stored(name: str) -> Reproduction:
    """Load the full-size run of a table or figure that ships with tcore.

    Parameters
    ----------
    name : str
        `"table1"` to `"table4"`, `"figure1"` to `"figure5"`, or `"lenet"`.

    Returns
    -------
    Reproduction
        What `reproduce(name)` gives, without the computation.

    Examples
    --------
    >>> stored("table4").finding
    'All 16 cells agree with the paper.'
    """
    item = get_item(name)
    if not item.has_stored_run:
        raise InputError(f"{name} has no stored run: compute it with reproduce({name!r}).")
    lines = (RUNS_DIRECTORY / f"{name}.jsonl").read_text("utf-8").splitlines()
    header, *rows = map(json.loads, lines)
    return Reproduction(item, header["seed"], header["reps"], pd.DataFrame(rows), is_stored=True)


def save_run(run: Reproduction) -> None:
    """Replace the stored run of `run.item`."""
    fingerprint = run.reps and compute_fingerprint(run.item.name, run.seed)
    header = json.dumps({"seed": run.seed, "reps": run.reps, "fingerprint": fingerprint})
    rows = run.frame.to_json(
        orient="records", lines=True, force_ascii=False, double_precision=_DECIMALS
    )
    path = RUNS_DIRECTORY / f"{run.item.name}.jsonl"
    try:
        path.write_text(f"{header}\n{rows}", "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}): run this in a clone.") from None


def compute_fingerprint(name: str, seed: int) -> dict[str, float]:
    """Return the mean absolute value of each float column in the item's shortest run.

    The tests recompute it, which detects a stale stored run at a fraction of the full cost.
    """
    frame = reproduce(name, reps=get_item(name).min_reps, seed=seed).frame
    means = frame.select_dtypes(float).abs().mean()
    return {column: float(f"{mean:.{_DECIMALS}g}") for column, mean in means.items()}
