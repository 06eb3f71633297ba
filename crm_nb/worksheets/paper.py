"""A paper: the questions that one student is set. It can be packed whole, to outlast releases."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from crm_nb.display.table import Grid
from crm_nb.errors import CrmError, show, unknown
from crm_nb.worksheets import diagram_questions, effect_questions, first_release, gate_questions
from crm_nb.worksheets.answers import read_numbers
from crm_nb.worksheets.figures import Figure, Picture
from crm_nb.worksheets.judging import Choice, Numerical, WrongNumbers
from crm_nb.worksheets.mistakes import Mistake
from crm_nb.worksheets.names import student_key
from crm_nb.worksheets.packing import check_version, pack, reading, typed, unpack
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.rounding import Span
from crm_nb.worksheets.variants import Recipe, Vet, draw, recipe_list

TOPICS = {"gates": gate_questions, "effects": effect_questions, "diagrams": diagram_questions}
HANDOUT_VERSION = 2
FIGURE_FIELDS = {
    "picture": ("document", "description", "width", "height"),
    "table": ("title", "headers", "rows", "notes", "sections", "spanners"),
}


@dataclass(frozen=True)
class Paper:
    """The first `built_in` questions are the topic's, and the rest a teacher's own.

    >>> paper = Paper.unpack(set_paper("gates", "Ada").packed)
    >>> paper.title, len(paper.questions)
    ('Gates and levels: Ada', 10)
    """

    topic: str
    student: str | None
    heading: str
    intro: str
    questions: Sequence[Question]
    built_in: int

    @property
    def title(self) -> str:
        """The heading, and whose paper it is."""
        return f"{self.heading}: {self.student}" if self.student else self.heading

    @property
    def key(self) -> str | None:
        """What identifies the student, if the paper has one."""
        return None if self.student is None else student_key(self.student)

    @property
    def built_in_questions(self) -> tuple[Question, ...]:
        return tuple(self.questions[: self.built_in])

    @property
    def own_questions(self) -> tuple[Question, ...]:
        return tuple(self.questions[self.built_in :])

    def check_belongs_to(self, topic: str, student: str | None, what: str) -> None:
        """Refuse if this paper, found in `what`, is on another topic or is another student's."""
        if self.topic != topic:
            raise CrmError(f"{what} is for the worksheet {show(self.topic)}, not {show(topic)}.")
        if self.key != (None if student is None else student_key(student)):
            raise CrmError(f"{what} belongs to {_owner(self.student)}, not to {_owner(student)}.")

    def as_once_set(self, earlier: "Paper") -> "Paper":
        """This paper, with the earlier copy's built-in questions wherever they read differently."""
        fresh = dict(enumerate(self.built_in_questions))
        kept = [
            fresh[place] if place in fresh and fresh[place].asks_the_same(question) else question
            for place, question in enumerate(earlier.built_in_questions)
        ]
        return replace(self, questions=(*kept, *self.own_questions), built_in=len(kept))

    @cached_property
    def packed(self) -> str:
        """The paper as text that does not show its answers."""
        questions = [_question_data(question) for question in self.questions]
        about = {field.name: getattr(self, field.name) for field in fields(self)}
        return pack({"version": HANDOUT_VERSION, **about, "questions": questions})

    @classmethod
    def unpack(cls, packed: str, what: str = "This handout") -> "Paper":
        """The paper in packed text, or a refusal that calls it `what`. Nothing is run as code."""
        with reading(what):
            return cls.from_packed(packed)

    @classmethod
    def from_packed(cls, packed: str) -> "Paper":
        """As `unpack`, for use within `reading`."""
        data = unpack(packed)
        check_version(data, HANDOUT_VERSION)
        topic, heading, intro = _strings([data["topic"], data["heading"], data["intro"]])
        student, built_in = data["student"], typed(data["built_in"], int)
        questions = tuple(map(_read_question, data["questions"]))
        if (student is not None and not student.strip()) or not 0 < built_in <= len(questions):
            raise ValueError("no name or no questions")
        return cls(topic, student, heading, intro, questions, built_in)


def set_paper(topic: str, student: str | None, extra: Iterable[Recipe] = ()) -> Paper:
    """A topic's questions and then the teacher's, with the numbers that a name gives."""
    bank, key = find_topic(topic), None if student is None else student_key(student)
    questions = tuple(
        draw(recipe, key and f"{topic}/{number}/{key}", _as_first_released(topic, number))
        for number, recipe in enumerate([*bank.RECIPES, *recipe_list(extra)], 1)
    )
    return Paper(topic, student, bank.TITLE, bank.INTRO, questions, len(bank.RECIPES))


def find_topic(topic: object) -> Any:
    """The module with a topic's TITLE, INTRO and RECIPES."""
    if not isinstance(topic, str) or topic not in TOPICS:
        raise unknown("worksheet", topic, TOPICS)
    return TOPICS[topic]


def _as_first_released(topic: str, number: int) -> Vet | None:
    rule = first_release.RULES.get((topic, number))
    return None if rule is None else lambda _, picks: rule(*picks)


def _owner(student: str | None) -> str:
    return "the standard sheet, which has no name" if student is None else show(student)


def _question_data(question: Question) -> dict[str, Any]:
    data = {name: getattr(question, name) for name in ("prompt", "hints", "steps", "takeaway")}
    data["choice" if isinstance(question.scheme, Choice) else "numerical"] = vars(question.scheme)
    if question.figure:
        kind = "picture" if isinstance(question.figure, Picture) else "table"
        data[kind] = {name: getattr(question.figure, name) for name in FIGURE_FIELDS[kind]}
    return data


def _read_question(data: dict[str, Any]) -> Question:
    scheme = _read_choice(data["choice"]) if "choice" in data else _read_numbers(data["numerical"])
    texts = {name: data[name] for name in ("hints", "steps", "takeaway")}
    return Question(data["prompt"], scheme, figure=_read_figure(data), **texts)


def _read_choice(data: dict[str, Any]) -> Choice:
    options = _strings(data["options"])
    wrong = {option: Mistake(*_strings(mistake)) for option, mistake in data["wrong"].items()}
    if len(set(options) - set(wrong)) != 1:
        raise ValueError("a choice has one right option")
    return Choice(options, wrong)


def _read_numbers(data: dict[str, Any]) -> Numerical:
    def spans(stored: list[list[float]]) -> list[Span]:
        if not stored or len(stored) != len(data["right"]):
            raise ValueError("results differ in length")
        return [Span(*read_numbers(span)) for span in stored]

    wrong = [WrongNumbers(spans(result), Mistake(*_strings(why))) for result, why in data["wrong"]]
    return Numerical(spans(data["right"]), wrong)


def _read_figure(data: dict[str, Any]) -> Figure | None:
    if "picture" in data:
        picture = data["picture"]
        document, description = _strings([picture["document"], picture["description"]])
        return Picture(document, description, int(picture["width"]), int(picture["height"]))
    if "table" not in data:
        return None
    table = data["table"]
    lists = {name: _strings(table[name]) for name in ("headers", "notes", "sections", "spanners")}
    grid = Grid(typed(table["title"], str), rows=list(map(_strings, table["rows"])), **lists)
    sizes = {len(grid.spanners or grid.headers), len(grid.headers), *map(len, grid.rows)}
    if len(sizes) > 1 or len(grid.sections or grid.rows) != len(grid.rows):
        raise ValueError("a ragged table")
    return grid


def _strings(values: object) -> tuple[str, ...]:
    return tuple(typed(value, str) for value in typed(values, list))
