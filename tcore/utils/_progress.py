"""Long computations: their progress bars, their checkpoints and their final result."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar

lazy from tqdm.auto import tqdm

# Called at each checkpoint. It may block to pause the computation, or raise to abort it.
checkpoint_handler = ContextVar[Callable[[], None]]("checkpoint_handler", default=lambda: None)


def run_checkpoint() -> None:
    """Let the current thread's `checkpoint_handler` run. Long loops call this in each iteration."""
    checkpoint_handler.get()()


def track_progress[Item](
    items: Iterable[Item],
    get_progress: Callable[[Item], tuple[int, int]],
    *,
    description: str,
    enabled: bool,
) -> Iterator[Item]:
    """Yield `items`, and if `enabled` show the (completed, total) of each in a progress bar."""
    if not enabled:
        yield from items
        return
    with tqdm(desc=description, leave=False) as bar:
        for item in items:
            completed, bar.total = get_progress(item)
            bar.update(completed - bar.n)
            yield item


def get_final_result[Output](results: Iterable[Output]) -> Output:
    """Exhaust an iterator of cumulative results, and return the last."""
    return deque(results, maxlen=1).pop()
