"""Controls that offer options: to choose among, or to put in order."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from crm_nb.display.text import one_line
from crm_nb.errors import CrmError, listing, show, unknown
from crm_nb.widgets.controls import Control
from crm_nb.widgets.page import Page

Options = Mapping[str, Any] | Iterable[Any]  # labels to values, or values that label themselves


@dataclass
class Choice(Control):
    """A control with options. They travel by label, so a late answer cannot mean another one."""

    options: Options = ()

    def __post_init__(self) -> None:
        self.by_label = _by_label(self.options)

    def show(self, value: Any) -> Any:
        return next((label for label, option in self.by_label.items() if option == value), None)

    def read(self, shown: Any) -> Any:
        if shown is not None and shown not in self.by_label:
            raise CrmError(f"{show(shown)} is no longer on offer. Choose again.")
        return self.by_label.get(shown)

    def check(self, value: Any) -> Any:
        label = Choice.show(self, value)
        if label is None and value is not None:
            raise unknown("option", value, self.by_label.values())
        return Choice.read(self, label)

    def boxes(self, attributes: str, contents: Iterable[str]) -> list[str]:
        return [
            f'<label><input {attributes} value="{escape(label)}"><span>{content}</span></label>'
            for label, content in zip(self.by_label, contents, strict=True)
        ]


@dataclass(kw_only=True)
class Select(Choice):
    """A drop-down. While its value is none of the options, it shows `placeholder`."""

    placeholder: str = "choose…"

    def body(self, page: Page, flags: str) -> str:
        options = [f"<option value disabled hidden>{escape(self.placeholder)}</option>"]
        options += [
            f'<option value="{label}">{label}</option>' for label in map(escape, self.by_label)
        ]
        return self.labelled(f"<select{flags}>{''.join(options)}</select>")


@dataclass(kw_only=True)
class Radio(Choice):
    """One choice, all in view. `markup` has HTML to show for each option, in place of its label."""

    markup: Sequence[str] = ()
    submit: str = ""

    def body(self, page: Page, flags: str) -> str:
        attributes = f'type="radio" name="crm {escape(page.prefix + self.name)}"'
        if self.submit:
            attributes += f' data-submit="{escape(page.prefix + self.submit)}"'
        contents = self.markup or map(escape, self.by_label)
        return self.under_legend(self.boxes(attributes, contents), flags)


@dataclass(kw_only=True)
class Checklist(Choice):
    """Any number of choices. Its value is a tuple, in the order of the options."""

    value: Any = ()

    def show(self, value: Any) -> list[str]:
        return [label for label, option in self.by_label.items() if option in value]

    def read(self, shown: Any) -> tuple[Any, ...]:
        return tuple(option for label, option in self.by_label.items() if label in shown)

    def check(self, value: Any) -> tuple[Any, ...]:
        return self.read(self.show([Choice.check(self, option) for option in value]))

    def body(self, page: Page, flags: str) -> str:
        return self.under_legend(self.boxes('type="checkbox"', map(escape, self.by_label)), flags)


@dataclass(kw_only=True)
class Order(Control):
    """Its value is a tuple of items, which buttons and the up and down keys rearrange."""

    value: Any = ()

    def html(self, page: Page) -> str:
        self.by_label = _by_label(page.owner.values.get(self.name, self.value))
        return super().html(page)

    def show(self, value: Any) -> list[str]:
        return list(_by_label(value))

    def read(self, shown: Any) -> tuple[Any, ...]:
        if sorted(shown) != sorted(self.by_label):
            raise CrmError(f"The list now has {listing(self.by_label)}. Put those in order.")
        return tuple(self.by_label[label] for label in shown)

    def body(self, page: Page, flags: str) -> str:
        rows = [
            f'<div data-key="{label}" data-item="{label}">'
            f'<button type="button" data-move="-1" aria-label="Move {label} up">↑</button>'
            f'<button type="button" data-move="1" aria-label="Move {label} down">↓</button>'
            f"<span>{label}</span></div>"
            for label in map(escape, self.by_label)
        ]
        return self.under_legend(rows, flags)


def _by_label(options: Options) -> dict[str, Any]:
    if isinstance(options, Mapping):
        pairs = list(options.items())
    else:
        pairs = [(option, option) for option in options]
    seen: Counter[str] = Counter()
    labelled = {}
    for name, option in pairs:
        label = one_line(name) or "(blank)"
        seen[label] += 1
        labelled[label if seen[label] == 1 else f"{label} ({seen[label]})"] = option
    return labelled
