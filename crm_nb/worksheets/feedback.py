"""What a student is told: a verdict, hints and worked steps, which display themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

from crm_nb.display.text import html_text, latex_text, printable

GREEN, RED, GREY = "#009e73", "#d55e00", "#888888"


@dataclass(frozen=True, repr=False)
class Feedback:
    """A verdict on an answer: `correct`, a `message` that says why, and any `mistake`'s name.

    An answer that is blank or cannot be read is not `judged`, and shows as neither right nor wrong.

    >>> Feedback(False, "Those who stop.", mistake="complement")
    [x] Those who stop.
    """

    correct: bool
    message: str
    mistake: str = ""
    judged: bool = True

    def __bool__(self) -> bool:
        return self.correct

    def __repr__(self) -> str:
        return printable(self.text)

    @property
    def text(self) -> str:
        """The message, after a tick or a cross."""
        return f"{'✓' if self.correct else '✗'} {self.message}" if self.judged else self.message

    @property
    def colour(self) -> str:
        if not self.judged:
            return GREY
        return GREEN if self.correct else RED

    def to_html(self) -> str:
        """The verdict, beside a bar in its colour."""
        return Note([self.text], self.colour).to_html()

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_latex_(self) -> str:
        return latex_lines(self.text)


@dataclass(frozen=True, repr=False)
class Note:
    """Hints or worked steps, as `lines` that display themselves.

    >>> Note(["Divide 5 by 8."])
    Divide 5 by 8.
    """

    lines: Sequence[str]
    colour: str = GREY

    def __repr__(self) -> str:
        return printable("\n".join(self.lines))

    def to_html(self) -> str:
        """The lines beside a bar, with the answer in bold. No lines give nothing."""
        if not self.lines:
            return ""
        style = f"border-left:4px solid {self.colour};padding:2px 10px;margin:4px 0;line-height:1.5"
        lines = map(html_lines, self.lines)
        marked = (f"<b>{line}</b>" if line.startswith("Answer: ") else line for line in lines)
        return f'<div style="{style}">{"<br>".join(marked)}</div>'

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_latex_(self) -> str:
        return latex_lines(*self.lines)


def html_lines(text: str) -> str:
    """Text as HTML, with its line breaks.

    >>> html_lines("a < b\\nc")
    'a &lt; b<br>c'
    """
    return "<br>".join(map(html_text, text.splitlines()))


def latex_lines(*texts: str) -> str:
    r"""Texts as LaTeX, with a paragraph for each line.

    >>> print(latex_lines("50% of c₁"))
    \noindent 50\% of c\textsubscript{1}\par
    """
    lines = (line for text in texts for line in text.splitlines())
    return "\n".join(rf"\noindent {latex_text(line)}\par" for line in lines)
