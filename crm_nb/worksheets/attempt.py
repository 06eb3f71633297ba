"""A student at work on a paper: answers, help and progress, each saved as it happens."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count
from numbers import Integral
from pathlib import Path

import pandas as pd

from crm_nb.display.files import write_file
from crm_nb.display.table import Table
from crm_nb.errors import CrmError, Remedy, show, unknown
from crm_nb.worksheets.answers import MAX_CHARACTERS, as_typed
from crm_nb.worksheets.feedback import Feedback, Note
from crm_nb.worksheets.packing import read_stored
from crm_nb.worksheets.paper import Paper
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.work import Outcome, Record, Work, find_work, judge, read_work

NO_MORE_HINTS = "There are no more hints. You can ask for the worked steps."


class Progress(Table):
    """A table that a notebook keeps up to date, so that no stale score stands beside the sheet."""

    def __init__(self, attempt: "Attempt", frame: pd.DataFrame) -> None:
        super().__init__(frame, title=attempt.score(), shown=_for_display(frame))
        self._attempt = attempt

    def _ipython_display_(self) -> None:
        from IPython.display import display

        def now() -> Table:
            current = self._attempt.progress()
            return Table(current.frame, title=current.title, shown=_for_display(current.frame))

        output = display(now(), display_id=True)
        self._attempt.listeners.append(lambda: output.update(now()))


class Attempt:
    """Questions are numbered from 1. `file`, if given, is loaded now and written at each change.

    `listeners` are called after each change. Unless the paper is `fixed`, as a handout's is, the
    file's built-in questions take the place of any that a later release words differently.
    """

    def __init__(self, paper: Paper, file: Path | None = None, fixed: bool = False) -> None:
        self.work, self.file, self._fixed = Work.blank(paper), file, fixed
        self.listeners: list[Callable[[], None]] = []
        self._last_seen = b""
        self._take_in_file()

    @property
    def title(self) -> str:
        return self.work.paper.title

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(self.work.paper.questions)

    def check(self, number: int, answer: object) -> Feedback:
        """Feedback on an answer: a number, a list, typed text or the letter of an option.

        An answer that cannot be read gets advice on typing it, and does not count as a try.

        >>> import crm_nb as crm
        >>> crm.worksheet("gates").check(1, "20% 3/8 0,6")
        [x] That is the complement: stopping and continuing have changed places.
        """
        question, record = self._find(number)
        feedback = judge(question, answer)
        if feedback.judged:
            self._keep({number: record.trying(as_typed(answer))})
        return feedback

    def draft(self, texts: Mapping[int, str]) -> None:
        """Keep what is in the answer boxes with these numbers, without judging it."""
        kept = {number: text.strip()[: MAX_CHARACTERS + 1] for number, text in texts.items()}
        self._keep({number: self._find(number)[1].typing(text) for number, text in kept.items()})

    def hint(self, number: int) -> Note:
        """A question's hints so far, with one more on each call.

        >>> import crm_nb as crm
        >>> crm.worksheet("effects").hint(2)
        Hint 1: The slope is added to the log odds. What does that do to the odds?
        """
        question, record = self._find(number)
        if record.hints >= len(question.hints):
            return Note([*question.first_hints(record.hints), NO_MORE_HINTS])
        self._keep({number: replace(record, hints=record.hints + 1)})
        return Note(question.first_hints(record.hints + 1))

    def steps(self, number: int) -> Note:
        """The worked steps and the answer. The progress table notes that they were seen.

        >>> import crm_nb as crm
        >>> crm.worksheet("gates").steps(6).lines[-1]
        'Answer: 120, 75, 37'
        """
        question, record = self._find(number)
        self._keep({number: replace(record, steps_seen=True)})
        return Note(question.solution())

    def outcomes(self) -> list[Outcome]:
        """How each question has gone."""
        return list(map(Record.outcome, self.work.records, self.questions))

    def score(self) -> str:
        """How many are right, in words."""
        outcomes = self.outcomes()
        return f"{sum(outcome.correct for outcome in outcomes)} of {len(outcomes)} right"

    def progress(self) -> Table:
        """Each question's status, with the tries, hints and steps used.

        >>> import crm_nb as crm
        >>> crm.worksheet("gates").progress().title
        '0 of 10 right'
        """
        rows = [
            (number, outcome.status, outcome.tries, record.hints, record.steps_seen)
            for number, outcome, record in zip(count(1), self.outcomes(), self.work.records)
        ]
        frame = pd.DataFrame(rows, columns=["question", "status", "tries", "hints", "steps_seen"])
        return Progress(self, frame)

    def load(self, name: str, content: bytes) -> None:
        """Add the work in a downloaded file or a saved notebook to what is here."""
        found = find_work(content, show(name))
        on_topic = [work for work in found if work.paper.topic == self.work.paper.topic]
        work = self.work
        for other in on_topic or found:
            work = self._with(work, other, show(name))
        self._change(work)

    def _find(self, number: int) -> tuple[Question, Record]:
        numbers = range(1, len(self.questions) + 1)
        if not isinstance(number, Integral) or number not in numbers:
            raise unknown("question", number, numbers)
        return self.questions[number - 1], self.work.records[number - 1]

    def _with(self, work: Work, other: Work, what: str) -> Work:
        if work.is_blank and not self._fixed:
            work = Work.blank(work.paper.as_once_set(other.paper))
        return work.merged(other, what)

    def _keep(self, changed: Mapping[int, Record]) -> None:
        records = (changed.get(number, old) for number, old in enumerate(self.work.records, 1))
        self._change(replace(self.work, records=tuple(records)))

    def _change(self, work: Work) -> None:
        """The work stays in memory, and on show, even if it cannot be saved."""
        self.work = work
        try:
            self._take_in_file()  # another tab or kernel may have added to it
            if self.file is not None:
                content = self.work.to_bytes()
                write_file(self.file, content, overwrite=True)
                self._last_seen = content
        finally:
            for listener in self.listeners:
                listener()

    def _take_in_file(self) -> None:
        if self.file is None or not os.path.exists(self.file):
            return
        what = show(str(self.file))
        try:
            content = read_stored(self.file, what)
            if not content or content != self._last_seen:
                self.work = self._with(self.work, read_work(content, what), what)
                self._last_seen = content
        except CrmError as error:
            spare = _unused_name(self.file)
            raise CrmError(
                f"{error} The file was left as it is. Move it away, or choose another name, such "
                f"as save={str(spare)!r}.",
                remedies=[Remedy(f"Save to {spare.name}", {"save": spare})],
            ) from error


def _for_display(progress: pd.DataFrame) -> pd.DataFrame:
    shown = progress.assign(steps_seen=progress["steps_seen"].map({True: "yes", False: "no"}))
    return shown.set_axis(["Question", "Status", "Tries", "Hints", "Steps seen"], axis="columns")


def _unused_name(file: Path) -> Path:
    stem, dot, endings = file.name.partition(".")
    names = (file.with_name(f"{stem}-{copy}{dot}{endings}") for copy in count(2))
    return next(name for name in names if not os.path.lexists(name))
