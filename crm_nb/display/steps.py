"""Typeset calculations. They are plain HTML, so they need neither MathJax nor trust."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crm_nb.display.table import html_note, html_title
from crm_nb.display.text import html_text, latex_text, paragraph

_STACK = "display:inline-block;vertical-align:middle;text-align:center;line-height:1.25"
LONGEST_STACKED = 50  # characters; a fraction with a longer part is printed on lines that can break


@dataclass(frozen=True)
class Math:
    """A piece of a formula, in three notations.

    >>> join(" + ", [over("3", "5"), power("0.5", "2")]).text
    '3/5 + 0.5^2'
    """

    text: str
    html: str
    latex: str


Line = tuple[str, Math]
Section = tuple[str, Sequence[Line]]


def join(separator: str, pieces: Iterable[Math | str]) -> Math:
    """Pieces in a row. Strings are digits and operators, never a user's words."""
    parts = [_math(piece) for piece in pieces]
    between = _math(separator)
    return Math(
        between.text.join(part.text for part in parts),
        between.html.join(part.html for part in parts),
        between.latex.join(part.latex for part in parts),
    )


def over(top: Math | str, bottom: Math | str) -> Math:
    """A fraction."""
    top, bottom = _math(top), _math(bottom)
    texts, pages = [], []
    for part in (top, bottom):
        compound = " " in part.text
        texts.append(f"({part.text})" if compound else part.text)
        pages.append(_unseen("(") + part.html + _unseen(")") if compound else part.html)
    latex = rf"\frac{{{top.latex}}}{{{bottom.latex}}}"
    if max(map(len, texts)) > LONGEST_STACKED:
        breakable = bottom.latex.replace("! ", r"!\,\allowbreak ")
        latex = f"({top.latex}) / ({breakable})"
    html = _stack(pages[0] + _unseen("/"), pages[1], "border-top:1px solid;")
    return Math("/".join(texts), html, latex)


def power(base: str, exponent: str) -> Math:
    """A base with an exponent."""
    low, high = _math(base), _math(exponent)
    return Math(
        f"{low.text}^{high.text}",
        f"{low.html}<sup>{high.html}</sup>",
        f"{low.latex}^{{{high.latex}}}",
    )


def choose(total: str, chosen: str) -> Math:
    """A binomial coefficient."""
    bracket = '<span style="font-size:200%;font-weight:200;vertical-align:middle">{}</span>'.format
    return Math(
        f"C({total}, {chosen})",
        _unseen("C") + bracket("(") + _stack(total + _unseen(", "), chosen) + bracket(")"),
        rf"{{{_math(total).latex} \choose {_math(chosen).latex}}}",
    )


@dataclass(frozen=True, repr=False)
class Steps:
    """A calculation that displays itself: headed sections of labelled formulas.

    >>> Steps("Halving", [("Divide", [("One of two", join(" = ", [over("1", "2"), "0.5"]))])])
    Halving
    Divide
      One of two:  1/2 = 0.5
    """

    title: str
    sections: Sequence[Section]
    notes: Sequence[str] = ()
    side_by_side: bool = False

    def to_html(self) -> str:
        """The calculation as HTML.

        >>> import crm_nb as crm
        >>> "0.75" in crm.Gates.from_counts([1, 3]).steps().to_html()
        True
        """
        placing = "display:inline-block;vertical-align:top;margin-right:2em" * self.side_by_side
        cell = '<td style="text-align:left">'
        blocks = [
            f'<div style="{placing}"><div style="margin-top:8px"><i>{html_text(heading)}</i></div>'
            '<table cellpadding="5" style="table-layout:auto;margin:2px 0">'
            + "".join(
                f"\n<tr>{cell}{html_text(label)}</td>{cell}{formula.html}</td></tr>"
                for label, formula in lines
            )
            + "</table></div>"
            for heading, lines in self.sections
        ]
        parts = [html_title(self.title), *blocks, *map(html_note, self.notes)]
        return f'<div style="line-height:1.35">{"".join(parts)}</div>'

    def to_latex(self) -> str:
        r"""The calculation as LaTeX paragraphs.

        >>> import crm_nb as crm
        >>> r"\frac{3}{4}" in crm.Gates.from_counts([1, 3]).steps().to_latex()
        True
        """
        parts = [rf"\noindent\textbf{{{latex_text(self.title)}}}"]
        for heading, lines in self.sections:
            parts.append(rf"\medskip\noindent\emph{{{latex_text(heading)}}}")
            parts += [
                rf"\smallskip {latex_text(label)}:\quad $\displaystyle {formula.latex}$"
                for label, formula in lines
            ]
        parts += [rf"\noindent {latex_text(note)}" for note in self.notes]
        return "\n\n".join([r"\begingroup\raggedright", *parts, r"\endgroup"])

    def __repr__(self) -> str:
        parts = [paragraph(self.title)]
        for heading, lines in self.sections:
            parts.append(paragraph(heading))
            parts += [paragraph(f"{label}:  {formula.text}", "  ") for label, formula in lines]
        return "\n".join([*parts, *map(paragraph, self.notes)])

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_latex_(self) -> str:
        return self.to_latex()


def _math(piece: Math | str) -> Math:
    if isinstance(piece, Math):
        return piece
    signs: dict[str, str | int | None] = {"×": r"\times", "≈": r"\approx", "−": "-", ",": "{,}"}
    return Math(piece, html_text(piece), piece.translate(str.maketrans(signs)))


def _unseen(sign: str) -> str:
    """A sign that the layout makes needless, for when styles are stripped or the text is copied."""
    return f'<span style="font-size:0">{sign}</span>'


def _stack(top: str, bottom: str, rule: str = "") -> str:
    under = f'<span style="{rule}display:block;padding:0 2px">{bottom}</span>'
    return f'<span style="{_STACK}">{top}{under}</span>'
