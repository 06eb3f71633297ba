"""How each character is written so that any LaTeX engine sets it, with no package."""

import re
import unicodedata
from functools import cache

_ASCII = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"$\sim$",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",  # the default roman font has no straight quote
    # At the start of a row, these would be read as options of the \\ before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_MATHS = {
    "−": "-",
    "×": r"\times",
    "÷": r"\div",
    "±": r"\pm",
    "·": r"\cdot",
    "≈": r"\approx",
    "≠": r"\neq",
    "≥": r"\geq",
    "≤": r"\leq",
    "∞": r"\infty",
    "√": r"\surd",
    "✓": r"\ifdefined\checkmark\checkmark\else\surd\fi",
    "✗": r"\times",
    "▸": r"\triangleright",
    "→": r"\rightarrow",
    "←": r"\leftarrow",
    "′": "'",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
# The default fonts lack these, and the T1 fonts that come with LaTeX have them.
_T1 = {"«": "guillemotleft", "»": "guillemotright", "‹": "guilsinglleft", "›": "guilsinglright"}
_T1 |= {"‚": "quotesinglbase", "„": "quotedblbase", "Ð": "DH", "ð": "dh", "Þ": "TH", "þ": "th"}
_T1 |= {"Đ": "DJ", "đ": "dj", "Ŋ": "NG", "ŋ": "ng"}
_OGONEK = "\u0328"

_SPELLINGS = (
    _ASCII
    | dict.fromkeys("\u200b\u200e\u200f\u2060\ufeff", "")  # unseen, but pasted in with labels
    | {"\u2007": r"\phantom{0}"}  # a space as wide as a digit
    | dict.fromkeys("\u2002\u2003\u2009\u202f", "~")
    | {sign: f"${command}$" for sign, command in _MATHS.items()}
    | {letter: rf"\UseTextSymbol{{T1}}{{\{command}}}" for letter, command in _T1.items()}
)
_GREEK_SYMBOLS = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True))
_GREEK_WORD_OR_CHARACTER = re.compile(r"[\u0370-\u03ff]{3,}|.", re.DOTALL)
_LIGATURE = re.compile(r"([-',])(?=\1)")
_BEYOND_PDFLATEX = re.compile(r"[^\x00-\u017fȘșȚț‐‑–—‘’“”†‡•…‰€₩№™]|[ĦħĸĿŀŉŦŧſ]")


def in_tex(word: str) -> str:
    """A word as LaTeX. One or two Greek letters are symbols; more are Greek, and left alone."""
    spelled = "".join(map(_spell, _GREEK_WORD_OR_CHARACTER.findall(word)))
    return _LIGATURE.sub(r"\1\\kern0pt", spelled)


def needs_unicode_engine(latex: str) -> bool:
    """Whether any character is left that only XeLaTeX or LuaLaTeX can set."""
    return bool(_BEYOND_PDFLATEX.search(latex))


@cache
def _spell(piece: str) -> str:
    if piece in _SPELLINGS:
        return _SPELLINGS[piece]
    if piece in _GREEK_SYMBOLS:
        return rf"$\{_GREEK_SYMBOLS[piece]}$"
    if len(piece) > 1:
        return piece
    form = unicodedata.decomposition(piece).partition(" ")[0]
    plain = unicodedata.normalize("NFKD", piece)
    if form in ("<sub>", "<super>"):
        return rf"\text{form.strip('<>')}script{{{in_tex(plain)}}}"
    if plain[1:] == _OGONEK:
        return rf"\UseTextAccent{{T1}}{{\k}}{{{plain[0]}}}"
    return piece
