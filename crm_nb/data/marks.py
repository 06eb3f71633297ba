"""The one decimal mark of a file, taken from what its cells prove and never from a guess."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from crm_nb.data.options import Options, spell
from crm_nb.design.numbers import MARKS, is_number, marks_that_fit, to_number
from crm_nb.errors import CrmError, Remedy, show

MOST_BOXES = 19  # in a question where several can be ticked
_LIST = re.compile(r"[0-9]+(, ?[0-9]+)+")
_REMEDIES = (
    Remedy("The decimal mark is a point", {"decimal": "."}),
    Remedy("The decimal mark is a comma", {"decimal": ","}),
)


class Proof(NamedTuple):
    """A cell that is a number with only one of the marks."""

    column: str
    cell: str


Proofs = Mapping[str, Proof]
Spellings = Mapping[str, Sequence[str]]  # for each column, the cells that spell numbers


def spelled_numbers(cells: Sequence[object]) -> list[str]:
    """The cells that spell numbers. There are none among lists: by "1,2,3", "1,2" is a list."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    numbers = list(filter(is_number, texts))
    others = set(texts).difference(numbers)
    return [] if any(map(_LIST.fullmatch, others)) else numbers


def find_proofs(spellings: Spellings) -> dict[str, Proof]:
    """The marks that some column can only be read with."""
    proofs: dict[str, Proof] = {}
    for name, cells in spellings.items():
        fitting = marks_that_fit(cells)
        if len(fitting) == 1 and not _could_be_ticked_boxes(cells):
            cell = next(cell for cell in cells if marks_that_fit([cell]) == fitting)
            proofs.setdefault(fitting.pop(), Proof(name, cell))
    return proofs


def proved_mark(proofs: Proofs, sep: str | None) -> str | None:
    """The mark that the proofs agree on. Between commas, a point outweighs a quoted comma."""
    if sep == "," and "." in proofs:
        return "."
    return next(iter(proofs)) if len(proofs) == 1 else None


def settle_mark(
    spellings: Spellings, earlier: Proofs, sep: str | None, options: Options
) -> str | None:
    """The file's mark, or None if no cell has one. Where it is in doubt, a refusal."""
    if options.decimal:
        return options.decimal
    proofs = {**find_proofs(spellings), **earlier}
    if mark := proved_mark(proofs, sep):
        return mark
    if proofs:
        point, comma = proofs["."], proofs[","]
        raise CrmError(
            f"Column {show(point.column)} has {point.cell} and column {show(comma.column)} has "
            f'{comma.cell}, but a file has one decimal mark. Pass decimal="." or decimal=",". '
            "The other column then stays text.",
            _REMEDIES,
        )
    for name, cells in spellings.items():
        if not _could_be_ticked_boxes(cells):
            continue
        if sep == ";":  # chosen because the comma is taken
            return ","
        cell = next(cell for cell in cells if "," in cell)
        as_text = Remedy(f"Keep {name} as text", {"text": [*options.text, name]})
        raise CrmError(
            f"In column {show(name)}, {cell} could be {to_number(cell, ',')} or a list of "
            f'answers. Pass decimal="," for numbers, or {spell(as_text)} for lists.',
            [_REMEDIES[1], as_text],
        )
    for name, cells in spellings.items():
        doubtful = [cell for cell in cells if "," in cell or "." in cell]
        if not doubtful or marks_that_fit(doubtful) != set(MARKS):
            continue
        if sep == "," and not any("," in cell for cell in doubtful):
            mark = "."
            continue
        raise CrmError(
            f"In column {show(name)}, {doubtful[0]} could be {to_number(doubtful[0], '.')} or "
            f"{to_number(doubtful[0], ',')}, and nothing else in the file settles it. Give its "
            'decimal mark, decimal="." or decimal=",", or save it without thousands separators.',
            _REMEDIES,
        )
    return mark


def _could_be_ticked_boxes(cells: Sequence[str]) -> bool:
    """Whether the cells are like "1,2", "3" and "2,4": small numbers, alone and in order."""
    boxes = {str(box): box for box in range(1, MOST_BOXES + 1)}
    sizes = set()
    for cell in cells:
        ticked = [boxes.get(part, 0) for part in cell.split(",")]
        if not all(first < second for first, second in pairwise([0, *ticked])):
            return False
        sizes.add(len(ticked))
    return len(sizes) > 1
