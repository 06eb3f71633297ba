"""Parts that hold a value: native HTML controls, each with a label.

A control only describes itself. Its value is in the form's `values`, under its name, and `value`
here is what that starts as. `show` and `read` convert to and from what the browser holds.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from html import escape
from numbers import Real
from typing import Any

from crm_nb.display.text import one_line
from crm_nb.errors import CrmError, listing, show, unknown
from crm_nb.widgets.number_text import read_number, spell_number
from crm_nb.widgets.page import Content, Owner, Page, Part

SLIDER_STEPS = 30  # a slider has between this many steps and ten times as many

Options = Mapping[str, Any] | Iterable[Any]  # labels to values, or values that label themselves


@dataclass
class Control(Part):
    """`note` is a line of plain text under the control."""

    name: str
    label: str
    _: KW_ONLY
    value: Any = None
    note: str = ""
    disabled: bool = False

    def show(self, value: Any) -> Any:
        return value

    def read(self, shown: Any) -> Any:
        return shown

    def check(self, value: Any) -> Any:
        """A value that Python gave, if a user could have given it."""
        return self.read(self.show(value))

    def shown_in(self, owner: Owner) -> Any:
        typed = owner.typed.get(self.name)
        return self.show(owner.values[self.name]) if typed is None else typed

    def html(self, page: Page) -> str:
        address, owner = page.add(self), page.owner
        owner.values.setdefault(self.name, self.value)
        problem = owner.problems.get(self.name, "")
        flags = " disabled" * self.disabled + ' aria-invalid="true"' * bool(problem)
        body = self.body(page, flags)
        if self.note:
            body += f'<div class="crm-note">{escape(self.note)}</div>'
        if problem:
            body += f'<div class="crm-alert" role="alert">{escape(problem)}</div>'
        kind = type(self).__name__.lower()
        return f'<div class="crm-control" data-kind="{kind}" data-name="{address}">{body}</div>'

    def body(self, page: Page, flags: str) -> str:
        raise NotImplementedError

    def labelled(self, element: str) -> str:
        return f"<label><span>{escape(self.label)}</span>{element}</label>"

    def under_legend(self, elements: Iterable[str], flags: str) -> str:
        legend = f"<legend>{escape(self.label)}</legend>"
        return (
            f'<fieldset{flags}>{legend}<div class="crm-list">{"".join(elements)}</div></fieldset>'
        )


@dataclass(kw_only=True)
class Text(Control):
    """A text box. Enter presses the button named `submit`; with several `lines`, Ctrl+Enter does.

    A `lazy` box reports on Enter or on leaving it, and not at every key.
    """

    value: Any = ""
    placeholder: str = ""
    lines: int = 1
    submit: str = ""
    lazy: bool = False

    def show(self, value: Any) -> str:
        return "" if value is None else str(value)

    def body(self, page: Page, flags: str) -> str:
        flags += f' placeholder="{escape(self.placeholder)}" spellcheck="false"'
        flags += " data-lazy" * self.lazy
        if self.submit:
            flags += f' data-submit="{escape(page.prefix + self.submit)}"'
        if self.lines > 1:
            return self.labelled(f'<textarea rows="{self.lines}"{flags}></textarea>')
        return self.labelled(f'<input type="text"{flags}>')


@dataclass(kw_only=True)
class Number(Control):
    """A box for an exact number, which the up and down keys change by `step`.

    It is a text box, since a browser's number box drops characters without a word.
    """

    value: Any = 0
    whole: bool = False
    least: float = -math.inf
    most: float = math.inf
    step: float = 1

    def show(self, value: Any) -> str:
        return spell_number(value)

    def read(self, shown: Any) -> float:
        return self.check(read_number(shown, self.whole))

    def check(self, value: Any) -> float:
        if isinstance(value, str):
            return self.read(value)
        if not isinstance(value, Real) or not math.isfinite(value):
            raise CrmError(f"{show(value)} is not a finite number.")
        number = float(value)
        if self.whole and not number.is_integer():
            raise CrmError(f"{show(number)} is not a whole number.")
        if number < self.least:
            limit = "negative" if self.least == 0 else f"less than {show(self.least)}"
            raise CrmError(f"This cannot be {limit}.")
        if number > self.most:
            raise CrmError(f"This cannot be more than {self.most:,.15g}.")
        return int(number) if self.whole else number

    def body(self, page: Page, flags: str) -> str:
        limits = f'data-step="{self.step}" data-least="{self.least}" data-most="{self.most}"'
        return self.labelled(f'<input type="text" spellcheck="false" {limits}{flags}>')


@dataclass(kw_only=True)
class Slider(Number):
    """A handle that spans `low` to `high`, beside a box that also takes values beyond them."""

    low: float
    high: float
    whole_steps: bool = False

    def __post_init__(self) -> None:
        step = 10.0 ** math.floor(math.log10((self.high - self.low or 1) / SLIDER_STEPS))
        self.step = max(step, 1) if self.whole or self.whole_steps else step

    def body(self, page: Page, flags: str) -> str:
        # The ends are rounded outwards to a step, and the browser holds values to the true ones.
        first = math.floor(round(self.low / self.step, 6)) * self.step
        last = math.ceil(round(self.high / self.step, 6)) * self.step
        span = f'min="{first:.15g}" max="{last:.15g}" step="{self.step:.15g}"'
        span += f' data-low="{self.low:.15g}" data-high="{self.high:.15g}"'
        handle = f'<input type="range" aria-label="{escape(self.label)}" {span}{flags}>'
        return super().body(page, flags) + handle


@dataclass(kw_only=True)
class Checkbox(Control):
    """True or false."""

    value: Any = False

    def show(self, value: Any) -> bool:
        return bool(value)

    def body(self, page: Page, flags: str) -> str:
        return f'<label><input type="checkbox"{flags}><span>{escape(self.label)}</span></label>'


@dataclass
class Fold(Control):
    """A section that folds away under its label. Its value is whether it is open."""

    parts: Sequence[Content] = ()

    def __post_init__(self) -> None:
        self.value = bool(self.value)

    def show(self, value: Any) -> bool:
        return bool(value)

    def body(self, page: Page, flags: str) -> str:
        inside = f'<div class="crm-column">{page.join(self.parts)}</div>'
        return f"<details><summary>{escape(self.label)}</summary>{inside}</details>"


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


@dataclass
class Canvas(Control):
    """HTML that is drawn to fit. Its value is its width in pixels, once a browser has said."""

    content: str = ""

    def body(self, page: Page, flags: str) -> str:
        return f'<div role="group" aria-label="{escape(self.label)}">{self.content}</div>'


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
