"""What the commands print: tables, notes, JSON and progress."""

import json
import math
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click
lazy from tqdm import tqdm

_PROGRESS_DELAY_SECONDS = 0.5
_TIMER_INTERVAL_SECONDS = 0.25
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_NUMERIC_CELL = re.compile(r"[-+−<\d].*|")


def sanitize_terminal_text(text: str) -> str:
    r"""Replace the line breaks and control characters in text from a file.

    >>> sanitize_terminal_text("mass\n(g)")
    'mass (g)'
    """
    return _CONTROL_CHARACTERS.sub(" ", text)


def echo_table(rows: Iterable[Sequence[str]], header: Sequence[str] | None = None) -> None:
    """Print aligned columns. Under a header, a numeric column is right-aligned."""
    body = [[sanitize_terminal_text(cell) for cell in row] for row in rows]
    lines = body if header is None else [[sanitize_terminal_text(title) for title in header], *body]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligners = [
        str.rjust if header and all(_NUMERIC_CELL.fullmatch(row[j]) for row in body) else str.ljust
        for j in range(len(widths))
    ]
    if header is not None:
        lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = (
            align(cell, width) for align, cell, width in zip(aligners, line, widths, strict=True)
        )
        click.echo("  ".join(cells).rstrip())


def echo_heading(text: str) -> None:
    click.secho(sanitize_terminal_text(text) + "\n", bold=True)


def echo_list(title: str, items: Sequence[str]) -> None:
    if items:
        click.echo(f"\n{title}:")
        for item in items:
            click.echo(f"- {sanitize_terminal_text(item)}")


def echo_json(result: object) -> None:
    """Print strict JSON: NaN and infinity become null."""
    click.echo(json.dumps(_to_json_value(result), indent=2, allow_nan=False))


@contextmanager
def show_progress_bar(title: str, unit: str = "step") -> Iterator[Callable[[int, int], None]]:
    """Yield a callback of (completed, total) that draws a progress bar on a terminal."""
    if not _is_terminal():
        yield lambda completed, total: None
        return
    with _create_bar(desc=title, unit=unit) as bar:

        def update(completed: int, total: int) -> None:
            bar.total = total
            bar.update(completed - bar.n)

        yield update


@contextmanager
def show_elapsed_time(title: str) -> Iterator[None]:
    """Like `show_progress_bar` for a single long step: show the elapsed time."""
    is_finished = threading.Event()

    def update_timer() -> None:
        if not _is_terminal():
            return
        with _create_bar(desc=title, bar_format="{desc}: {elapsed}") as counter:
            while not is_finished.wait(_TIMER_INTERVAL_SECONDS):
                counter.update()

    timer_thread = threading.Thread(target=update_timer)
    timer_thread.start()
    try:
        yield
    finally:
        is_finished.set()
        timer_thread.join()


def _is_terminal() -> bool:
    """Without a terminal there is no progress to draw, and importing tqdm would waste 0.1 s."""
    return sys.stderr.isatty()


def _create_bar(**options: Any) -> tqdm:
    tqdm.set_lock(threading.RLock())  # The default lock starts another process.
    return tqdm(delay=_PROGRESS_DELAY_SECONDS, leave=False, **options)


def _to_json_value(value: Any) -> object:
    if hasattr(value, "dtype") and value.dtype.kind == "M":
        value = value.astype("datetime64[s]").astype(str)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, int | float | None) else str(value)
