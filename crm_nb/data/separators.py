"""How a text file is cut into cells: its separator, and whether its rows have names."""

import csv
import io
import re
from itertools import islice, pairwise

from crm_nb.data.layout import Rows
from crm_nb.design.numbers import is_number

SEPARATORS = "\t;|,"  # a tie goes to the one that is least likely inside a cell
SAMPLE_LINES = 50
SAMPLE_CHARACTERS = 100_000
_QUOTED = re.compile(r'"[^"]*"')


def first_rows(text: str, sep: str, count: int) -> tuple[Rows, list[int]]:
    """Up to `count` rows of trimmed cells, and the position in the text where each ends."""
    stream = io.StringIO(text, newline="")
    rows, ends = [], []
    for row in islice(csv.reader(stream, delimiter=sep, skipinitialspace=True), count):
        rows.append([cell.strip() for cell in row])
        ends.append(stream.tell())
    return rows, ends


def find_separator(text: str) -> str:
    """The separator that leaves the fewest cells with another separator inside."""
    unquoted = _QUOTED.sub('""', text[:SAMPLE_CHARACTERS])
    lines = [line for line in unquoted.splitlines() if line.strip()][:SAMPLE_LINES]
    present = [sep for sep in SEPARATORS if any(sep in line for line in lines)]

    def share_unsplit(sep: str) -> float:
        if not (others := "".join(present).replace(sep, "")):
            return 0.0
        inside = re.compile(f"[{others}]").search
        cells = [cell.strip() for line in lines for cell in line.split(sep) if cell.strip()]
        unsplit = [cell for cell in filter(inside, cells) if not is_number(cell)]
        if cells[:1] == [lines[0].strip()] and inside(cells[0]) and is_number(cells[0]):
            unsplit.append(cells[0])  # "2019,2020" is two names, since a lone name is no decimal
        return len(unsplit) / max(len(cells), 1)

    if _lines_up_on_spaces(lines) and not share_unsplit(" ") and "\t" not in present:
        return " "
    return min(SEPARATORS, key=share_unsplit)


def _lines_up_on_spaces(lines: list[str]) -> bool:
    """As R's write.table writes: not one column of phrases, or of numbers like "1 200"."""
    if len(lines) < 2 or all(is_number(line.strip()) for line in lines[1:]):
        return False
    names, *rows = (line.split() for line in lines)
    widths = {len(row) for row in rows}
    if '""' in names:
        return widths in ({len(names)}, {len(names) + 1}) and widths != {1}
    has_numbers = any(is_number(cell) for row in rows for cell in row)
    return widths in ({len(names)}, {len(names) + 1}) and len(names) > 1 and has_numbers


def has_row_names(rows: Rows, sep: str, quoted: bool) -> bool:
    """Whether each row under `rows[0]` starts with a name of its own, as R writes them.

    `quoted` says that the first one is in quotation marks.
    """
    names, *body = (row for row in rows if any(row))
    if {len(row) for row in body} != {len(names) + 1} or not any(row[-1] for row in body):
        return False
    firsts = [row[0] for row in body]
    if len(set(firsts) - {""}) < len(body):
        return False
    if quoted or sep != ",":
        return True
    # The extra cell could also come from a comma in every row, as in "Smith, J" or "2,5".
    counted = all(map(str.isdecimal, firsts)) and all(int(a) < int(b) for a, b in pairwise(firsts))
    split_numbers = all(re.search(r"(^|,)-?\d+,\d+(,|$)", ",".join(row[1:])) for row in body)
    return counted and not split_numbers
