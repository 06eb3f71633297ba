"""A worksheet as a student meets it, in JupyterLab."""

import json
from pathlib import Path

from playwright.sync_api import expect

import crm_nb as crm

expect.set_options(timeout=30_000)
ROOT = Path(__file__).parents[2]
STORED = ROOT / "notebooks" / "30-worksheet-gates.ipynb"


def form(notebook):
    return notebook.page.locator(".crm-form").first


def card(notebook, number):
    return form(notebook).locator("fieldset.crm-boxed").nth(number)  # after "Keeping your work"


def answer(question, text):
    box = question.get_by_role("textbox")
    box.fill("")
    box.press_sequentially(text)
    box.press("Enter")


def press(where, label):
    where.get_by_role("button", name=label, exact=True).click()


def test_answering_then_running_again_then_coming_back(open_notebook):
    notebook = open_notebook(STORED)
    expect(notebook.output(0)).to_contain_text("hold 20, 30, 30 and 20 people")
    notebook.run()
    first, third = card(notebook, 1), card(notebook, 3)
    expect(form(notebook)).to_contain_text("0 of 10 right")
    expect(notebook.page.get_by_text("✗")).to_have_count(0)
    answer(first, "0,8 0,5 0,2")
    expect(first).to_contain_text("whole sample")
    press(first, "Hint")
    expect(first).to_contain_text("Hint 1")
    answer(first, "<b>x</b>")
    expect(first).to_contain_text('"<b>x</b>" is not a number')
    answer(first, "80%, 5/8 and 0.4")
    expect(first).to_contain_text("Correct")
    third.get_by_label("missing data").check()
    press(third, "Check")
    expect(third).to_contain_text("Nothing is missing")
    press(third, "Worked steps")
    expect(third).to_contain_text("Answer:")
    third.get_by_label("never faced").check()
    third.get_by_label("never faced").press("Enter")
    expect(third).to_contain_text("right, after the steps")
    card(notebook, 7).get_by_role("textbox").press_sequentially("0.4")
    snapshot = notebook.page.locator(".crm-snapshot").first
    expect(snapshot).to_contain_text("Not checked yet")

    notebook.save().restart().reopen()
    expect(snapshot).to_be_visible()
    expect(snapshot).to_contain_text("Your answer: 80%, 5/8 and 0.4")
    assert crm.mark(notebook.path).grades.to_frame().at[0, "right"] == 2

    notebook.run()
    expect(form(notebook)).to_contain_text("2 of 10 right")
    expect(first).to_contain_text("Hint 1")
    expect(third.get_by_label("never faced")).to_be_checked()
    expect(card(notebook, 7).get_by_role("textbox")).to_have_value("0.4")
    expect(snapshot).to_be_hidden()


def test_a_slow_link_and_double_clicks_count_once(open_notebook):
    code = "import crm_nb as crm\ncrm.worksheet('gates', save='slow.json')"
    notebook = open_notebook([code], delay=0.2).run()
    answer(card(notebook, 1), "0.8 0.625 0.4")
    card(notebook, 2).get_by_role("button", name="Hint").dblclick()
    card(notebook, 7).get_by_role("textbox").press_sequentially("0.3")
    card(notebook, 7).get_by_role("button", name="Check").dblclick()
    expect(card(notebook, 7)).to_contain_text("complement")
    expect(form(notebook)).to_have_attribute("aria-busy", "false")
    work = json.loads((notebook.path.parent / "slow.json").read_text())["work"]
    done = [([entry["answer"] for entry in each["tries"]], each["hints"]) for each in work]
    assert done == [(["0.8 0.625 0.4"], 0), ([], 1), (["0.3"], 0)]


def test_a_handout_is_downloaded_and_loaded_on_a_fresh_disk(open_notebook, tmp_path):
    own = crm.Question("Of those on <$5 or $9, 5 in 8 pass. What share?", 5 / 8, {3 / 8: "Stops."})
    path = crm.write_worksheets("effects", ["Ada"], tmp_path, extra=[own])[0]
    notebook = open_notebook(path).run()
    last = card(notebook, 11)
    expect(last).to_contain_text(own.prompt)
    answer(last, "0.38")
    with notebook.page.expect_download() as download:
        press(form(notebook), "Download my work")
    download.value.save_as(handed_in := tmp_path / "in" / download.value.suggested_filename)
    assert crm.mark(handed_in.parent, handouts=tmp_path).to_frame().at[10, "mistake"] == "Stops."

    (notebook.path.parent / handed_in.name).unlink()
    notebook.run()
    expect(last.get_by_role("textbox")).to_have_value("")
    form(notebook).get_by_label("Load my work").set_input_files(handed_in)
    expect(last).to_contain_text("Stops.")
    expect(last.get_by_role("textbox")).to_have_value("0.38")


def test_the_progress_table_of_an_old_handout_is_never_stale(open_notebook):
    notebook = open_notebook(ROOT / "tests/worksheets/stored/handout-format-1.ipynb").run()
    expect(notebook.output(2)).to_contain_text("0 of 12 right")
    answer(card(notebook, 11), "5/8")
    expect(notebook.output(2)).to_contain_text("1 of 12 right")
