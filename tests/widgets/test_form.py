"""The kernel's side of the front end, given the messages that a browser sends."""

import pytest

from crm_nb.widgets.actions import Button, Upload
from crm_nb.widgets.controls import Number, Slider, Text
from crm_nb.widgets.form import Form
from crm_nb.widgets.options import Checklist, Order, Select
from crm_nb.widgets.page import Embedded


class Demo(Form):
    def __init__(self, *extra):
        self.extra, self.notes = extra, []
        super().__init__({"count": 4, "share": 0.5})

    def parts(self):
        note = Button("note", "Note", lambda: self.notes.append(self.values["count"]))
        return [
            Number("count", "Count", whole=True, least=0),
            Slider("share", "Share", low=0, high=1),
            note if self.values["count"] != 9 else None,
            f"{1 / (self.values['count'] - 13)}",
            *self.extra,
        ]


def send(form, number, *edits, buffers=(), **action):
    form._handle_custom_msg({"view": "v", "number": number, "edits": edits, **action}, buffers)
    return form._reply["values"]


@pytest.mark.parametrize(
    "name, typed, value",
    [
        ("count", "1e6", 10**6),
        ("count", " 2,500 ", 2500),
        ("count", "7.0", 7),
        ("share", "1/4", 0.25),
        ("share", "−2.", -2),
    ],
)
def test_numbers_are_read_as_typed_and_keep_their_spelling(name, typed, value):
    form = Demo()
    assert send(form, 1, (name, typed, 1))[name] == typed
    assert (form.values[name], form.problems) == (value, {})


@pytest.mark.parametrize(
    "name, typed, message",
    [
        ("count", "2.5", "not a whole number"),
        ("count", "-1", "cannot be negative"),
        ("count", "", "Type a number"),
        ("share", "1,500", "without commas"),
        ("share", "1/0", "not a number"),
        ("share", "nan", "not a number"),
    ],
)
def test_bad_text_is_explained_until_it_is_mended(name, typed, message):
    form = Demo()
    send(form, 1, (name, typed, 1))
    assert send(form, 2, press="note")[name] == typed
    assert message in form.html
    assert form.values == {"count": 4, "share": 0.5}
    send(form, 3, (name, "1", 3))
    assert message not in form.html


def test_an_edit_that_comes_twice_does_not_undo_what_python_did_since():
    form = Demo()
    send(form, 1, ("count", "7", 1))
    form.put({"count": 0})
    send(form, 2, ("count", "7", 1), ("share", "1", 2))
    assert form.values == {"count": 0, "share": 1}
    assert form._reply["confirmed"] == {"v": 2}


def test_a_press_counts_even_if_its_button_has_just_gone():
    form = Demo()
    send(form, 1, ("count", "9", 1))
    send(form, 2, press="note")
    assert form.notes == [9]


def test_a_failure_in_drawing_is_shown_and_typing_is_kept():
    form = Demo()
    assert send(form, 1, ("count", "13", 1))["count"] == "13"
    assert "ZeroDivisionError" in form.html and 'data-name="count"' in form.html
    send(form, 2, ("count", "1", 2))
    assert "ZeroDivisionError" not in form.html


def test_options_travel_by_label_and_give_their_values():
    form = Demo(Select("one", "One", [1, "1", None]), Checklist("many", "Many", {"a": 1, "b": 2}))
    send(form, 1, ("one", "1 (2)", 1), ("many", ["b", "a"], 1))
    assert (form.values["one"], form.values["many"]) == ("1", (1, 2))
    send(form, 2, ("one", "gone", 2))
    assert "no longer on offer" in form.problems["one"]


def test_an_order_keeps_its_items():
    form = Demo(Order("order", "Order", value=(1, 2, 3)))
    send(form, 1, ("order", ["3", "1", "2"], 1))
    assert form.values["order"] == (3, 1, 2)
    form.controls["order"].value = [1, 2]
    assert form.values["order"] == (3, 1, 2) and "order" in form.problems


def test_labels_stay_text():
    label = '"><img src=x>'
    form = Demo(
        Text(label, label, note=label), Select("s", label, [label]), Order("o", "", value=[label])
    )
    assert "<img" not in form.html


def test_an_abandoned_upload_leaves_nothing_in_the_next():
    files = []
    form = Demo(Upload("file", "File", lambda *file: files.append(file)))
    for number, (chunk, first, last) in enumerate([(b"x", 1, 0), (b"a", 1, 0), (b"b", 0, 1)], 1):
        send(form, number, upload="file", file="f", first=first, last=last, buffers=[chunk])
    assert files == [("f", b"ab")]


def test_an_embedded_form_keeps_its_own_values():
    inner = Demo()
    outer = Demo(Embedded("inner", inner))
    send(outer, 1, ("inner/count", "5", 1), press="inner/note")
    assert (inner.notes, outer.notes, outer.values["count"]) == ([5], [], 4)
    inner.controls["count"].value = 6
    assert outer._reply["values"]["inner/count"] == "6"
