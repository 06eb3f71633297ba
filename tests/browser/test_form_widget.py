"""The front end, worked with real keys and clicks."""

import hashlib

import pytest
from playwright.sync_api import expect

DEMO = """
import hashlib
from crm_nb.widgets.actions import Button, Download, Upload
from crm_nb.widgets.controls import Checkbox, Fold, Slider, Text
from crm_nb.widgets.options import Checklist, Order, Radio, Select
from crm_nb.widgets.form import Form
from crm_nb.widgets.page import Columns, Group, Row

class Demo(Form):
    log = ()

    def note(self, entry):
        self.log += (entry,)

    def take(self, name, content):
        self.note(hashlib.md5(content).hexdigest())

    def parts(self):
        answer = Text("answer", "Answer", submit="check")
        check = Button("check", "Check", lambda: self.note(self.values["answer"]), primary=True)
        long = len(self.values.get("answer", "")) > 3
        return [
            "A long answer" if long else None,
            Group(answer, check, label="Boxed") if long else Row(answer, check),
            Columns(
                Slider("age", "Age", low=18, high=65, value=30),
                Select("fruit", "Fruit", ["apple", "raisin", "banana"], value="apple"),
                Radio("side", "Side", ["left", "right"], value="left"),
                Checklist("extras", "Extras", {"One": 1, "Two": 2}),
                Order("order", "Order", value=("low", "high", "middle")),
                Checkbox("tick", "Tick"),
            ),
            Fold("more", "More", [Text("notes", "Notes", lines=3, lazy=True)]),
            Row(
                Button("open", "Unfold", lambda: self.put({"more": True})),
                Button("fail", "Fail", lambda: 1 / 0),
                Download("get", "Get", lambda: ("a.txt", self.values["answer"].encode())),
                Upload("file", "File", self.take, most_bytes=20_000_000),
            ),
            f"<p id='state'>{self.values}</p><p id='log'>{list(self.log)}</p>",
        ]

    def snapshot(self):
        return f"Stored: {self.values['answer']}", "stored"

Demo()
"""


@pytest.fixture
def demo(open_notebook):
    return open_notebook([DEMO]).run().page


def test_typing_survives_a_slow_link_and_a_change_of_shape(open_notebook):
    page = open_notebook([DEMO], delay=0.2).run().page
    page.get_by_label("Answer").click()
    page.keyboard.type("0.8 0.625 0.4", delay=70)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Check", exact=True).dblclick()
    expect(page.locator("#log")).to_contain_text("'0.8 0.625 0.4'")
    page.get_by_label("Answer").fill("next")
    page.get_by_role("button", name="Check", exact=True).dblclick()
    page.get_by_role("button", name="Fail").click()
    expect(page.locator(".crm-alert").first).to_contain_text("ZeroDivisionError")
    assert page.locator("#log").inner_text().count("next") == 1


def test_keys_work_the_controls_and_not_the_notebook(demo):
    demo.get_by_label("Fruit").focus()
    for key in ["r", "ArrowDown", "Tab", "ArrowDown", "Tab", "Tab", "Space"]:
        demo.keyboard.press(key)
    demo.get_by_role("button", name="Move high up").focus()
    demo.keyboard.press("ArrowDown")
    demo.keyboard.press("ArrowUp")
    demo.keyboard.press("ArrowUp")
    demo.get_by_role("slider", name="Age").press("ArrowRight")
    demo.get_by_role("textbox", name="Age").press("ArrowUp")
    expect(demo.locator("#state")).to_contain_text(
        "'age': 32.0, 'fruit': 'banana', 'side': 'right', 'extras': (2,), "
        "'order': ('high', 'low', 'middle')"
    )
    assert demo.locator(".jp-Notebook .jp-Cell").count() == 1
    assert demo.locator(".jp-RawCell").count() == 0


def test_python_opens_a_fold_and_a_lazy_box_reports_on_leaving(demo):
    demo.get_by_role("button", name="Unfold").click()
    demo.get_by_label("Notes").click()
    demo.keyboard.type("a\nb")
    expect(demo.locator("#state")).to_contain_text("'notes': ''")
    demo.get_by_text("More", exact=True).click()
    expect(demo.locator("#state")).to_contain_text(r"'more': False, 'notes': 'a\nb'")


def test_a_fold_stays_open_when_another_edit_follows_at_once(demo):
    """A busy browser tells of a fold's opening only after the next input."""
    demo.get_by_label("Tick").evaluate(
        "tick => { tick.form.querySelector('summary').click(); tick.click() }"
    )
    expect(demo.locator("#state")).to_contain_text("'tick': True, 'more': True")
    demo.get_by_text("More", exact=True).press("Enter")
    expect(demo.get_by_label("Notes")).to_be_hidden()


def test_files_go_both_ways(demo, tmp_path):
    file = tmp_path / "large.bin"
    for content in (bytes(range(251)) * 50_000, b""):
        file.write_bytes(content)
        demo.locator(".crm-form [type=file]").set_input_files(file)
        expect(demo.locator("#log")).to_contain_text(hashlib.md5(content).hexdigest())
    file.write_bytes(bytes(20_000_001))
    demo.locator(".crm-form [type=file]").set_input_files(file)
    expect(demo.locator(".crm-notice")).to_contain_text("over the limit of 20 MB")
    demo.get_by_label("Answer").fill("é")
    with demo.expect_download() as download:
        demo.get_by_role("button", name="Get", exact=True).click()
    assert download.value.suggested_filename == "a.txt"
    assert download.value.path().read_text("utf-8") == "é"


def test_the_snapshot_is_current_after_a_restart(open_notebook):
    notebook = open_notebook([DEMO]).run()
    notebook.page.get_by_label("Answer").fill("42")
    expect(notebook.page.locator(".crm-snapshot")).to_have_text("Stored: 42")
    expect(notebook.page.locator(".crm-snapshot")).to_be_hidden()
    notebook.save().restart().reopen()
    expect(notebook.page.get_by_text("model not found")).to_be_attached()
    assert notebook.output(0).inner_text().strip() == "Stored: 42"
