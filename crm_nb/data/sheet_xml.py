"""What calamine does not tell of a sheet: formulas with no saved value, and merges in .ods."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

Corner = tuple[int, int]  # row and column, from 0
Merge = tuple[Corner, Corner]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c (?P<attributes>[^>]*)(?<!/)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*"
    rb"(?:<(?:\w+:)?v\b[^>/]*>(?P<value>[^<]*))?"
)


class Extras(NamedTuple):
    """`uncomputed` has the numbers, from 1, of the rows with a formula that has no value."""

    uncomputed: list[int]
    merges: list[Merge]


def read_extras(content: bytes, sheet: str) -> Extras:
    """Nothing for the binary formats, whose writers always save values."""
    if not content.startswith(b"PK") or not is_zipfile(io.BytesIO(content)):
        return Extras([], [])
    with ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" in archive.namelist():
            return _open_document(archive.read("content.xml"), sheet)
        if "xl/workbook.xml" in archive.namelist():
            return Extras(_uncomputed_in_xlsx(archive, sheet), [])
    return Extras([], [])


def _uncomputed_in_xlsx(archive: ZipFile, sheet: str) -> list[int]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(item.attrib["Target"] for item in links if item.get("Id") == link)
    xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if b"f>" not in xml:
        return []
    formulas = list(_FORMULA_CELL.finditer(xml))
    # Some writers save 0 for every formula, and ask for all to be computed on opening.
    asks = any(item.get("fullCalcOnLoad") in ("1", "true") for item in book.iterfind("{*}calcPr"))
    if not (asks and all(cell["value"] == b"0" for cell in formulas)):
        formulas = [c for c in formulas if not c["value"] and b't="str"' not in c["attributes"]]
    places = (re.search(rb'\br="[A-Z]+(\d+)"', cell["attributes"]) for cell in formulas)
    return sorted({int(place[1]) for place in places if place})


def _open_document(xml: bytes, sheet: str) -> Extras:
    extras = Extras([], [])
    if b"-spanned=" not in xml and b":formula=" not in xml:
        return extras
    tables = ElementTree.fromstring(xml).iter(f"{_TABLE}table")
    table = next(table for table in tables if table.get(f"{_TABLE}name") == sheet)
    for top, row in _positioned(table.iter(f"{_TABLE}table-row"), "rows"):
        for left, cell in _positioned(iter(row), "columns"):
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                extras.merges.append(((top, left), (top + height - 1, left + width - 1)))
            if cell.get(f"{_TABLE}formula") and not cell.get(_VALUE_TYPE) and not len(cell):
                extras.uncomputed.append(top + 1)
    return extras


def _positioned(
    elements: Iterator[ElementTree.Element], direction: str
) -> Iterator[tuple[int, ElementTree.Element]]:
    position = 0
    for element in elements:
        yield position, element
        position += _count(element, f"{direction}-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
