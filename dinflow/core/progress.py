"""Where long work tells how it is going: standard error, unless the command line has diverted that to a log."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

# Paths, column names and reasons are the user's text, in which [brackets] and :colons: mean nothing.
progress_console = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def printable(value: object) -> str:
    """Escape control characters, so that a value from a log cannot drive the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in str(value))


@contextmanager
def working(what: str, total: int | None = None) -> Iterator[tuple[Progress, TaskID]]:
    """Show a progress line in a terminal, and remove it when the work is done."""
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(20), TimeElapsedColumn()
    with Progress(
        *columns,
        console=progress_console,
        transient=True,
        disable=not progress_console.is_terminal,
        redirect_stdout=False,
        redirect_stderr=False,
        refresh_per_second=4,
    ) as progress:
        yield progress, progress.add_task(what, total=total)
