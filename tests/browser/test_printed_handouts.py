"""Sheets and keys, printed by Chromium and read back from the PDF."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

import crm_nb as crm

pytestmark = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler's pdftotext")

STUDENTS = ["Ada Okoro", "Ben <Ito>"]
LONG = [
    crm.Question("\n".join(f"Line {line}." for line in range(90)), 1),
    crm.Question("Table", 1, figure=pd.DataFrame({"row": [f"r{row}x" for row in range(60)]})),
]


def printed_pages(browser, path, paper):
    with browser.new_page() as page:
        page.goto(path.as_uri())
        pdf = page.pdf(format=paper)
    command = ["pdftotext", "-layout", "-", "-"]
    return subprocess.check_output(command, input=pdf).decode().split("\f")[:-1]


@pytest.mark.parametrize(
    ("topic", "extra", "paper"),
    [("gates", [], "Letter"), ("diagrams", [], "A4"), ("effects", LONG, "Letter")],
)
def test_every_page_says_whose_it_is_and_each_sheet_starts_a_leaf(
    browser, tmp_path, topic, extra, paper
):
    *_, sheets, keys = crm.write_worksheets(topic, STUDENTS, tmp_path, extra=extra)
    for path in (sheets, keys):
        pages, seen = printed_pages(browser, path, paper), {}
        for page in pages:
            top = page.strip().splitlines()[0]
            student, number, total = re.search(r": (.+?) +Page (\d+) of (\d+)$", top).groups()
            seen.setdefault((student, int(total)), []).append(int(number))
            assert ("key" in top) == (path == keys)
        assert [student for student, _ in seen] == STUDENTS
        for (_, total), numbers in seen.items():
            assert total % 2 == 0 and numbers == list(range(1, total + 1))
        text = "".join(pages)
        assert ("Answer: " in text) == (path == keys) and "2 decimals" in text
        assert text.count("Line ") == 90 * len(extra) and text.count("r59x") == len(extra)
