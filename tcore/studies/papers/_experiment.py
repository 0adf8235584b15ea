"""The papers, their items (tables, figures and examples), and the result of recomputing one."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from tcore.core import BaseResult
from tcore.studies.papers._agreement import MIN_REPS
from tcore.utils import ASSETS_DIRECTORY, Workers, spawn_seeds

# The settings that all of Zhao and Zhu's simulations share, and the values that they publish.
SAMPLE_SIZE = 256
ALPHA = 0.05
PUBLISHED_TABLES: dict[str, Any] = json.loads(
    (ASSETS_DIRECTORY / "papers/trace_tables.json").read_text("utf-8")
)

# The cumulative result, and the completed fraction of the work.
type PartialResults = Iterator[tuple[pd.DataFrame, float]]
type Experiment = Callable[[RunOptions], PartialResults]


@dataclass(frozen=True)
class Paper:
    authors: str
    title: str


ZHAO_ZHU = Paper(
    "Zhao and Zhu",
    "Detect complete dependence via trace correlation in the presence of matrix-valued random "
    "objects",
)
DOMANOVITZ_EREZ = Paper(
    "Domanovitz and Erez",
    "On the importance of asymmetry and monotonicity constraints in maximal correlation analysis",
)


@dataclass(frozen=True)
class RunOptions:
    """The arguments that an experiment passes on to its study."""

    reps: int
    rng: int | np.random.SeedSequence
    workers: Workers


@dataclass(frozen=True, kw_only=True)
class Item:
    """A table, figure or example of a paper.

    `title` is a short label, a colon and the subject. `summarize` turns the experiment's final
    frame into a sentence. `reps` is the full replication count, or None for a single sample.
    """

    name: str
    title: str
    kind: Literal["table", "densities", "kernels", "digits", "regression", "example"]
    conclusion: str
    description: str
    experiment: Experiment = field(repr=False)
    summarize: Callable[[pd.DataFrame], str] = field(repr=False)
    paper: Paper = ZHAO_ZHU
    reps: int | None = None
    min_reps: int = MIN_REPS

    @property
    def label(self) -> str:
        return self.title.partition(":")[0]

    @property
    def heading(self) -> str:
        return f"{self.paper.authors}, {self.title}"

    @property
    def has_stored_run(self) -> bool:
        """Examples are fast enough to fit on demand."""
        return self.kind != "example"


@dataclass(frozen=True, eq=False)
class Reproduction(BaseResult):
    """The result of recomputing a table, figure or example.

    Attributes
    ----------
    item : Item
        What was recomputed, with its `name`, `title` and `description`.
    seed : int
        The seed of the run.
    reps : int or None
        The replication count, or None for an item that uses a single sample.
    frame : DataFrame
        One row per table cell, curve point or fit. For a table, `agrees` is missing where the run
        is too short to judge.
    progress : float
        The completed fraction of the work.
    is_stored : bool
        Whether the run ships with tcore, rather than having been computed now.
    """

    item: Item
    seed: int
    reps: int | None
    frame: pd.DataFrame = field(repr=False)
    progress: float = 1.0
    is_stored: bool = False

    @property
    def finding(self) -> str:
        """The result in a sentence or two."""
        return self.item.summarize(self.frame)

    @property
    def provenance(self) -> str:
        """Whether the run is stored, with its seed and size."""
        size = "one sample" if self.reps in (None, 1) else f"{self.reps:,} replications"
        return f"{'Stored run' if self.is_stored else 'Computed now'}: seed {self.seed}, {size}."

    @property
    def notes(self) -> tuple[str, ...]:
        """How the item is computed, and the provenance of this run."""
        return self.item.description, self.provenance

    def summarize(self) -> dict[str, str]:
        return {"Item": self.item.heading, "Result": self.finding}

    def to_dict(self) -> dict[str, Any]:
        return {
            "paper": self.item.paper.authors,
            "title": self.item.title,
            "stored": self.is_stored,
            "seed": self.seed,
            "reps": self.reps,
            "finding": self.finding,
            "rows": self.frame.to_dict("records"),
            "notes": self.notes,
        }


def concatenate_experiments(parts: Sequence[Experiment]) -> Experiment:
    """Return the experiment whose frame stacks those of `parts`, each run with its own seed."""

    def run_parts(options: RunOptions) -> PartialResults:
        completed: list[pd.DataFrame] = []
        for part, seed in zip(parts, spawn_seeds(options.rng, len(parts)), strict=True):
            for frame, progress in part(replace(options, rng=seed)):
                stacked = pd.concat([*completed, frame], ignore_index=True)
                yield stacked, (len(completed) + progress) / len(parts)
            completed.append(frame)

    return run_parts
