"""How a run is getting on: a live line in a terminal or notebook, and a line a minute in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

LOG_EVERY = 60.0  # seconds


@contextmanager
def progress(total: int, remarks: Callable[[], list[str]]) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each reply."""
    console, started, done = Console(stderr=True), monotonic(), 0
    live, logged = console.is_terminal or console.is_jupyter, started

    def line() -> Text:
        rate = done / max(monotonic() - started, 0.001)
        pace = [f"{rate:,.1f} a second", f"{timedelta(seconds=round((total - done) / rate))} left"] if done else []
        return Text(", ".join([f"{done:,} of {total:,} calls", *pace, *remarks()]))

    def advance() -> None:
        nonlocal done, logged
        done += 1
        if not live and monotonic() > logged + LOG_EVERY:
            logged = monotonic()
            console.print(line(), soft_wrap=True)

    if not live:
        yield advance
        return
    with Live(console=console, get_renderable=lambda: Group(line(), ProgressBar(total, done, width=60))):
        yield advance
