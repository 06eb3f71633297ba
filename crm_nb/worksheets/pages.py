"""A worksheet at rest: as text, and as HTML that a saved notebook shows without a kernel."""

from crm_nb.display.text import html_text, latex_text, paragraph
from crm_nb.worksheets.answers import FORMS
from crm_nb.worksheets.attempt import Attempt
from crm_nb.worksheets.feedback import Feedback, Note, html_lines, latex_lines
from crm_nb.worksheets.judging import Choice
from crm_nb.worksheets.paper import Paper
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.work import Record, judge

TYPING = f"Type numbers as {FORMS}."
NOT_CHECKED = Feedback(False, "Not checked yet.", judged=False)


def attempt_text(attempt: Attempt) -> str:
    """The questions and any answers, as plain text."""
    work = attempt.work
    lines = [paragraph(attempt.title), paragraph(work.paper.intro)]
    for number, question in enumerate(attempt.questions, 1):
        record = work.records[number - 1]
        lines += ["", *map(paragraph, f"{number}. {question.prompt}".splitlines())]
        lines += [question.figure.text()] if question.figure else []
        lines += [paragraph(option, "   ") for option in question.option_labels()]
        lines += [paragraph(line, "   ") for line in _answer_lines(question, record)]
    return "\n".join(lines if work.is_blank else [*lines, "", attempt.score()])


def attempt_html(attempt: Attempt) -> str:
    """The questions and any answers. It also carries the work, for marking."""
    work = attempt.work
    parts = [heading_html(work.paper)]
    for number, question in enumerate(attempt.questions, 1):
        record = work.records[number - 1]
        parts += [prompt_html(question, number), options_html(question)]
        colour = _verdict(question, record).colour
        parts.append(Note(_answer_lines(question, record), colour).to_html())
    if not work.is_blank:
        parts += [f"<p><b>{attempt.score()}</b></p>", work.to_hidden_html()]
    return f'<div style="max-width:56em">{"".join(parts)}</div>'


def attempt_latex(attempt: Attempt) -> str:
    """The questions and any answers, for a notebook's PDF export."""
    work = attempt.work
    parts = [rf"\noindent\textbf{{{latex_text(attempt.title)}}}\par", latex_lines(work.paper.intro)]
    for number, question in enumerate(attempt.questions, 1):
        parts += [r"\medskip", latex_lines(f"{number}. {question.prompt}")]
        parts += [rf"{question.figure.latex()}\par"] if question.figure else []
        answer = _answer_lines(question, work.records[number - 1])
        parts.append(latex_lines(*question.option_labels(), *answer))
    parts += [] if work.is_blank else [r"\medskip", latex_lines(attempt.score())]
    return "\n".join(filter(None, parts))


def heading_html(paper: Paper) -> str:
    """The title and the conventions that the questions use."""
    return f"<h3>{html_text(paper.title)}</h3><p>{html_text(paper.intro)}</p>"


def prompt_html(question: Question, number: int | None = None) -> str:
    """A question's number, its wording with a block for each line, and its figure."""
    first, *rest = [html_text(line) or "<br>" for line in question.prompt.splitlines() or [""]]
    style = "line-height:1.5;white-space:pre-wrap"
    blocks = [f'<div style="{style}">{first}</div>']
    if number is not None:
        blocks = [f'<div style="margin-top:10px;{style}"><b>{number}.</b> {first}</div>']
    blocks += [f'<div style="{style}">{line}</div>' for line in rest]
    if question.figure:
        blocks.append(f"<div>{question.figure.html()}</div>")
    return "".join(blocks)


def options_html(question: Question) -> str:
    """The options of a choice, a line each."""
    options = map(html_lines, question.option_labels())
    return "".join(f'<div style="margin-left:1.5em">{option}</div>' for option in options)


def _answer_shown(question: Question, answer: str) -> str:
    """An answer as typed, or the option that it chooses."""
    if isinstance(question.scheme, Choice) and judge(question, answer).judged:
        return question.scheme.labels[question.scheme.chosen(answer)]
    return answer


def _verdict(question: Question, record: Record) -> Feedback:
    is_checked = record.in_box in ("", record.last_try)
    return judge(question, record.last_try) if is_checked else NOT_CHECKED


def _answer_lines(question: Question, record: Record) -> list[str]:
    answer = record.in_box or record.last_try
    if not answer:
        return []
    verdict = _verdict(question, record).text
    return [
        f"Your answer: {_answer_shown(question, answer)}",
        *verdict.splitlines(),
    ]
