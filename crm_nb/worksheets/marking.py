"""Marking a class: a grade book, and what the class misunderstood."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pandas as pd

from crm_nb.display.diagram import Diagram
from crm_nb.display.files import FilePath
from crm_nb.display.table import Table
from crm_nb.errors import CrmError, listing, show
from crm_nb.worksheets.hand_ins import HandIn, Pile, Problem
from crm_nb.worksheets.handouts import ClassFolder, folder_path
from crm_nb.worksheets.mistake_chart import UNNAMED, mistake_chart
from crm_nb.worksheets.names import class_list, sort_key, student_key
from crm_nb.worksheets.paper import TOPICS, Paper, find_topic
from crm_nb.worksheets.work import Outcome

COLUMNS = {
    "student": str,
    "question": int,
    "answer": str,
    "correct": bool,
    "tries": int,
    "hints": int,
    "steps_seen": bool,
    "mistake": str,
}
SIGNS = {"right": "✓", "right, after the steps": "(✓)", "not yet": "✗", "not tried": "–"}
LEGEND = "✓ right; (✓) right after seeing the worked steps; ✗ not right; – not tried."


def mark(
    folder: FilePath,
    *,
    students: Iterable[str] | None = None,
    handouts: FilePath | None = None,
    topic: str | None = None,
) -> "Marks":
    """Judge afresh every answer in a folder, or a zip archive, of work files or saved notebooks.

    `handouts` is the folder that `write_worksheets` wrote: it gives the class list, and your own
    copy of the questions. `students` is a class list alone. With either, missing hand-ins are
    listed. `topic` chooses among worksheets; the default is the one with the most hand-ins.

    >>> import crm_nb as crm, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     feedback = crm.worksheet("gates", "Ada", save=f"{folder}/ada.json").check(6, "1 2 3")
    ...     marks = mark(folder, students=["Ada", "Ben"])
    >>> marks.to_frame().at[5, "answer"], marks.missing
    ('1 2 3', ['Ben'])
    """
    if topic is not None:
        find_topic(topic)
    roll = {} if students is None else class_list(students)
    pile = Pile()
    pile.read(folder_path(folder, "folder"))
    topic = topic or pile.commonest_topic()
    handed_out = [] if handouts is None else _handed_out(handouts, topic)
    roll = roll or {student_key(paper.student): str(paper.student) for paper in handed_out}
    hand_ins = pile.by_student(topic or "", {paper.key: paper for paper in handed_out})
    for hand_in in hand_ins:
        if roll and hand_in.work.paper.key not in roll:
            pile.note("not in class", hand_in, "It is marked, but the name is not on your list.")
    present = {hand_in.work.paper.key for hand_in in hand_ins}
    absent = [name for key, name in roll.items() if key not in present]
    missing = [Problem("missing", name, "", "No readable work.") for name in absent]
    hand_ins.sort(key=lambda hand_in: sort_key(hand_in.student))
    return Marks(hand_ins, [*pile.problems, *missing])


class Marks(Table):
    """A class's marks. `to_frame()` and a saved CSV have a row for each student and question.

    It displays three things, which are also attributes: `grades`, a table with a row for each
    student; `chart`, the class's mistakes by question; and `problems`, a table of hand-ins that
    were unreadable, repeated or missing. `missing` lists the names of the last.
    """

    def __init__(self, hand_ins: Sequence[HandIn], problems: Sequence[Problem]) -> None:
        outcomes = [_outcomes(hand_in) for hand_in in hand_ins]
        heading = f": {hand_ins[0].work.paper.heading}" if hand_ins else ""
        title = f"Marks for {len(hand_ins):,} student{'s' * (len(hand_ins) != 1)}{heading}"
        grades, shown = _grade_book(hand_ins, outcomes)
        super().__init__(_answers(hand_ins, outcomes), title=title, shown=shown, notes=[LEGEND])
        self.grades = Table(grades, title=title, shown=shown, notes=[LEGEND])
        self.chart = _chart(outcomes)
        self.missing = [problem.student for problem in problems if problem.kind == "missing"]
        listed = pd.DataFrame(problems, columns=["problem", "student", "file", "detail"])
        self.problems = Table(listed, title="Hand-ins to look at")

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self._displays()))

    def _repr_html_(self) -> str:
        return "".join(f"<div>{display.to_html()}</div>" for display in self._displays())

    def _repr_latex_(self) -> str:
        return "\n\n".join(display.to_latex() for display in self._displays())

    def _displays(self) -> list[Table | Diagram]:
        displays: list[Table | Diagram] = [self.problems] if len(self.problems.frame) else []
        return [*displays, self.chart, self.grades] if len(self.frame) else [*displays, self.grades]


def _handed_out(handouts: FilePath, topic: str | None) -> list[Paper]:
    root, topics = folder_path(handouts, "handouts"), list(TOPICS) if topic is None else [topic]
    for each in topics:
        if each in TOPICS and (papers := ClassFolder(root, each).papers()):
            return list(papers.values())
    raise CrmError(
        f"{show(str(root))} has no handouts for {listing(topics)}. Name the folder that "
        "write_worksheets wrote, or choose another topic."
    )


def _outcomes(hand_in: HandIn) -> list[Outcome]:
    pairs = zip(hand_in.work.records, hand_in.work.paper.questions, strict=True)
    return [record.outcome(question, with_draft=True) for record, question in pairs]


def _answers(hand_ins: Sequence[HandIn], outcomes: Sequence[list[Outcome]]) -> pd.DataFrame:
    rows = []
    for hand_in, results in zip(hand_ins, outcomes, strict=True):
        for number, result in enumerate(results, 1):
            record = hand_in.work.records[number - 1]
            rows.append(
                (
                    *(hand_in.student, number, result.answer or record.in_box, result.correct),
                    *(result.tries, record.hints, record.steps_seen, "; ".join(result.mistakes)),
                )
            )
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def _grade_book(
    hand_ins: Sequence[HandIn], outcomes: Sequence[list[Outcome]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The totals for each student; and for display, those beside a sign for each question."""
    rows = [
        (
            hand_in.student,
            sum(result.correct for result in results),
            len(results),
            sum(result.correct and result.after_steps for result in results),
            sum(result.tries for result in results),
            sum(record.hints for record in hand_in.work.records),
        )
        for hand_in, results in zip(hand_ins, outcomes, strict=True)
    ]
    columns = ["student", "right", "out_of", "after_steps", "tries", "hints"]
    totals = pd.DataFrame(rows, columns=columns)
    signs = pd.DataFrame([[SIGNS[result.status] for result in results] for results in outcomes])
    signs.columns = [str(position + 1) for position in signs.columns]
    named = totals.rename(columns=str.capitalize)
    shown = pd.concat([named["Student"], signs, named[["Right", "Tries", "Hints"]]], axis="columns")
    return totals, shown


def _chart(outcomes: Sequence[list[Outcome]]) -> Diagram:
    right = [0] * max(map(len, outcomes), default=0)
    made: Counter[tuple[str, int]] = Counter()
    for results in outcomes:
        for number, result in enumerate(results, 1):
            right[number - 1] += result.correct
            unexplained = [UNNAMED] if result.tries > result.correct else []
            made.update((name, number) for name in result.mistakes or unexplained)
    return mistake_chart(right, made, len(outcomes))
