"""The one table: on display, as plain text, HTML and LaTeX, and saved."""

import html
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real

import numpy as np
import pandas as pd

from crm_nb.display.cells import Cells
from crm_nb.display.files import FilePath, file_path, write_file
from crm_nb.display.latex import ARTICLE_WIDTH, latex_table
from crm_nb.display.screen import html_table, text_table
from crm_nb.display.spreadsheet import csv_file
from crm_nb.display.text import NOISE, html_text, number, one_line
from crm_nb.errors import CrmError, listing, show

MOST_ROWS = 200
ROWS_AT_EACH_END = 15
LEFTOVER = 1e-8  # an estimate this small a share of its error is the solver's rounding
NARROWEST_PAGE = 7  # centimetres: one column of a two-column journal
MEDIA_TYPES = {
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".tex": "application/x-tex",
    ".html": "text/html",
    ".csv": "text/csv",
}


class Table:
    """Numbers that display themselves. `to_frame()` gives them unrounded.

    `shown` is what is displayed, when that differs from `frame`; a function is called only on
    display. `sections` has a heading for each row, and `notes` go underneath. Columns with two
    levels get two rows of headers. A subclass reads its numbers from `frame`.

    >>> frame = pd.DataFrame({"level": ["low", "high"], "people": [1200, 400], "p": [0.75, 0.25]})
    >>> Table(frame, title="Outcome", notes=["One row for each level."])
    Outcome
    level  people       p
    low     1,200  0.7500
    high      400  0.2500
    One row for each level.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        *,
        title: str,
        shown: pd.DataFrame | Callable[[], pd.DataFrame] | None = None,
        sections: Sequence[str] | None = None,
        notes: str | Iterable[str] = (),
    ) -> None:
        if not isinstance(frame, pd.DataFrame):
            raise CrmError(
                f"A Table is made from a pandas DataFrame; got a {type(frame).__name__}."
            )
        self._frame = frame
        self._shown = _with_row_labels(frame) if shown is None else shown
        self._sections = sections
        self.title = str(title)
        self.notes = (notes,) if isinstance(notes, str) else tuple(notes)

    @property
    def frame(self) -> pd.DataFrame:
        """The numbers themselves, to read and never to change."""
        return self._frame

    def to_frame(self) -> pd.DataFrame:
        """A copy of the numbers, unrounded.

        >>> Table(pd.DataFrame({"p": [1 / 3]}), title="Third").to_frame()["p"].tolist()
        [0.3333333333333333]
        """
        return self._frame.copy()

    def to_html(self) -> str:
        """Every row as HTML, with inline styles only.

        >>> "<td>0.5000</td>" in Table(pd.DataFrame({"p": [0.5]}), title="Half").to_html()
        True
        """
        return self.grid().html()

    def to_latex(self, width: float = ARTICLE_WIDTH) -> str:
        r"""Every row as LaTeX that needs no package, for text `width` centimetres wide.

        >>> r"0.5000 \\" in Table(pd.DataFrame({"p": [0.5]}), title="Half").to_latex()
        True
        """
        if not isinstance(width, Real) or not NARROWEST_PAGE <= width < 100:
            raise CrmError(
                f"width is that of the page's text in centimetres, from {NARROWEST_PAGE} to 100, "
                f"such as 16; got {show(width)}."
            )
        return self.grid().latex(width)

    def to_bytes(self, suffix: str) -> bytes:
        """What `save` writes to a file whose name ends like this, as for a download.

        >>> Table(pd.DataFrame({"p": [0.5]}), title="Half").to_bytes(".csv").decode("utf-8-sig")
        'p\\r\\n0.5\\r\\n'
        """
        match str(suffix).lower().lstrip("."):
            case "docx":
                from crm_nb.display.word import word_file  # python-docx is slow to import

                return word_file(self.title, self.grid().cells.with_minus_signs(), self.notes)
            case "tex":
                return f"{self.to_latex()}\n".encode()
            case "html" | "htm":
                return _web_page(self.title, self.to_html()).encode(errors="replace")
            case "csv":
                return csv_file(_with_row_labels(self._frame))
        got = f"not {show(suffix)}" if suffix else "and this name has none"
        raise CrmError(f"A table is saved with one of the endings {listing(MEDIA_TYPES)}, {got}.")

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        """Write every row to a .docx, .tex, .html or .csv file. CSV holds `to_frame()`.

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Table(pd.DataFrame({"p": [0.5]}), title="Half").save(f"{folder}/half.docx")
        """
        file = file_path(path)
        write_file(file, self.to_bytes(file.suffix), overwrite=overwrite)

    def __repr__(self) -> str:
        return self.grid(elide=True).text()

    def _repr_html_(self) -> str:
        return self.grid(elide=True).html()

    def _repr_latex_(self) -> str:
        return self.grid(elide=True).latex()

    def grid(self, elide: bool = False) -> "Grid":
        """What is shown, as text: every row, or with `elide` the two ends of a long table."""
        shown = self._shown() if callable(self._shown) else self._shown
        size, notes = len(shown), self.notes
        kept = np.arange(size)
        if elide and size > MOST_ROWS:
            kept = np.r_[kept[:ROWS_AT_EACH_END], kept[-ROWS_AT_EACH_END:]]
            notes = (f"Showing {len(kept)} of {size:,} rows; .to_frame() has them all.", *notes)
        noise = self._noise(size)[kept].tolist()
        columns = [map(_cell, values.tolist(), noise) for _, values in shown.iloc[kept].items()]
        rows = list(zip(*columns, strict=True)) if columns else [()] * len(kept)
        headings = [] if self._sections is None else list(self._sections)
        sections = [str(headings[row]) if headings else "" for row in kept]
        if len(kept) < size:
            rows.insert(ROWS_AT_EACH_END, ("…",) * shown.shape[1])
            sections.insert(ROWS_AT_EACH_END, sections[ROWS_AT_EACH_END - 1])
        names = shown.columns if shown.columns.nlevels > 1 else [[name] for name in shown.columns]
        parts = [[one_line(part) for part in name if part != ""] or [""] for name in names]
        headers, spanners = [part[-1] for part in parts], [", ".join(part[:-1]) for part in parts]
        return Grid(self.title, headers, rows, notes, sections, spanners)

    def _noise(self, rows: int) -> np.ndarray:
        """For each row, what shows as zero. A standard error tells a tiny estimate from that."""
        errors = self._frame.get("se")
        if not isinstance(errors, pd.Series) or errors.dtype.kind != "f" or len(errors) != rows:
            return np.full(rows, NOISE)
        errors = errors.to_numpy(float, na_value=np.nan)
        return np.where(errors > 0, LEFTOVER * np.minimum(errors, 1), NOISE)


@dataclass(frozen=True)
class Grid:
    """A table whose cells are already text. Explorers use it directly, to skip pandas.

    >>> print(Grid("Odds", ["Gate", "Ratio"], [["first", "2.00"]]).text())
    Odds
    Gate   Ratio
    first   2.00
    """

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    sections: Sequence[str] = ()
    spanners: Sequence[str] = ()

    @cached_property
    def cells(self) -> Cells:
        return Cells.from_text(self.headers, self.spanners, self.rows, self.sections)

    def text(self) -> str:
        return text_table(self.title, self.cells, self.notes)

    def html(self) -> str:
        table = html_table(self.cells.with_minus_signs())
        parts = [html_title(self.title), table, *map(html_note, self.notes)]
        return f'<div style="line-height:1.35;overflow-x:auto">{"".join(parts)}</div>'

    def latex(self, width: float = ARTICLE_WIDTH) -> str:
        return latex_table(self.title, self.cells.with_minus_signs(), self.notes, width)


def html_title(title: str) -> str:
    """The heading of a display.

    >>> "Gates &amp; levels" in html_title("Gates & levels")
    True
    """
    return f'<div style="margin-top:6px"><b>{html_text(title)}</b></div>' if title else ""


def html_note(note: str) -> str:
    """A sentence in small print.

    >>> "p &lt; 0.5" in html_note("p < 0.5")
    True
    """
    return f'<div style="font-size:90%;max-width:62em;margin:2px 0">{html_text(note)}</div>'


def _web_page(title: str, body: str) -> str:
    return (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>{html.escape(title)}'
        f'</title></head>\n<body style="font-family:sans-serif">{body}</body></html>\n'
    )


def _with_row_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """Row labels as the first columns, unless they are mere positions."""
    if not any(frame.index.names) and frame.index.dtype.kind in "iu":
        return frame
    names = [name or "" for name in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True)


def _cell(value: object, noise: float) -> str:
    if isinstance(value, str | bool | np.bool_):
        return one_line(value)
    if isinstance(value, float) and not math.isnan(value):  # the commonest case, and a quick test
        return number(value, noise)
    if pd.isna(value) is True:
        return ""
    if isinstance(value, Integral):
        return f"{int(value):,}"
    return number(float(value), noise) if isinstance(value, Real) else one_line(value)
