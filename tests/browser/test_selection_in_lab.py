"""The selection explorer as a student meets it, in JupyterLab."""

from playwright.sync_api import expect

CELL = """import crm_nb as crm
model = crm.Model([1, 0.5, 0], {"<rich": 1}, event="continue")
crm.explore(model, mode="selection")"""


def test_raising_the_sd_fades_the_slopes(open_notebook):
    form = open_notebook([CELL]).run().page.locator(".crm-form")
    expect(form).to_have_attribute("aria-busy", "false")
    expect(form.locator("svg").get_by_text("<rich = 1")).to_be_visible()
    box = form.get_by_role("textbox", name="SD of the hidden trait")
    box.fill("0")
    box.press("Enter")
    expect(form.locator("svg").get_by_text("Slope 1.00")).to_have_count(3)
    form.get_by_role("slider", name="SD of the hidden trait").press("End")
    expect(form.locator("svg").get_by_text("Slope 0.")).to_have_count(3)
