"""CSV and other text files as a grid."""

import codecs
import csv
import re
from itertools import zip_longest
from unicodedata import normalize

import numpy as np
import pandas as pd

from crm_nb.data import cells, layout, marks, separators
from crm_nb.data.layout import Grid
from crm_nb.data.options import Options
from crm_nb.data.parser import Parser, unclosed_quote
from crm_nb.data.sources import SAVE_AGAIN
from crm_nb.errors import CrmError, Remedy

HEAD_CHARACTERS = 2_000_000  # at most this much is searched for the row of names
PROOF_ROWS = 30  # nearly always enough to show the decimal mark
_BINARY = re.compile(r"[\x01-\x08\x0e-\x19]")
_ENCODINGS = {
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "mac_roman": "old Macintosh",
    "shift_jis": "Japanese",
    "gb18030": "Chinese",
    "utf-16-le": "UTF-16",
}


def read_delimited(content: bytes, options: Options) -> Grid:
    """The grid of a text file."""
    text, encoding = _decode(content, options.encoding)
    head = _head(text, (options.header or 0) + layout.SAMPLE_ROWS)
    try:
        sep = options.sep or separators.find_separator(head)
        rows, ends = separators.first_rows(head, sep, (options.header or 0) + layout.SAMPLE_ROWS)
    except csv.Error as error:
        raise unclosed_quote() from error
    rows, header, notices = _find_names(rows, head[ends[0] :] if ends else "", sep, options)
    width = max(map(len, rows[header - 1 :]))
    names = layout.name_columns(rows, header, width)
    sample = _sample(rows, header, names, options)
    proofs = marks.find_proofs({name: marks.spelled_numbers(sample[name]) for name in sample})
    parser = Parser(
        content=content if encoding == "utf-8" and len(text) == len(content) else text.encode(),
        start=len(head[: ends[header - 1]].encode()),
        sep=sep,
        mark=options.decimal or marks.proved_mark(proofs, sep),
        blanks=options.blanks,
        width=width,
        # Slow, so only where it is the habit. The odd padded cell is trimmed later.
        padded=any(f"{before} " in head or f"{before} " in text[-1000:] for before in f"\n{sep}"),
    )
    zero_padded = [name for name in sample if any(map(cells.ZERO_PADDED.fullmatch, sample[name]))]
    body = parser.parse({at for at, name in enumerate(names) if name in options.text + zero_padded})
    body.columns = pd.Index(layout.name_columns(rows, header, body.shape[1]))
    body.index = pd.RangeIndex(header + 1, header + 1 + len(body))
    if b'"' in parser.content:
        _refuse_swallowed_rows(body, sep, len(rows[header - 1]), options)
    return Grid(body, header, rows[header - 1], sep, encoding, proofs=proofs, notices=notices)


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    from charset_normalizer import from_bytes

    try:
        if encoding:
            text = content.decode(encoding)
        else:
            # Judging how the letters look misreads short files. With next to nothing to judge,
            # the first of these encodings in which all the bytes are valid is taken.
            candidates = ["utf_8", "utf_16", "utf_32", "cp1252"]
            match = from_bytes(content, 1, 1, np.inf, candidates, preemptive_behaviour=False).best()
            if match is None:
                raise UnicodeError("it is neither Unicode nor Western Windows text")
            text, encoding = str(match), match.encoding
        if "\0" in text or _BINARY.search(text, 0, 100):
            raise UnicodeError("it has characters that no text has")
    except (LookupError, UnicodeError, TypeError) as error:
        raise _not_text(content, encoding, error) from error
    return normalize("NFC", text.removeprefix("\ufeff")), codecs.lookup(encoding).name


def _not_text(content: bytes, encoding: str | None, error: Exception) -> CrmError:
    remedies = []
    for name, description in {"utf-8": "Unicode", "cp1252": "Western", **_ENCODINGS}.items():
        text = content[: 2 * HEAD_CHARACTERS].decode(name, errors="replace")
        if "\n" in text and not re.search(f"[\0\ufffd]|{_BINARY.pattern}", text[:-1]):
            remedies.append(Remedy(f"Read it as {description} text", {"encoding": name}))
    example = remedies[0].options["encoding"] if remedies else "cp1251"
    return CrmError(
        f"Cannot read the file as text: {error}. If it is text, name its encoding, such as "
        f'encoding="{example}". If not, it is a format that is not read. {SAVE_AGAIN}',
        remedies,
    )


def _head(text: str, rows: int) -> str:
    """The start of the text, with about this many whole rows if their length is usual."""
    first_lines = re.match(rf"(?:[^\n]*\n){{1,{4 * rows}}}", text[:HEAD_CHARACTERS])
    if first_lines is None or text.find("\n", first_lines.end()) < 0:
        return text[:HEAD_CHARACTERS]
    return first_lines[0]


def _find_names(
    rows: layout.Rows, under_first: str, sep: str, options: Options
) -> tuple[layout.Rows, int, list[str]]:
    """The rows, with a blank name for any row names; the row of names; and notices."""
    quoted = under_first.startswith('"')
    could = options.header in (None, 1) and len(rows) > 1 and any(rows[0])
    if could and (quoted or len(rows[0]) > 1) and separators.has_row_names(rows, sep, quoted):
        notice = (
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


def _refuse_swallowed_rows(body: pd.DataFrame, sep: str, width: int, options: Options) -> None:
    """Two stray quotation marks in a column make one cell of all the rows between them."""
    for name, column in body.items():
        if width < 2 or pd.api.types.infer_dtype(column) != "string":
            continue
        for row, cell in column[column.str.contains("\n", regex=False, na=False)].items():
            whole_rows = cell.count(sep) == cell.count("\n") * (width - 1)
            if whole_rows and row not in options.keep + options.skip:
                raise CrmError(
                    f'In row {row}, a quotation mark in column "{name}" makes one cell of what '
                    f"look like {cell.count(chr(10)) + 1} rows. Take it out, or pass "
                    f"keep=[{row}] if that cell is meant.",
                    [options.keeping([row])],
                )
