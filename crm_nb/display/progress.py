"""Progress for long work. Quick work shows nothing, and nothing is left behind."""

import html
import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any, TypeVar

from crm_nb.display.text import printable

FIRST_AFTER = 1.0  # seconds of work before anything shows
BETWEEN_UPDATES = 0.25

Step = TypeVar("Step")
# Takes the words and the share done, if known. Empty words mean that the work has ended.
Reporter = Callable[[str, float | None], None]

_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each step.

    >>> with progress("Newton steps") as step_done:
    ...     step_done()
    """
    report: Reporter | None = None
    done, due = 0, monotonic() + FIRST_AFTER

    def step_done() -> None:
        nonlocal report, done, due
        done += 1
        if monotonic() >= due:
            report = report or _reporter.get() or _usual_reporter()
            out_of = f" of {total:,}" if total else ""
            report(f"{label}: {done:,}{out_of}", done / total if total else None)
            due = monotonic() + BETWEEN_UPDATES

    try:
        yield step_done
    finally:
        if report:
            report("", None)


def with_progress(steps: Iterable[Step], label: str, total: int | None = None) -> Iterator[Step]:
    """The steps of a loop, with their progress shown.

    >>> sum(with_progress(range(4), "Adding"))
    6
    """
    with progress(label, len(steps) if isinstance(steps, Sized) else total) as step_done:
        for step in steps:
            yield step
            step_done()


@contextmanager
def reporting_to(reporter: Reporter) -> Iterator[None]:
    """Send the progress of whatever runs inside to a widget, in place of the cell's output."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


def _usual_reporter() -> Reporter:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return _notebook_reporter() if hasattr(shell, "kernel") else _terminal_reporter()


def _notebook_reporter() -> Reporter:
    """The output starts and ends with no data, so nbval sees the same however long work took."""
    from IPython.display import display

    handle: Any = display({}, raw=True, display_id=True)

    def report(words: str, share: float | None) -> None:
        value = "" if share is None else f' value="{share:.3f}"'
        bar = f"<progress{value}></progress> {html.escape(words)}"
        handle.update({"text/plain": words, "text/html": bar} if words else {}, raw=True)

    return report


def _terminal_reporter() -> Reporter:
    """One line that rewrites itself. A log file gets nothing."""
    longest = 0

    def report(words: str, share: float | None) -> None:
        nonlocal longest
        longest = max(longest, len(words))
        if sys.stderr and sys.stderr.isatty():
            print(f"\r{printable(words):{longest}}\r", end="", file=sys.stderr, flush=True)

    return report
