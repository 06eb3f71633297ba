"""One student's work on a paper, and the file that keeps it. It holds no verdicts."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from crm_nb.errors import CrmError
from crm_nb.worksheets.feedback import Feedback
from crm_nb.worksheets.packing import check_version, pack, reading, typed, unpack
from crm_nb.worksheets.paper import Paper
from crm_nb.worksheets.question import Question

FORMAT, VERSION = "crm_nb work", 1
ENDING = ".work.json"

_IN_NOTEBOOK = re.compile(r'<span data-crm-work="([^"]*)">')


class Entry(NamedTuple):
    """Something typed: when, what, and whether the worked steps had been seen by then."""

    time: str = ""
    answer: str = ""
    after_steps: bool = False


NOTHING_TYPED = Entry()


class Outcome(NamedTuple):
    """How a question went, up to the first right answer."""

    answer: str
    correct: bool
    after_steps: bool
    tries: int
    mistakes: tuple[str, ...]

    @property
    def status(self) -> str:
        if self.correct:
            return "right, after the steps" if self.after_steps else "right"
        return "not yet" if self.tries else "not tried"


@dataclass(frozen=True)
class Record:
    """What a student has done with one question. `draft` is what its answer box holds."""

    tries: tuple[Entry, ...] = ()
    draft: Entry = NOTHING_TYPED
    hints: int = 0
    steps_seen: bool = False

    @property
    def last_try(self) -> str:
        return self.tries[-1].answer if self.tries else ""

    @property
    def in_box(self) -> str:
        """What the answer box holds."""
        return self.draft.answer

    def typing(self, answer: str) -> "Record":
        """The record with a new draft."""
        return replace(self, draft=self._entry(answer))

    def trying(self, answer: str) -> "Record":
        """The record with one more try. The same answer twice running is one try."""
        tries = self.tries if answer == self.last_try else (*self.tries, self._entry(answer))
        return replace(self, tries=tries, draft=self._entry(answer))

    def merged(self, other: "Record") -> "Record":
        """Everything in either record, once."""
        tries = sorted(dict.fromkeys([*self.tries, *other.tries]), key=lambda entry: entry.time)
        draft = max(self.draft, other.draft, key=lambda entry: entry.time)
        hints = max(self.hints, other.hints)
        return Record(tuple(tries), draft, hints, self.steps_seen or other.steps_seen)

    def outcome(self, question: Question, with_draft: bool = False) -> Outcome:
        """Judge the tries afresh, and perhaps the draft too."""
        entries = list(self.tries)
        if with_draft and self.in_box != self.last_try:
            entries.append(self.draft)
        outcome = Outcome("", False, False, 0, ())
        for entry in entries:
            verdict = judge(question, entry.answer)
            if verdict.judged and not outcome.correct:
                mistakes = tuple(dict.fromkeys(filter(None, [*outcome.mistakes, verdict.mistake])))
                tries = outcome.tries + 1
                outcome = Outcome(entry.answer, verdict.correct, entry.after_steps, tries, mistakes)
        return outcome

    def _entry(self, answer: str) -> Entry:
        return Entry(datetime.now(UTC).isoformat(timespec="microseconds"), answer, self.steps_seen)


@dataclass(frozen=True)
class Work:
    """A paper, with a record for each of its questions."""

    paper: Paper
    records: Sequence[Record]

    @classmethod
    def blank(cls, paper: Paper) -> "Work":
        """No work yet."""
        return cls(paper, (Record(),) * len(paper.questions))

    @property
    def is_blank(self) -> bool:
        return all(record == Record() for record in self.records)

    def merged(self, other: "Work", what: str) -> "Work":
        """This work and the other, which comes from `what`. It must be on the same questions."""
        other.paper.check_belongs_to(self.paper.topic, self.paper.student, what)
        records, questions = list(self.records), self.paper.questions
        for place, record in enumerate(other.records):
            if record == Record():
                continue
            theirs = other.paper.questions[place]
            if place >= len(questions) or not questions[place].asks_the_same(theirs):
                raise CrmError(f"{what} has work on another version of question {place + 1}.")
            records[place] = records[place].merged(record)
        return Work(self.paper, tuple(records))

    def to_bytes(self) -> bytes:
        """The work file."""
        return json.dumps(self._data(), indent=1).encode() + b"\n"

    def to_hidden_html(self) -> str:
        """An empty element that carries the work, so that a saved notebook can be handed in."""
        return "" if self.is_blank else f'<span data-crm-work="{pack(self._data())}"></span>'

    def _data(self) -> dict[str, Any]:
        records = [
            {
                "question": number,
                "tries": [entry._asdict() for entry in record.tries],
                "draft": record.draft._asdict(),
                "hints": record.hints,
                "steps_seen": record.steps_seen,
            }
            for number, record in enumerate(self.records, 1)
            if record != Record()
        ]
        return {
            "format": FORMAT,
            "version": VERSION,
            "topic": self.paper.topic,
            "student": self.paper.student,
            "work": records,
            "paper": self.paper.packed,
        }


def judge(question: Question, answer: object) -> Feedback:
    """A verdict; or, for an answer that is blank or cannot be read, advice."""
    if answer is None or answer is ... or (isinstance(answer, str) and not answer.strip()):
        return Feedback(False, "Not answered yet.", judged=False)
    try:
        return question.check(answer)
    except CrmError as error:
        return Feedback(False, str(error), judged=False)


def read_work(content: bytes, what: str) -> Work:
    """The work in a work file."""
    with reading(what):
        return _from_data(json.loads(content))


def find_work(content: bytes, what: str) -> list[Work]:
    """The work in a work file, or on each sheet of a saved notebook."""
    with reading(what):
        data = json.loads(content)
        if "cells" not in data:
            return [_from_data(data)]
        outputs = (output for cell in data["cells"] for output in cell.get("outputs", ()))
        pages = ("".join(output.get("data", {}).get("text/html", "")) for output in outputs)
        packed = dict.fromkeys(_IN_NOTEBOOK.findall("".join(pages)))
        found = [_from_data(unpack(text)) for text in packed]
    if not found:
        raise CrmError(f"{what} is a notebook with no answers saved in it.")
    return found


def _from_data(data: dict[str, Any]) -> Work:
    if data["format"] != FORMAT:
        raise ValueError("another kind of file")
    check_version(data, VERSION)
    paper = Paper.from_packed(data["paper"])
    paper.check_belongs_to(data["topic"], data["student"], "The paper")
    records = dict.fromkeys(range(1, len(paper.questions) + 1), Record())
    for stored in data["work"]:
        number, hints = stored["question"], typed(stored["hints"], int)
        if not 0 <= hints <= len(paper.questions[number - 1].hints):
            raise ValueError("more hints than there are")
        tries, draft = tuple(map(_read_entry, stored["tries"])), _read_entry(stored["draft"])
        record = Record(tries, draft, hints, typed(stored["steps_seen"], bool))
        records[number] = records[number].merged(record)
    return Work(paper, tuple(records.values()))


def _read_entry(data: dict[str, Any]) -> Entry:
    time, answer = typed(data["time"], str), typed(data["answer"], str)
    return Entry(time, answer, typed(data["after_steps"], bool))
