"""CSV and other text files as a grid."""

import csv
import io
from itertools import islice, zip_longest

import pandas as pd

from crm_nb.data import cells, layout, marks, separators
from crm_nb.data.decoding import to_utf8
from crm_nb.data.layout import Grid
from crm_nb.data.options import Notice, Options, spell
from crm_nb.data.parser import Parser, unclosed_quote
from crm_nb.errors import CrmError, show

HEAD_BYTES = 2_000_000  # at most this much is searched for the row of names
LINES_FOR_A_ROW = 4  # a quoted cell may have line breaks
PROOF_ROWS = 30  # nearly always enough to show the decimal mark


def read_delimited(content: bytes, options: Options) -> Grid:
    """The grid of a text file."""
    content, encoding = to_utf8(content, options.encoding)
    count = (options.header or 0) + layout.SAMPLE_ROWS
    head = _first_lines(content, LINES_FOR_A_ROW * count)
    sep = options.sep or separators.find_separator(head)
    try:
        rows, ends = separators.first_rows(head, sep, count)
    except csv.Error as error:
        raise unclosed_quote() from error
    rows, header, notices = _find_names(rows, head[ends[0] :] if ends else "", sep, options)
    width = max(map(len, rows[header - 1 :]))
    names = layout.name_columns(rows, header, width)
    sample = _sample(rows, header, names, options)
    proofs = marks.find_proofs({name: marks.spelled_numbers(sample[name]) for name in sample})
    parser = Parser(
        content=content,
        start=len(head[: ends[header - 1]].encode()),
        sep=sep,
        mark=options.decimal or marks.proved_mark(proofs, sep),
        blanks=options.blanks,
        width=width,
        # Slow, so only where it is the habit. The odd padded cell is trimmed later.
        padded=sep == " " or f"{sep} " in head or "\n " in head,
    )
    as_text = options.text + [name for name in sample if _is_unevenly_padded(sample[name])]
    body = parser.parse({at for at, name in enumerate(names) if name in as_text})
    body.columns = pd.Index(layout.name_columns(rows, header, body.shape[1]))
    body.index = pd.RangeIndex(header + 1, header + 1 + len(body))
    if b'"' in content:
        _refuse_swallowed_rows(body, sep, len(rows[header - 1]), options)
    return Grid(body, header, rows[header - 1], sep, encoding, proofs=proofs, notices=notices)


def _first_lines(content: bytes, count: int) -> str:
    lines = b"".join(islice(io.BytesIO(content), count))
    return lines[:HEAD_BYTES].decode(errors="ignore")  # the last letter may be cut in two


def _find_names(
    rows: layout.Rows, under_first: str, sep: str, options: Options
) -> tuple[layout.Rows, int, list[Notice]]:
    """The rows, with a blank name for any row names; the row of names; and notices."""
    quoted = under_first.startswith('"')
    could = options.header in (None, 1) and len(rows) > 1 and any(rows[0])
    if could and (quoted or len(rows[0]) > 1) and separators.has_row_names(rows, sep, quoted):
        notice = Notice(
            "Each row has one more cell than there are names. The first is taken as the row's "
            'name, as R writes them, and its column is called "column_1".'
        )
        return [["", *rows[0]], *rows[1:]], 1, [] if quoted else [notice]
    return rows, layout.find_header(rows, options.header), []


def _sample(
    rows: layout.Rows, header: int, names: list[str], options: Options
) -> dict[str, list[str]]:
    """The first cells of each column that may hold numbers."""
    numbered = enumerate(rows[header : header + PROOF_ROWS], header + 1)
    kept = [row for number, row in numbered if number not in options.skip]
    sample = {}
    for name, column in zip(names, zip_longest(*kept, fillvalue=""), strict=False):
        blanks = options.blanks.union(map(str, options.missing_codes(name)))
        filled = [cell for cell in dict.fromkeys(column) if cell not in blanks]
        if name not in options.text and cells.mostly_numbers(filled):
            sample[name] = filled
    return sample


def _is_unevenly_padded(sample: list[str]) -> bool:
    """Beside "12", "007" is not padded to a width, so it may be a label apart from "7"."""
    digits = list(filter(str.isdecimal, sample))
    shortest = min(map(len, digits), default=0)
    return any(cell.startswith("0") and len(cell) > shortest for cell in digits)


def _refuse_swallowed_rows(body: pd.DataFrame, sep: str, width: int, options: Options) -> None:
    """Two stray quotation marks in a column make one cell of all the rows between them."""
    for name, column in body.items():
        if width < 2 or pd.api.types.infer_dtype(column) != "string":
            continue
        for row, cell in column[column.str.contains("\n", regex=False, na=False)].items():
            breaks = cell.count("\n")
            if cell.count(sep) == breaks * (width - 1) and row not in options.keep + options.skip:
                keep = options.keeping([row])
                raise CrmError(
                    f"In row {row}, a quotation mark in column {show(name)} makes one cell of what "
                    f"look like {breaks + 1} rows. Take it out, or pass {spell(keep)} if that cell "
                    "is meant.",
                    [keep],
                )
