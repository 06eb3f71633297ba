"""Sheets and keys as HTML for printing, on A4 or Letter paper, one-sided or two-sided."""

import html
from collections.abc import Iterable
from importlib.resources import files

from crm_nb.display.text import html_text
from crm_nb.worksheets.feedback import Note
from crm_nb.worksheets.judging import Choice, Numerical
from crm_nb.worksheets.pages import heading_html, options_html, prompt_html
from crm_nb.worksheets.paper import Paper
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.rounding import FLOAT_NOISE, written

# A page's box fits both papers: A4 is the narrower, and Letter the shorter.
_STYLE = """
@page { margin: 16mm }
body { font: 11pt/1.4 sans-serif; width: 174mm; margin: 0 auto; overflow-wrap: anywhere }
section + section { break-before: right }
article { display: flow-root; break-inside: avoid; padding-bottom: 0.5em }
header { display: flex; justify-content: space-between; gap: 2em; font-size: 9pt;
  border-bottom: 1px solid #888; padding-bottom: 2px; margin-bottom: 6px }
.page { display: flex; flex-direction: column; height: 244mm; break-inside: avoid }
.page + .page { break-before: page }
.page > main { flex: 1; min-height: 0 }
.number { flex: none }
.room { padding-top: 5em }
img { zoom: 0.85 }
@media screen { .page { margin: 16mm 0 } }
"""
_ROUNDING = "Keep at least two decimals in your working. Each answer line says how many to give."


def sheets_html(title: str, papers: Iterable[Paper]) -> str:
    """Each student's questions, with room to work."""
    return _document(title, (_section(paper, is_key=False) for paper in papers))


def keys_html(title: str, papers: Iterable[Paper], head: str = "") -> str:
    """Each student's questions, with worked steps and answers. `head` is more HTML for the head."""
    return _document(title, (_section(paper, is_key=True) for paper in papers), head)


def _document(title: str, sections: Iterable[str], head: str = "") -> str:
    script = (files("crm_nb.worksheets") / "paginate.js").read_text("utf-8")
    lines = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        f"<title>{html.escape(title)}</title><style>{_STYLE}</style>{head}</head><body>",
        *sections,
        f"<script>\n{script}</script></body></html>\n",
    ]
    return "\n".join(lines)


def _section(paper: Paper, is_key: bool) -> str:
    name = html_text(paper.title)
    if is_key:
        name, opening = f"<b>Answer key</b> · {name}", f"<b>ANSWER KEY</b>{heading_html(paper)}"
    else:
        opening = f"{heading_html(paper)}<p>{_ROUNDING}</p>"
    ending = _solution if is_key else _room_to_answer
    blocks = [
        prompt_html(question, number) + ending(question)
        for number, question in enumerate(paper.questions, 1)
    ]
    articles = "\n".join(f"<article>{block}</article>" for block in [opening, *blocks])
    header = f'<header><span>{name}</span><span class="number"></span></header>'
    return f"<section>{header}\n{articles}</section>"


def _room_to_answer(question: Question) -> str:
    if isinstance(question.scheme, Choice):
        return options_html(question)
    return f'<div class="room">Answer ({question.scheme.wanted}): {"_" * 36}</div>'


def _solution(question: Question) -> str:
    lines = question.solution()
    if isinstance(question.scheme, Numerical) and (accepted := _accepted(question.scheme)):
        lines.insert(len(question.steps) + 1, accepted)
    return Note(lines).to_html()


def _accepted(scheme: Numerical) -> str:
    """What honest rounding gives, for marking on paper; nothing if that is just the answer."""
    ranges = []
    for span in scheme.right:
        ends = span.low - FLOAT_NOISE, span.high + FLOAT_NOISE  # ties may go either way
        ranges.append(" to ".join(dict.fromkeys(written(round(e, scheme.decimals)) for e in ends)))
    if ", ".join(ranges) == scheme.key:
        return ""
    return f"To {scheme.decimals} decimals, accept {'; '.join(ranges)}."
