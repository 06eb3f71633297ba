"""A worksheet's boxes and buttons. All the judging and saving is the attempt's own."""

from functools import partial

from crm_nb.display.text import html_text
from crm_nb.widgets.actions import Button, Download, Upload
from crm_nb.widgets.controls import Control, Text
from crm_nb.widgets.form import Form
from crm_nb.widgets.options import Radio
from crm_nb.widgets.page import Alert, Content, Group, Row, Status
from crm_nb.worksheets import pages
from crm_nb.worksheets.attempt import NO_MORE_HINTS, Attempt
from crm_nb.worksheets.feedback import Feedback, Note, html_lines
from crm_nb.worksheets.judging import Choice
from crm_nb.worksheets.names import file_stem
from crm_nb.worksheets.packing import MOST_BYTES
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.work import ENDING, Outcome, Record, judge

ACCEPTED = ".json,.ipynb"
WHEN_TO_DOWNLOAD = (
    "Binder and Colab forget their files when you leave. There, download your work before each "
    "break, and load it when you come back. The downloaded file is also the one to hand in."
)


class WorksheetForm(Form):
    """A card for each question. Controls are named "answer 1", "check 1", "hint 1", "steps 1".

    >>> import crm_nb as crm
    >>> form = crm.worksheet("gates").widget
    >>> form.enter({"answer 7": "45%"})
    >>> form.press("check 7")
    >>> "1 of 10 right" in form.html
    True
    """

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self._advice: dict[int, Feedback] = {}  # on answers that could not be judged
        self._loaded = ""
        super().__init__()
        attempt.listeners.append(self._follow)

    def parts(self) -> list[Content]:
        work = self.attempt.work
        rows = zip(work.paper.questions, work.records, self.attempt.outcomes(), strict=True)
        cards = [self._card(number, *row) for number, row in enumerate(rows, 1)]
        heading = f"{pages.heading_html(work.paper)}<p>{pages.TYPING}</p>"
        score = f"<b>{self.attempt.score()}</b>"
        return [heading, self._keeping(), *cards, Status("score", score)]

    def changed(self, names: list[str]) -> None:
        self._advice = {n: said for n, said in self._advice.items() if f"answer {n}" not in names}
        self.attempt.draft({_question_number(name): self.values[name] or "" for name in names})

    def snapshot(self) -> tuple[str, str]:
        return pages.attempt_html(self.attempt), pages.attempt_text(self.attempt)

    def printed(self) -> str:
        return pages.attempt_latex(self.attempt)

    def _follow(self) -> None:
        """Show answers that came from a cell or a file."""
        for number, record in enumerate(self.attempt.work.records, 1):
            name, value = f"answer {number}", _value(self.attempt.questions[number - 1], record)
            if (value or "") != (self.values.get(name) or "").strip():
                self.put({name: value})
        self.refresh()

    def _keeping(self) -> Group:
        file = self.attempt.file
        where = f"Every answer is saved at once, in {file.name}. " if file else ""
        unsaved = "" if file else "This sheet forgets its answers when its cell is run again. "
        return Group(
            html_text(where + unsaved + WHEN_TO_DOWNLOAD),
            Row(
                Download("download", "Download my work", self._download),
                Upload("load", "Load my work", self._load, accept=ACCEPTED, most_bytes=MOST_BYTES),
            ),
            Status("loaded", html_text(self._loaded)),
            None if _question_number(self.error_source) else Alert(),
            label="Keeping your work",
        )

    def _card(self, number: int, question: Question, record: Record, outcome: Outcome) -> Group:
        hint = Button(f"hint {number}", "Hint", partial(self.attempt.hint, number))
        buttons = Row(
            Button(f"check {number}", "Check", partial(self._check, number), primary=True),
            hint if question.hints else None,
            Button(f"steps {number}", "Worked steps", partial(self.attempt.steps, number)),
        )
        entry = _entry(number, question, record)
        verdict = self._advice.get(number)
        # A verdict left under a changed answer would seem to be about the new one.
        if record.tries and record.in_box == record.last_try and verdict is None:
            verdict = judge(question, record.last_try)
        help_lines = question.first_hints(record.hints)
        if record.steps_seen:
            help_lines += question.solution()
        elif help_lines and record.hints == len(question.hints):
            help_lines.append(NO_MORE_HINTS)
        return Group(
            pages.prompt_html(question),
            Group(entry, buttons) if question.options else Row(entry, buttons),
            Status(f"feedback {number}", "" if verdict is None else verdict.to_html()),
            Status(f"help {number}", Note(help_lines).to_html()),
            Alert() if _question_number(self.error_source) == number else None,
            label=f"Question {number}: {outcome.status}" if outcome.tries else f"Question {number}",
        )

    def _check(self, number: int) -> None:
        self._advice.pop(number, None)
        feedback = self.attempt.check(number, self.values[f"answer {number}"])
        if not feedback.judged:
            self._advice[number] = feedback

    def _download(self) -> tuple[str, bytes]:
        paper, file = self.attempt.work.paper, self.attempt.file
        stem = f"{paper.topic}-{file_stem(paper.student)}" if paper.student else paper.topic
        return file.name if file else stem + ENDING, self.attempt.work.to_bytes()

    def _load(self, name: str, content: bytes) -> None:
        self._loaded = ""
        self.attempt.load(name, content)
        self._loaded = f"The work in {name} is added to this sheet."


def _entry(number: int, question: Question, record: Record) -> Control:
    name, value, submit = f"answer {number}", _value(question, record), f"check {number}"
    if isinstance(question.scheme, Choice):
        markup = list(map(html_lines, question.option_labels()))
        label = f"Answer {number} (choose one)"
        return Radio(name, label, question.options, value=value, markup=markup, submit=submit)
    label = f"Answer {number} ({question.scheme.wanted})"
    return Text(name, label, value=value, submit=submit)


def _value(question: Question, record: Record) -> str | None:
    if not isinstance(question.scheme, Choice):
        return record.in_box
    return question.scheme.chosen(record.in_box) if judge(question, record.in_box).judged else None


def _question_number(control: str) -> int:
    """The question that a control belongs to, or 0."""
    number = control.rpartition(" ")[2]
    return int(number) if number.isdigit() else 0
