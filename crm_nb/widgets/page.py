"""How a form's parts are laid out, and turned into one piece of HTML."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from typing import Any, Protocol, TypeAlias


class Owner(Protocol):
    """What parts need from the form that they belong to."""

    values: dict[str, Any]
    typed: dict[str, str]
    problems: dict[str, str]
    alert: str

    def parts(self) -> Iterable["Content"]: ...


class Part:
    """Anything that a form shows."""

    def html(self, page: "Page") -> str:
        raise NotImplementedError


Content: TypeAlias = Part | str | None  # a string is HTML, and None shows nothing


@dataclass
class Page:
    """One pass over a form's parts, which collects the named ones.

    A part's address is its name, after the names of any forms that it is embedded in.
    """

    owner: Owner
    prefix: str = ""
    named: dict[str, tuple[Any, Any]] = field(default_factory=dict)  # address: (owner, part)
    has_alert: bool = False

    def html(self) -> str:
        """The owner's parts, under its alert unless they give that a place."""
        body = self.join(self.owner.parts())
        return body if self.has_alert else Alert().html(self) + body

    def join(self, parts: Iterable[Content]) -> str:
        return "".join(
            f'<div class="crm-pane">{part}</div>' if isinstance(part, str) else part.html(self)
            for part in parts
            if part
        )

    def add(self, part: Any) -> str:
        """Record a named part, and give its address for use in an attribute."""
        address = self.prefix + part.name
        if address in self.named:
            raise ValueError(f"Two parts of a form are named {address!r}.")
        self.named[address] = self.owner, part
        return escape(address).replace("\r", "&#13;")  # or HTML would read it as a line feed


class Group(Part):
    """Parts one under another. With a `label`, they are boxed under it."""

    look = "column"

    def __init__(self, *parts: Content, label: str = "") -> None:
        self.parts, self.label = parts, label

    def html(self, page: Page) -> str:
        known = len(page.named)
        body = page.join(self.parts)
        # Known by its first control, a group keeps its elements when others come and go.
        first = list(page.named)[known : known + 1]
        key = f' data-key="{self.look} {escape(first[0])}"' if first else ""
        if not self.label:
            return f'<div class="crm-{self.look}"{key}>{body}</div>'
        legend = f"<legend>{escape(self.label)}</legend>"
        return f'<fieldset class="crm-{self.look} crm-boxed"{key}>{legend}{body}</fieldset>'


class Row(Group):
    """Parts side by side at their own widths, wrapping when there is no room."""

    look = "row"


class Columns(Group):
    """Parts in as many equal columns as there is room for."""

    look = "columns"


class Split(Group):
    """Two parts: a narrow one that scrolls, beside a wide one or, on a small screen, under it."""

    look = "split"


class Hidden(Part):
    """Controls that are not on show, but that Python can still set. They need values already."""

    def __init__(self, *controls: Part) -> None:
        self.controls = controls

    def html(self, page: Page) -> str:
        for control in self.controls:
            page.add(control)
        return ""


@dataclass(frozen=True)
class Alert(Part):
    """The place for the form's last error. Without one, that goes at the top."""

    def html(self, page: Page) -> str:
        page.has_alert = True
        return f'<div class="crm-alert" role="alert" data-key="!">{escape(page.owner.alert)}</div>'


@dataclass(frozen=True)
class Status(Part):
    """HTML that screen readers announce when it changes. Keep it in the form while empty."""

    name: str
    content: str = ""

    def html(self, page: Page) -> str:
        key = escape(self.name)
        return f'<div class="crm-pane" role="status" data-key="status {key}">{self.content}</div>'


@dataclass(frozen=True)
class Embedded(Part):
    """Another form inside this one. It keeps its own values, errors and callbacks."""

    name: str
    form: Owner

    def html(self, page: Page) -> str:
        prefix = f"{page.prefix}{self.name}/"
        body = Page(self.form, prefix, page.named).html()
        scope = escape(prefix)
        return f'<div class="crm-column" data-key="{scope}" data-scope="{scope}">{body}</div>'
