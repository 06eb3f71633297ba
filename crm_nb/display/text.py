"""Numbers and labels as text that is safe to show and the same on every machine."""

import html
import math
import re
import sys
import textwrap
import unicodedata

from crm_nb.display.tex_characters import in_tex

NOISE = 1e-12
UNDEFINED = "–"
DIGIT_SPACE = "\u2007"
LINE_WIDTH = 96
# What stays on one line in print: a word, or up to 20 characters of a longer one.
WORD = re.compile(r"[^ ]{1,20}(?![^ ])|[^ ]{1,19}[_:/]|[^ ]{1,20}")

# Exact ties such as 0.03125 would round either way with the last bit. This sends them all up.
_NUDGE = 1 + 3e-13
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_IN_ASCII = str.maketrans(
    {"−": "-", "×": "*", "÷": "/", "≈": "~", "…": "...", "’": "'", "▸": ">", "→": "->", "±": "+/-"}
    | {"✓": "[ok]", "✗": "[x]", "β": "beta", "≠": "!=", DIGIT_SPACE: " "}
    | dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True))
)
_PLAIN_NUMBER = re.compile(r"−?[0-9.]{0,16}")
_DASH_ALONE = re.compile(r"(?<!\w)–|–(?!\w)")  # inside a range, it is a user's label


def number(x: float, noise: float = NOISE) -> str:
    """Four decimals, or three significant digits if that is more. Under `noise` is zero.

    >>> number(0.8), number(-0.00123456), number(1e-9), number(0.1 + 0.2 - 0.3), number(-1234.5)
    ('0.8000', '-0.00123', '1.00e-09', '0.0000', '-1,234.50')
    >>> number(2e-18, noise=0)
    '2.00e-18'
    """
    if not math.isfinite(x):
        return UNDEFINED if math.isnan(x) else str(float(x))
    if abs(x) <= noise:
        return "0.0000"
    x = float(x) * _NUDGE
    if abs(x) < 1e-4 or abs(x) >= 1e9:
        return f"{x:.2e}"
    if abs(x) < 0.01:
        return f"{x:#.3g}"
    return f"{x:.4f}" if abs(x) < 1000 else f"{x:,.2f}"


def fixed(x: float, decimals: int) -> str:
    """A chosen number of decimals. Powers of ten take over where that would be unreadable.

    >>> fixed(-1234.5678, 2), fixed(-0.0001, 2), fixed(3e20, 2), fixed(1.234e-14, 16)
    ('-1,234.57', '0.00', '3.00e+20', '1.23e-14')
    """
    if not math.isfinite(x):
        return number(x)
    if abs(x) >= 1e9 or (decimals > 7 and abs(x) < 1e-4):
        return f"{x:.2e}"
    return f"{x * _NUDGE:z,.{decimals}f}"


def probability(x: float, decimals: int = 4) -> str:
    """A probability that reads as 0 or 1 only when it is.

    >>> probability(0.37754), probability(0.0), probability(3e-20), probability(0.999999)
    ('0.3775', '0.0000', '3.0e-20', '>0.9999')
    """
    if math.isnan(x):
        return UNDEFINED
    x, step = float(x), 10.0**-decimals
    if 0 < x * _NUDGE < step:
        return f"{x * _NUDGE:.1e}"
    text = f"{x * _NUDGE:.{decimals}f}"
    return f">{1 - step:.{decimals}f}" if text[0] == "1" and x < 1 - NOISE else text


def short(x: float, decimals: int = 4) -> str:
    """A probability as one would write it by hand, without trailing zeros.

    >>> short(0.6), short(1 / 3), short(1.0)
    ('0.6', '0.3333', '1')
    """
    text = probability(x, decimals)
    return text if "e" in text else text.rstrip("0").rstrip(".")


def percent(x: float) -> str:
    """A probability as a percentage.

    >>> percent(0.4), percent(0.0387), percent(1e-9), percent(0.99999)
    ('40%', '3.9%', '<0.1%', '>99.9%')
    """
    text = probability(x, 3)
    if "e" in text:
        return "<0.1%"
    return ">99.9%" if text[0] == ">" else f"{100 * float(text):.4g}%"


def p_value(x: float) -> str:
    """A p-value, cut off where its digits stop meaning anything.

    >>> p_value(0.04321), p_value(1e-30)
    ('0.0432', '<0.0001')
    """
    if math.isnan(x):
        return ""
    return "<0.0001" if x < 1e-4 else f"{float(x) * _NUDGE:.4f}"


def html_text(text: object) -> str:
    """Text for the body of an HTML element. MathJax does not read across elements.

    >>> html_text("<$5")
    '&lt;<span>$</span>5'
    """
    return html.escape(str(text)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def latex_text(text: object) -> str:
    r"""Text for a LaTeX document, with no package needed.

    >>> print(latex_text("50% of a_b, c₁ ≥ 0"))
    50\% of a\_b, c\textsubscript{1} $\geq$ 0
    """
    if _PLAIN_NUMBER.fullmatch(text := str(text)):  # most cells of a large table
        return text.replace("−", "$-$")
    words = unicodedata.normalize("NFC", one_line(text)).split(" ")
    return " ".join(r"\allowbreak{}".join(map(in_tex, WORD.findall(word))) for word in words)


def one_line(text: object) -> str:
    r"""Text with spaces for line breaks and for whatever else a document cannot hold.

    >>> one_line("high\nschool")
    'high school'
    """
    return _CONTROL.sub(" ", str(text))


def printable(text: str) -> str:
    """Text that `print` cannot fail on. Every repr passes through here.

    The library's signs become ASCII on every machine, since the file that they are printed to is
    unknown. Other characters stay, unless the console lacks them: then they are escaped.

    >>> printable("c₁ ÷ c₂ ≈ 0.33")
    'c1 / c2 ~ 0.33'
    """
    if text.isascii():
        return text
    text = _DASH_ALONE.sub("-", text.translate(_IN_ASCII))
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, errors="backslashreplace").decode(encoding)


def columns_taken(text: str) -> int:
    """The width of a text in a terminal, where East Asian characters take two columns.

    >>> columns_taken("abc"), columns_taken("大学")
    (3, 4)
    """
    if text.isascii():
        return len(text)
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(1 + (unicodedata.east_asian_width(character) in ("W", "F")) for character in spacing)


def paragraph(text: str, indent: str = "") -> str:
    """A sentence, wrapped and printable.

    >>> paragraph("Nobody reached gate 3.", indent="  ")
    '  Nobody reached gate 3.'
    """
    return textwrap.fill(
        printable(text),
        LINE_WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )
