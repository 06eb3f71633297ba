"""Parts that hold a value: native HTML controls, each with a label.

A control only describes itself. Its value is in the form's `values`, under its name, and `value`
here is what that starts as. `show` and `read` convert to and from what the browser holds.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from html import escape
from numbers import Real
from typing import Any

from crm_nb.errors import CrmError, show
from crm_nb.widgets.number_text import read_number, spell_number
from crm_nb.widgets.page import Content, Owner, Page, Part

SLIDER_STEPS = 30  # a slider has between this many steps and ten times as many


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
class Canvas(Control):
    """HTML that is drawn to fit. Its value is its width in pixels, once a browser has said."""

    content: str = ""

    def body(self, page: Page, flags: str) -> str:
        return f'<div role="group" aria-label="{escape(self.label)}">{self.content}</div>'
