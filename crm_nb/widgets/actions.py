"""Parts that do something: buttons, downloads and uploads."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from html import escape

from crm_nb.widgets.page import Page, Part

MOST_UPLOAD_BYTES = 500_000_000


@dataclass(frozen=True)
class Button(Part):
    """Calls `action` once the form has everything typed before the press.

    A double click is one press, unless the button is meant to `repeat`.
    """

    name: str
    label: str
    action: Callable[[], object]
    _: KW_ONLY
    primary: bool = False
    repeat: bool = False
    disabled: bool = False

    def html(self, page: Page) -> str:
        flags = ' class="crm-primary"' * self.primary + " data-repeat" * self.repeat
        flags += " disabled" * self.disabled
        label = escape(self.label)
        return f'<button type="button" data-press="{page.add(self)}"{flags}>{label}</button>'


@dataclass(frozen=True)
class Download(Button):
    """A button whose `action` gives a file's name and bytes, for the browser to save."""

    action: Callable[[], tuple[str, bytes]]


@dataclass(frozen=True)
class Upload(Part):
    """A file chooser that calls `action(file name, bytes)`. `accept` lists endings: ".csv,.tsv"."""

    name: str
    label: str
    action: Callable[[str, bytes], object]
    _: KW_ONLY
    accept: str = ""
    most_bytes: int = MOST_UPLOAD_BYTES

    def html(self, page: Page) -> str:
        chooser = (
            f'<input type="file" accept="{escape(self.accept)}" data-most="{self.most_bytes}">'
        )
        return (
            f'<div class="crm-control" data-upload="{page.add(self)}">'
            f"<label><span>{escape(self.label)}</span>{chooser}</label></div>"
        )
