"""A question bank in Moodle XML: a category for each question, holding its versions.

One number is a numerical question, several are a cloze question with a box for each, and a
choice is multiple choice. Moodle gives the feedback of the first answer that matches.
"""

import html
import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from crm_nb.display.files import FilePath, check_unused, file_path, write_file
from crm_nb.errors import CrmError, show
from crm_nb.worksheets.answers import option_letters
from crm_nb.worksheets.feedback import Note, html_lines
from crm_nb.worksheets.figures import Picture
from crm_nb.worksheets.judging import Choice, Numerical, blame
from crm_nb.worksheets.paper import find_topic
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.rounding import Span
from crm_nb.worksheets.variants import Recipe, draw, recipe_list

MOST_VERSIONS = 1000
DRAWS_FOR_EACH_VERSION = 4  # a question with few possible numbers repeats itself
EXTRA_DECIMALS = 4  # beyond the fewest, in the answer that Moodle shows as the right one
SLACK = 1e-9  # Moodle keeps 14 digits, and a rounded answer often lies on a window's very edge
NOISE_DECIMALS = 12
ANYTHING_ELSE = "That is not right. Compare your working with the steps."
PICTURE_FILE = "diagram.svg"

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Braces make a cloze box, and a run of underscores a numerical one.
_MARKUP_IN_TEXT = str.maketrans({"{": "&#123;", "}": "&#125;", "_": "&#95;"})
_MARKUP_IN_CLOZE = str.maketrans({"~": "&#126;", "}": "&#125;"})


class Window(NamedTuple):
    """The numbers within `tolerance` of `centre`, and the feedback that they get."""

    centre: float
    tolerance: float
    feedback: str = ""

    @property
    def span(self) -> Span:
        return Span.of(self.centre, self.tolerance)


def write_quiz(
    topic: str,
    path: FilePath,
    versions: int = 30,
    *,
    extra: Iterable[Recipe] = (),
    overwrite: bool = False,
) -> Path:
    """Write a Moodle XML question bank, with up to `versions` different versions of each question.

    Each has tolerances for rounding, feedback for known mistakes, hints and the worked steps.
    Import it as "Moodle XML format", then add one random question from each category to a quiz.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_quiz("gates", f"{folder}/gates.xml", versions=2).name
    'gates.xml'
    """
    bank, file = find_topic(topic), file_path(path)
    is_whole = isinstance(versions, Integral) and not isinstance(versions, bool)
    if not is_whole or not 1 <= versions <= MOST_VERSIONS:
        raise CrmError(f"versions is a whole number, 1 to {MOST_VERSIONS}; got {show(versions)}.")
    if not overwrite:
        check_unused([file])
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', "<quiz>"]
    for number, recipe in enumerate([*bank.RECIPES, *recipe_list(extra)], 1):
        category = _text(
            "category", f"$course$/top/{bank.TITLE}/Question {number:02}", markup=False
        )
        lines.append(f'<question type="category">{category}</question>')
        for version, question in enumerate(_versions(recipe, f"{topic}/{number}", versions), 1):
            name = f"{bank.TITLE} {number:02}, version {version:0{len(str(versions))}}"
            lines.append(_question_xml(question, name, bank.INTRO))
    return write_file(file, "\n".join([*lines, "</quiz>\n"]), overwrite=overwrite)


def _versions(recipe: Recipe, seed: str, wanted: int) -> list[Question]:
    """Different versions. Moodle shuffles options itself, so their order is no difference."""
    different: dict[str, Question] = {}
    for attempt in range(wanted * DRAWS_FOR_EACH_VERSION if callable(recipe) else 1):
        question = draw(recipe, f"{seed}/quiz {attempt}", _check_windows_apart)
        different.setdefault(question.shuffled("").text, question)
        if len(different) == wanted:
            break
    return list(different.values())


def _check_windows_apart(question: Question, _: Sequence[Any]) -> None:
    """Moodle's tolerance is the same on both sides, and so takes in a little more than ours."""
    if isinstance(question.scheme, Numerical):
        windows = [_right_window(span).span for span in question.scheme.right]
        Numerical(windows, question.scheme.wrong).check_unambiguous()


def _right_window(span: Span) -> Window:
    typed, centre = span.as_typed(), round(span.exact, span.decimals + EXTRA_DECIMALS)
    return Window(centre, max(centre - typed.low, typed.high - centre))


def _windows(question: Question, scheme: Numerical, part: int) -> list[Window]:
    """The right window for one number, and then those of the mistakes that make it wrong."""
    praise = question.check(question.answer).message if len(scheme.right) == 1 else "Correct."
    right = _right_window(scheme.right[part])._replace(feedback=praise)
    spans = [(result[part].as_typed(), mistake) for result, mistake in scheme.wrong]
    spans = [(span, mistake) for span, mistake in spans if not span.overlaps(right.span)]
    wrong = [
        Window(
            round((span.low + span.high) / 2, NOISE_DECIMALS),
            round((span.high - span.low) / 2, NOISE_DECIMALS),
            blame(mistake for other, mistake in spans if other.overlaps(span)).message,
        )
        for span, _ in spans
    ]
    return [right, *dict.fromkeys(wrong)]


def _question_xml(question: Question, name: str, intro: str) -> str:
    scheme, prompt = question.scheme, _prompt_html(question, intro)
    if isinstance(scheme, Choice):
        kind, fields = "multichoice", _choice_fields(question, scheme)
    elif len(scheme.right) == 1:
        kind, fields = "numerical", _numerical_fields(_windows(question, scheme, 0))
        prompt += f"<p>Give {scheme.wanted}, with no % sign or fraction.</p>"
    else:
        kind, fields = "cloze", []
        boxes = (_cloze_box(_windows(question, scheme, p)) for p in range(len(scheme.right)))
        prompt += f"<p>Give {scheme.wanted}, in order, with no % sign or fraction.</p>"
        prompt += f"<p>{' '.join(boxes)}</p>"
    picture = ""
    if isinstance(question.figure, Picture):
        content = question.figure.base64()
        picture = f'<file name="{PICTURE_FILE}" path="/" encoding="base64">{content}</file>'
    lines = [
        f'<question type="{kind}">',
        _text("name", name, markup=False),
        _text("questiontext", prompt, after=picture),
        _text("generalfeedback", Note(question.solution()).to_html()),
        *fields,
        *(_text("hint", html_lines(hint)) for hint in question.hints),
        "</question>",
    ]
    return "\n".join(lines)


def _prompt_html(question: Question, intro: str) -> str:
    words = "".join(f"<p>{html_lines(text)}</p>" for text in (intro, question.prompt))
    if isinstance(question.figure, Picture):
        words += question.figure.html(f"@@PLUGINFILE@@/{PICTURE_FILE}")
    elif question.figure:
        words += question.figure.html()
    return words.translate(_MARKUP_IN_TEXT)


def _choice_fields(question: Question, scheme: Choice) -> list[str]:
    numbering = "ABCD" if option_letters(scheme.options) else "none"
    fields = ["<single>true</single>", "<shuffleanswers>true</shuffleanswers>"]
    fields.append(f"<answernumbering>{numbering}</answernumbering>")
    for option in scheme.options:
        verdict = question.check(option)
        fields.append(_answer(html_lines(option), verdict.correct, verdict.message))
    return fields


def _numerical_fields(windows: Sequence[Window]) -> list[str]:
    answers = [
        _answer(
            _number(centre), place == 0, feedback, f"<tolerance>{_number(room + SLACK)}</tolerance>"
        )
        for place, (centre, room, feedback) in enumerate(windows)
    ]
    return [*answers, _answer("*", False, ANYTHING_ELSE, "<tolerance>0</tolerance>")]


def _cloze_box(windows: Sequence[Window]) -> str:
    """Moodle decodes the entities in a box's feedback once, so its HTML is escaped again."""
    answers = [
        f"{'%0%' if place else '='}{_number(centre)}:{_number(room + SLACK)}#"
        + html.escape(html_lines(feedback)).translate(_MARKUP_IN_CLOZE)
        for place, (centre, room, feedback) in enumerate(windows)
    ]
    return f"{{1:NUMERICAL:{'~'.join(answers)}}}"


def _answer(text: str, is_right: bool, feedback: str, more: str = "") -> str:
    inside = _cdata(text) + _text("feedback", html_lines(feedback)) + more
    return f'<answer fraction="{100 * is_right}" format="html">{inside}</answer>'


def _number(value: float) -> str:
    return f"{round(value, NOISE_DECIMALS):.15g}"


def _text(tag: str, content: str, markup: bool = True, after: str = "") -> str:
    opening = f'{tag} format="html"' if markup else tag
    return f"<{opening}>{_cdata(content)}{after}</{tag}>"


def _cdata(content: str) -> str:
    """Users' text is escaped as HTML before it gets here, so it cannot close the section."""
    return f"<text><![CDATA[{_NOT_IN_XML.sub(' ', content)}]]></text>"
