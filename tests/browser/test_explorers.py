"""Displays and explorers as a user meets them, in JupyterLab."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

import crm_nb as crm

GATES = "import crm_nb as crm\ncrm.explore(crm.Gates.from_counts([40, 30, 20, 10], {levels}))"
MODEL = """import crm_nb as crm
crm.explore(crm.Model([-1, 0], {"x": 0.6931472}, event="stop", levels=[1, 2, 3]))"""
FIT = """import crm_nb as crm
men = crm.datasets.load("nls_young_men")
men["region"] = men["south"].map({0: "north", 1: "south"})
crm.explore(crm.fit("attainment ~ father_years + region", men, event="continue"))"""
BY_HAND = """import crm_nb as crm
fit = crm.fit("normal + mild + severe ~ years", crm.datasets.load("miners"), event="continue")
crm.explore(fit, mode="by hand")"""
AWKWARD = ["<high school", "$5 to $10", "a_b & 100%", "大学"]


def start(open_notebook, *cells, **options):
    notebook = open_notebook(list(cells), **options).run()
    form = notebook.page.locator(".crm-form")
    expect(form).to_have_attribute("aria-busy", "false")
    return notebook, form


def box(form, label):
    return form.get_by_role("textbox", name=label)


def type_in(form, label, text, pause=0):
    box(form, label).click()
    form.page.keyboard.press("ControlOrMeta+a")
    form.page.keyboard.type(text, delay=pause)


def row(form, level):
    return form.locator("tbody tr").nth(level).locator("td")


def drag(element, down=0, right=0, pause=0):
    mouse, place = element.page.mouse, element.bounding_box()
    x, y = place["x"] + place["width"] / 2, place["y"] + place["height"] / 2
    mouse.move(x, y)
    mouse.down()
    for step in range(1, 11):
        mouse.move(x + right * step / 10, y + down * step / 10)
        element.page.wait_for_timeout(pause)
    mouse.up()


def test_gates_follow_every_kind_of_control(open_notebook):
    notebook, form = start(open_notebook, GATES.format(levels=AWKWARD))
    picture, keyboard = form.locator("svg"), notebook.page.keyboard
    expect(form.locator("tbody td:first-child")).to_have_text(AWKWARD)
    handle = form.get_by_role("slider", name="Gate 1: continuing beyond <high school", exact=True)
    handle.press("ArrowRight")
    expect(box(form, "Gate 1")).to_have_value("0.61")
    expect(picture).to_contain_text("39%")
    drag(handle, right=400)
    expect(row(form, 0).last).to_have_text("0.0000")

    form.get_by_role("button", name="Reset").click()
    expect(box(form, "People at <high school")).to_have_value("40")
    type_in(form, "People at 大学", "110")
    expect(picture).to_contain_text("55%")
    form.get_by_label("Probability of", exact=False).first.focus()
    keyboard.press("ArrowDown")
    expect(box(form, "Gate 1: stopping at")).to_have_value("0.2")
    for key in ("Tab", "ArrowDown", "ArrowDown"):
        keyboard.press(key)
    expect(picture).to_contain_text("P($5 to $10) = 0.8 × 0.1875 = 0.15")
    keyboard.press("r")
    expect(picture).to_contain_text("At risk at gate 1")
    expect(notebook.page.locator(".jp-RawCell, mjx-container")).to_have_count(0)

    type_in(form, "People at 大学", "2.5")
    expect(form).to_contain_text("2.5 is not a whole number")
    type_in(form, "People at 大学", "1e6")
    expect(row(form, 3).nth(1)).to_have_text("1,000,000")
    expect(box(form, "People at 大学")).to_have_value("1e6")


@pytest.mark.parametrize("delay", [0, 0.2])
def test_the_diagram_takes_drags_clicks_and_keys(open_notebook, delay):
    notebook, form = start(open_notebook, GATES.format(levels=None), delay=delay)
    picture, keyboard = form.locator("svg"), notebook.page.keyboard
    stream = form.get_by_role("slider", name="Stream at Gate 1")
    drag(stream, down=22, pause=40)  # a quarter of the stream
    expect(row(form, 0).last).to_have_text("0.1500")
    expect(box(form, "Gate 1")).to_have_value("0.85")
    for key in ("ArrowLeft", "ArrowLeft", "PageDown"):
        keyboard.press(key)
    expect(row(form, 0).last).to_have_text("0.2700")
    form.get_by_role("button", name="Path to C").click()
    expect(picture).to_contain_text("continue at gates 1 and 2, then stop at gate 3")
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(picture).to_contain_text("At risk at gate 3")
    keyboard.press("Space")
    expect(picture).not_to_contain_text("At risk")


BUSY = """import time, pathlib
print("busy", flush=True)
while not pathlib.Path("finish").exists():
    time.sleep(0.05)
"""


@pytest.mark.parametrize("delay", [0, 0.2])
def test_counts_typed_while_the_kernel_is_busy_all_arrive(open_notebook, delay):
    notebook = open_notebook([GATES.format(levels=None), BUSY], delay=delay)
    notebook.run_cell(0)
    form = notebook.page.locator(".crm-form")
    expect(form).to_have_attribute("aria-busy", "false")
    finish = keep_busy(notebook, 1)
    for level, count in zip("ABC", ["12", "7", "2"], strict=True):
        type_in(form, f"People at {level}", count, pause=60)
    expect(form).to_contain_text("Waiting for Python")
    finish.touch()
    notebook.page.keyboard.press("Tab")
    notebook.page.keyboard.press("1")
    expect(form.locator("tbody td:nth-child(2)")).to_have_text(["12", "7", "2", "1"])
    for level, count in zip("ABCD", ["12", "7", "2", "1"], strict=True):
        expect(box(form, f"People at {level}")).to_have_value(count)
    expect(form).not_to_contain_text("Waiting for Python")


HEAR_AHEAD = """() => {
  window.drawnAhead = false;
  const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
  kernel.iopubMessage.connect((_, message) => {
    if (message.content.data?.content?.ahead) window.drawnAhead = true;
  });
}"""


def focus_until_drawn_ahead(control):
    control.page.evaluate(HEAR_AHEAD)
    control.focus()
    control.page.wait_for_function("window.drawnAhead")


def keep_busy(notebook, position):
    """Returns the file whose making ends it."""
    finish = notebook.path.with_name("finish")
    finish.unlink(missing_ok=True)
    notebook.run_cell(position)
    expect(notebook.output(position)).to_contain_text("busy")
    return finish


@pytest.mark.parametrize(
    ("role", "name"),
    [("slider", "^Gate 1"), ("slider", "^Stream at Gate 1"), ("textbox", "^Gate 1")],
)
def test_arrow_keys_need_no_answer_for_a_few_steps(open_notebook, role, name):
    notebook = open_notebook([GATES.format(levels=None), BUSY], delay=0.2)
    notebook.run_cell(0)
    form, keyboard = notebook.page.locator(".crm-form"), notebook.page.keyboard
    expect(form).to_have_attribute("aria-busy", "false")
    control = form.get_by_role(role, name=re.compile(name))
    focus_until_drawn_ahead(control)
    finish = keep_busy(notebook, 1)
    control.focus()
    for key, ending in [("Up", 39), ("Up", 38), ("Down", 39), ("Down", 40), ("Down", 41)]:
        keyboard.press(f"Arrow{key}")
        expect(row(form, 0).last).to_have_text(f"0.{ending}00")
        expect(box(form, "People at A")).to_have_value(str(ending))
    for _ in range(6):  # past the last that was drawn
        keyboard.press("ArrowDown")
    expect(row(form, 0).last).to_have_text("0.4400")
    finish.touch()
    expect(row(form, 0).last).to_have_text("0.4700")


@pytest.mark.parametrize("by", ["hand", "Python"])
def test_what_was_drawn_ahead_is_dropped_after_another_change(open_notebook, by):
    explore = "import crm_nb as crm\n(e := crm.explore(crm.Gates.from_counts([40, 30, 20, 10])))"
    notebook = open_notebook([explore, "e.controls['gate 2'].value = 0", BUSY])
    notebook.run_cell(0)
    form = notebook.page.locator(".crm-form")
    expect(form).to_have_attribute("aria-busy", "false")
    handle = form.get_by_role("slider", name=re.compile("^Gate 1"))
    focus_until_drawn_ahead(handle)
    if by == "hand":
        box(form, "Gate 2").fill("0")
    else:
        notebook.run_cell(1)
    expect(row(form, 1).last).to_have_text("0.6000")
    finish = keep_busy(notebook, 2)
    handle.press("ArrowRight")
    expect(form).to_contain_text("Waiting for Python")
    expect(row(form, 1).last).to_have_text("0.6000")
    finish.touch()
    expect(row(form, 1).last).to_have_text("0.6100")


def test_a_late_answer_does_not_spoil_a_box_that_was_just_selected(open_notebook):
    notebook, form = start(open_notebook, GATES.format(levels=None), delay=0.5)
    type_in(form, "Gate 3", "1")
    type_in(form, "People at D", "")
    expect(box(form, "People at D")).to_have_value("30")
    notebook.page.keyboard.type("7")
    expect(row(form, 3).nth(1)).to_have_text("7")


def test_a_saved_notebook_shows_its_last_picture_after_a_restart(open_notebook):
    notebook, form = start(open_notebook, GATES.format(levels=None))
    type_in(form, "People at D", "110")
    expect(notebook.page.locator(".crm-snapshot")).to_contain_text("0.5500")
    notebook.save().restart().reopen()
    expect(notebook.output(0).get_by_alt_text("D 55%")).to_be_visible()
    expect(notebook.page.get_by_text("model not found")).to_be_attached()
    assert "model not found" not in notebook.output(0).inner_text()
    notebook.run()
    expect(box(form, "People at D")).to_have_value("10")
    expect(notebook.page.locator(".crm-snapshot")).to_be_hidden()


def test_a_view_whose_kernel_was_restarted_says_what_to_do(open_notebook):
    notebook, form = start(open_notebook, GATES.format(levels=None))
    notebook.restart()
    type_in(form, "People at D", "110")
    expect(form).to_contain_text("run this cell again")


def test_an_explorer_works_inside_another_widget(open_notebook):
    boxed = "import ipywidgets\nipywidgets.HBox([ipywidgets.Label('beside'), explorer])"
    source = GATES.format(levels=None).replace("crm.explore", "explorer = crm.explore")
    notebook, form = start(open_notebook, f"{source}\n{boxed}")
    assert 600 < form.bounding_box()["width"] < notebook.output(0).bounding_box()["width"]
    type_in(form, "People at D", "110")
    expect(form.locator("svg")).to_contain_text("55%")


def test_a_narrow_window_wraps_and_hides_nothing(open_notebook):
    cells = [GATES.format(levels=AWKWARD), "crm.Gates.from_counts([40, 30, 20, 10])"]
    notebook, form = start(open_notebook, *cells, size=(800, 900))
    room = form.bounding_box()["width"]
    assert room < 450
    expect(form.locator("table")).to_have_count(2)
    picture = form.locator("svg")
    assert picture.bounding_box()["width"] == int(picture.get_attribute("width")) <= room
    assert all(table.bounding_box()["width"] <= room for table in form.locator("table").all())
    image = notebook.output(1).locator("img")
    assert image.bounding_box()["width"] > 0.84 * int(image.get_attribute("width"))


def test_a_model_shows_that_odds_double_but_probabilities_do_not(open_notebook):
    _, form = start(open_notebook, MODEL)
    expect(row(form, 0)).to_contain_text(["2.0000", "1.5761", "1.5761"])
    expect(row(form, 1)).to_contain_text(["2.0000", "1.3333", "1.0507"])
    expect(box(form, "Slope of x, gate 2")).to_be_hidden()
    form.get_by_label("Common slopes").uncheck()
    type_in(form, "Slope of x, gate 2", "0")
    expect(row(form, 1).nth(2)).to_have_text("1.0000")
    type_in(form, "x to", "2")
    expect(row(form, 0).nth(2)).to_have_text("4.0000")


def test_a_fit_compares_a_pinned_profile_with_another(open_notebook):
    _, form = start(open_notebook, FIT)
    picture = form.locator("svg")
    form.get_by_role("slider", name="father_years").press("End")
    expect(picture).to_contain_text("father_years = 18, region = north")
    form.get_by_label("Pin this profile").check()
    form.get_by_role("combobox", name="region").select_option("south")
    expect(picture).to_contain_text("From: father_years = 18, region = north")
    expect(picture).to_contain_text("To: father_years = 18, region = south")


def test_fitting_by_hand_scores_each_move_and_reveals_the_best(open_notebook):
    _, form = start(open_notebook, BY_HAND)
    expect(row(form, 0).last).to_have_text("−257.16")
    for _ in range(13):
        form.get_by_role("slider", name="Intercept, gate 1").press("ArrowLeft")
    expect(row(form, 0).last).to_have_text("−196.01")
    form.get_by_label("Reveal the best fit").check()
    form.get_by_role("button", name="Move to the best fit").click()
    expect(row(form, 2)).to_have_text(["Total", "−208.41", "−208.41", "0.00"])


def test_every_draw_counts_and_each_runner_ends_at_their_level(open_notebook):
    source = GATES.format(levels=None)[:-1] + ', mode="sample")'
    _, form = start(open_notebook, source, delay=0.2)
    form.get_by_role("button", name="Draw a sample").click(click_count=3)
    expect(form).to_contain_text("Over 4 samples of 100")
    ends, centres, counts = form.locator("svg").first.evaluate(RUNNERS)
    nearest = [min(centres, key=lambda centre: abs(centre - end)) for end in ends]
    assert [nearest.count(centre) for centre in centres] == counts


RUNNERS = """svg => {
  const centre = e => { const box = e.getBoundingClientRect(); return box.x + box.width / 2 };
  const runners = [...svg.querySelectorAll('circle')];
  for (const runner of runners) {
    runner.style.animation = 'none';
    runner.style.offsetDistance = '100%';
  }
  const tallies = [...svg.querySelectorAll('text')].filter(e => /of.100$/.test(e.textContent));
  const levels = tallies.slice(-4);
  return [runners.map(centre), levels.map(centre), levels.map(e => parseInt(e.textContent))];
}"""


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_stored_untrusted_notebook_shows_everything(open_notebook, theme):
    gates = crm.Gates.from_counts([40, 30, 20, 10], AWKWARD)
    pages = [crm.explore(gates)._repr_mimebundle_()["text/html"], gates.steps().to_html()]
    cells = [nbformat.v4.new_code_cell("stored", execution_count=1) for _ in pages]
    for cell, html in zip(cells, pages, strict=True):
        cell.outputs = [nbformat.v4.new_output("display_data", {"text/html": html})]
    stored = nbformat.v4.new_notebook(cells=cells)
    stored.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    notebook = open_notebook(stored, theme)
    image = notebook.output(0).get_by_alt_text("Gate diagram")
    expect(image).to_have_js_property("naturalWidth", gates.diagram().width)
    expect(notebook.output(0).locator("tbody td:first-child")).to_have_text(AWKWARD)
    denominator = notebook.output(1).get_by_text("100", exact=True)
    expect(denominator).to_have_css("border-top-style", "solid")
    expect(denominator).to_have_css("display", "block")
    expect(notebook.output(1).get_by_text("/", exact=True).first).to_have_css("font-size", "0px")
    expect(notebook.page.locator("mjx-container")).to_have_count(0)


def test_a_link_to_the_manual_opens_a_rendered_page(lab, open_notebook):
    (lab.root / "manual.md").write_text("# A heading")
    stored = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("[more](manual.md)")])
    stored.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    page = open_notebook(stored).page
    page.get_by_role("link", name="more", exact=True).click()
    expect(page.locator(".jp-MarkdownViewer h1")).to_contain_text("A heading")


COLLISIONS = """() => [...document.querySelectorAll('svg')].flatMap((svg, number) => {
  const frame = svg.getBoundingClientRect(), found = [];
  const box = e => e.getBoundingClientRect();
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0
                      && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  const texts = [...svg.querySelectorAll('text')], ribbons = [...svg.querySelectorAll('path')];
  texts.forEach((text, index) => {
    const a = box(text), name = `${number}: ${text.textContent}`;
    if (a.left < frame.left || a.right > frame.right || a.top < frame.top
        || a.bottom > frame.bottom) found.push(`${name} is clipped`);
    for (const other of [...texts.slice(0, index), ...ribbons])
      if (meet(a, box(other))) found.push(`${name} meets ${other.textContent || 'the stream'}`);
  });
  return found;
})"""
LABELS = [
    "{}",
    "Did not complete any kind of secondary schooling, {}",
    "高等学校卒業（専門学校を含む）{}",
    "WWWWMMMMWWWWMMMMWWWWMMMM{}",
    "Высшее ОБРАЗОВАНИЕ {}",
]


@pytest.mark.parametrize("size", [*range(2, 13), 24, 40, 500])
def test_no_label_overlaps_or_is_clipped(browser, size):
    diagrams = []
    for label in LABELS:
        levels = [label.format(position) for position in range(size)]
        crowd = crm.Gates.from_counts([123_456_789] * size, levels)
        edges = crm.Gates.from_continue_probs(([1, 0.001, 0.99999, 0] * 125)[: size - 1], levels)
        diagrams += [
            crowd.diagram(level=levels[-1], title=levels[0] * 5),
            edges.diagram(event="stop", gate=size - 1, compare={levels[0] * 4: crowd}),
        ]
    with browser.new_page() as page:
        page.set_content("".join(f"<div>{diagram.to_svg()}</div>" for diagram in diagrams))
        assert page.locator("svg").count() == len(diagrams)
        assert page.evaluate(COLLISIONS) == []
