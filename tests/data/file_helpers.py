"""Files made in memory."""

import io

import openpyxl
import pandas as pd
import pytest

from crm_nb import CrmError, read_table


def upload(content):
    return {"content": content.encode() if isinstance(content, str) else content}


def read(content, **options):
    return read_table(upload(content), **options)


def refusal(content, match, **options):
    """The options of each remedy, once following it has been seen to open the file."""
    with pytest.raises(CrmError, match=match) as caught:
        read(content, **options)
    remedies = [dict(remedy.options) for remedy in caught.value.remedies]
    for remedy in remedies:
        assert len(read(content, **{**options, **remedy})) > 0
    return remedies


def workbook(merge=(), hide=(), **sheets):
    file, book = io.BytesIO(), openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hide else "visible"
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
        for cells in merge:
            sheet.merge_cells(cells)
    book.save(file)
    return file.getvalue()
