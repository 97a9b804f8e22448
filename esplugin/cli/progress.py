"""Progress bars on standard error, if it is a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn

from esplugin.cli.output import strip_control_characters
from indexer.domain.progress import ProgressCallback, ProgressReporter


@contextmanager
def show_progress_bars() -> Iterator[ProgressReporter]:
    """Yield a reporter that shows a bar for the current step. The bar is erased on exit."""
    console = Console(stderr=True)
    description_column = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn(), description_column, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:

        def start_step(step: str, total: int | None) -> ProgressCallback:
            for task_id in display.task_ids:
                display.update(task_id, visible=False)
            return partial(display.advance, display.add_task(strip_control_characters(step), total=total))

        yield start_step
