import io
import sys

import pytest

from crm_nb.display import progress


@pytest.fixture
def slow(monkeypatch):
    monkeypatch.setattr(progress, "FIRST_AFTER", 0)
    monkeypatch.setattr(progress, "BETWEEN_UPDATES", 0)


def reports_of(work):
    reports = []
    with progress.reporting_to(lambda *report: reports.append(report)):
        work()
    return reports


def test_quick_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(progress, "monotonic", lambda: 0)
    assert reports_of(lambda: list(progress.with_progress(range(9), "Work"))) == []


def test_slow_work_counts_its_steps_and_then_clears(slow):
    assert reports_of(lambda: list(progress.with_progress("ab", "Work"))) == [
        ("Work: 1 of 2", 0.5),
        ("Work: 2 of 2", 1),
        ("", None),
    ]


def test_interrupted_work_of_unknown_length_clears(slow):
    def work():
        with pytest.raises(KeyboardInterrupt), progress.progress("Work") as step_done:
            step_done()
            raise KeyboardInterrupt

    assert reports_of(work) == [("Work: 1", None), ("", None)]


@pytest.mark.parametrize("terminal", [True, False])
def test_only_a_terminal_gets_a_line(slow, monkeypatch, terminal):
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    stream.isatty = lambda: terminal
    list(progress.with_progress("a", "Work"))
    assert stream.getvalue() == (f"\rWork: 1 of 1\r\r{' ' * 12}\r" if terminal else "")
