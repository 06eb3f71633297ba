from playwright.sync_api import expect

WORK = """
import os, time
from crm_nb.display.progress import with_progress
for step in with_progress(range(10**6), "Counting <b>"):
    time.sleep(0.02)
    if os.path.exists("enough"):
        break
"""


def test_long_work_shows_a_bar_that_goes_away(open_notebook):
    notebook = open_notebook([WORK])
    notebook.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    output = notebook.output(0)
    expect(output.locator("progress")).to_be_visible()
    expect(output).to_contain_text("Counting <b>:")
    notebook.path.with_name("enough").touch()
    expect(output.locator("progress")).to_have_count(0)
    expect(output).to_have_text("")
