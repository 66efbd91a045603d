"""Progress bars, on standard error and only if that is a terminal."""

import sys
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

messages = Console(stderr=True, markup=False, highlight=False, emoji=False)


def get_results_console() -> Console:
    """Return a console for standard output, or the progress bar's if both share a terminal and would interleave."""
    return (
        messages
        if messages.is_terminal and sys.stdout.isatty()
        else Console(markup=False, highlight=False, emoji=False)
    )


def print_json_line(console: Console, line: str) -> None:
    """Print `line` unwrapped, where `console` is the one from `get_results_console`."""
    if console is messages:
        console.print(line, soft_wrap=True)
    else:
        print(line, flush=True)


def create_progress_bar() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    return Progress(*columns, console=messages, transient=True, disable=not messages.is_terminal, redirect_stdout=False)


def track_progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    with create_progress_bar() as bar:
        yield from bar.track(items, total, description=description)
