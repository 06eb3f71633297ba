"""The one widget. Python describes a form, and the browser reports what people do to it.

The browser numbers its messages. Each carries every edit that the kernel has not yet confirmed,
and perhaps an action. The kernel answers with the form's HTML, its values and that number. The
browser takes a value only for a control with no later edit, so typing is never overwritten.

Once things are quiet, a form that `draws_ahead` also sends its views for the next few arrow keys.
"""

import re
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import anywidget
from traitlets import Dict, Unicode

from crm_nb.display.progress import reporting_to
from crm_nb.display.text import latex_text, printable
from crm_nb.errors import CrmError, show, unknown
from crm_nb.widgets.actions import Download, Upload
from crm_nb.widgets.controls import Canvas, Control, Number
from crm_nb.widgets.outputs import Outputs, snapshot_bundle, view_bundle
from crm_nb.widgets.page import Alert, Content, Page

AHEAD_SECONDS = 0.04  # the longest that drawing ahead may keep a real edit waiting

_STATIC = files("crm_nb.widgets") / "static"
_MODULES = ("patch.js", "controls.js", "touch.js", "ahead.js", "channel.js", "files.js", "form.js")


def _script() -> str:
    """The modules as one, since a widget's script has no address to import the others from."""
    joined = "\n".join((_STATIC / name).read_text("utf-8") for name in _MODULES)
    return re.sub(r"^import .*\n", "", joined, flags=re.MULTILINE)


@dataclass
class Handle:
    """One control of a form. Setting its `value` is the same as changing it by hand."""

    form: "Form"
    name: str

    @property
    def value(self) -> Any:
        return self.form.values[self.name]

    @value.setter
    def value(self, value: Any) -> None:
        self.form.enter({self.name: value})


class Form(anywidget.AnyWidget):
    """Subclasses give `parts` and `snapshot`, and perhaps `changed`, and call this `__init__` last.

    `values` has each control's last good value, and `problems` what is wrong with any later one.
    `error` is what the last change or action raised, `error_source` the name of its control or
    button, and `alert` its message.

    A form may set `draws_ahead` if its view depends only on its values, and `changed` alters
    nothing but its own attributes and their dicts and lists.

    >>> from crm_nb.widgets.controls import Number
    >>> class Square(Form):
    ...     def parts(self):
    ...         return [Number("side", "Side"), f"Area: {self.values['side'] ** 2}"]
    >>> square = Square({"side": 2})
    >>> square.controls["side"].value = 3
    >>> "Area: 9" in square.html
    True
    """

    _esm = _script()
    _css = (_STATIC / "form.css").read_text("utf-8")
    html = Unicode().tag(sync=True)
    _reply = Dict().tag(sync=True)
    draws_ahead = False

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        self.values: dict[str, Any] = dict(values or {})
        self.typed: dict[str, str] = {}  # number boxes keep their spelling, such as "1e6" or "0."
        self.problems: dict[str, str] = {}
        self.error: Exception | None = None
        self.error_source = ""
        self.host: Form | None = None  # the form that this one is embedded in
        # Parts that have left the form stay here, since a press may already be on its way.
        self._named: dict[str, tuple[Form, Any]] = {}
        self._page = Page(self)
        self._confirmed: dict[str, int] = {}  # each browser view's last message
        self._chunks: dict[tuple[str, str], list[bytes]] = {}
        self._outputs = Outputs()
        self._lock = threading.RLock()  # messages can arrive on another thread while a cell runs
        html = self._draw()
        super().__init__(html=html, _reply=self._answer())
        self.on_msg(self._receive)

    def parts(self) -> Iterable[Content]:
        """The form as it should now be. This is called after every change and action."""
        raise NotImplementedError

    def changed(self, names: list[str]) -> None:
        """Respond to new values of these controls, the latest last."""

    def snapshot(self) -> tuple[str, str]:
        """The HTML and the plain text that a saved notebook shows."""
        return "", type(self).__name__

    def printed(self) -> str:
        """The snapshot as LaTeX, for a notebook's PDF export."""
        lines = (latex_text(line).replace(" ", r"\ ") for line in self.snapshot()[1].splitlines())
        body = "\n".join(rf"\mbox{{}}{line}\par" for line in lines)
        return rf"{{\footnotesize\ttfamily\raggedright\parskip=0pt {body}}}"

    @property
    def alert(self) -> str:
        if self.error is None:
            return ""
        return str(self.error) if isinstance(self.error, CrmError) else repr(self.error)

    @property
    def controls(self) -> dict[str, Handle]:
        """Each control by name."""
        return {
            name: Handle(self, name)
            for name, (owner, part) in self._named.items()
            if owner is self and isinstance(part, Control) and not isinstance(part, Canvas)
        }

    def put(self, values: Mapping[str, Any]) -> None:
        """Replace values, and whatever was typed for them, without calling `changed`."""
        for name, value in values.items():
            self.values[name] = value
            self.typed.pop(name, None)
            self.problems.pop(name, None)

    def enter(self, values: Mapping[str, Any]) -> None:
        """Change controls as a user would. A refused value is explained in the form."""
        with self._lock:
            self._edit([(*self._find(name), value) for name, value in values.items()], False)
            self.refresh()

    def press(self, name: str, *upload: str | bytes) -> Any:
        """Press a button, and give its action's result. An upload takes a file name and bytes."""
        with self._lock:
            result = self._act(name, *upload)
            self.refresh()
        return result

    def refresh(self) -> None:
        """Show the present state. Changes and actions do this themselves."""
        with self._lock:
            try:
                html = self._draw()
            except Exception as error:
                self.error, self.error_source = error, ""
                html = Alert().html(Page(self)) + self._last_drawn
            with self.hold_sync():
                self.html = html
                self._reply = self._answer()
        if self.host is not None:
            self.host.refresh()

    def say(self, words: str, share: float | None = None) -> None:
        """Show progress in the middle of an action, until it ends. `share` is from 0 to 1."""
        self.send({"say": words if share is None or not words else f"{words}: {share:.0%}"})

    @contextmanager
    def showing_errors(self, source: str = "") -> Iterator[None]:
        """Keep a failure for the form to show: one raised in a callback never reaches the page."""
        self.error, self.error_source = None, ""
        try:
            with reporting_to(self.say):
                yield
        except Exception as error:
            self.error, self.error_source = error, source

    def _draw(self) -> str:
        page = Page(self)
        self._last_drawn = page.html()
        self._page = page
        self._named |= page.named
        for owner, _ in page.named.values():
            if owner is not self:
                owner.host = self
        return self._last_drawn

    def _answer(self) -> dict[str, Any]:
        values = {
            address: part.shown_in(owner)
            for address, (owner, part) in self._page.named.items()
            if isinstance(part, Control)
        }
        return {"values": values, "confirmed": dict(self._confirmed), "ahead": self.draws_ahead}

    def _find(self, address: str) -> tuple["Form", Any]:
        if address not in self._named:
            raise unknown("control", address, self._named)
        return self._named[address]

    def _edit(self, edits: Iterable[tuple["Form", Control, Any]], from_browser: bool) -> None:
        accepted: dict[Form, list[str]] = {}
        for owner, control, given in edits:
            name = control.name
            try:
                owner.put({name: control.read(given) if from_browser else control.check(given)})
            except CrmError as error:
                owner.problems[name] = str(error)
            else:
                if not isinstance(control, Canvas):
                    accepted.setdefault(owner, []).append(name)
            if isinstance(control, Number) and (isinstance(given, str) or name in owner.problems):
                owner.typed[name] = str(given)
        for owner, names in accepted.items():
            with owner.showing_errors(names[-1]):
                owner.changed(names)

    def _act(self, address: str, *upload: Any) -> Any:
        owner, part = self._find(address)
        with owner.showing_errors(part.name):
            if isinstance(part, Upload):
                _check_upload(part, *upload)
            return part.action(*upload)

    def _receive(self, _: object, message: dict[str, Any], buffers: list[Any]) -> None:
        with self._lock:
            if message.get("settled"):
                if ahead := message.get("ahead"):
                    views = list(self._views_ahead(ahead["name"], ahead["values"]))
                    self.send(message | {"ahead": {"name": ahead["name"], "views": views}})
                if self._outputs:
                    self._outputs.renew(self._snapshot_bundle())
                return
            view = message["view"]
            confirmed, self._confirmed[view] = self._confirmed.get(view, 0), message["number"]
            try:
                edits = [
                    (*self._find(address), shown)
                    for address, shown, number in message["edits"]
                    if number > confirmed
                ]
                self._edit(edits, from_browser=True)
                if "press" in message:
                    self._pressed(view, message["press"])
                if "upload" in message:
                    self._uploaded(view, message, buffers)
            except Exception as error:
                self.error, self.error_source = error, ""
            self.refresh()

    def _views_ahead(self, name: str, values: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        """What each edit would show. A twin takes it, so a running cell never sees a trial."""
        deadline = time.perf_counter() + AHEAD_SECONDS
        for value in values:
            twin = type(self).__new__(type(self))  # with no connection to the browser
            for key, held in vars(self).items():
                twin.__dict__.setdefault(key, copy(held) if isinstance(held, dict | list) else held)
            with twin.showing_errors():
                twin._edit([(twin, self._find(name)[1], value)], from_browser=True)
                if not twin.error and not twin.problems:
                    yield value, {"html": twin._draw(), "values": twin._answer()["values"]}
            if time.perf_counter() > deadline:
                return

    def _pressed(self, view: str, address: str) -> None:
        result = self._act(address)
        if result is not None and isinstance(self._find(address)[1], Download):
            self.send({"view": view, "download": result[0]}, [result[1]])

    def _uploaded(self, view: str, message: dict[str, Any], buffers: list[Any]) -> None:
        """A file comes in chunks, since Jupyter drops the connection at a message of 10 MiB."""
        key = view, message["upload"]
        if message["first"]:
            self._chunks[key] = []
        self._chunks[key] += map(bytes, buffers)
        if message["last"]:
            content = b"".join(self._chunks.pop(key))
            self._act(message["upload"], message["file"], content)

    def _snapshot_bundle(self) -> dict[str, str]:
        return snapshot_bundle(*self.snapshot(), self.printed())

    def _ipython_display_(self, **_: object) -> None:
        _, metadata = super()._repr_mimebundle_() or ({}, {})  # Colab finds its manager here
        self._outputs.add(self.model_id, metadata, self._snapshot_bundle())

    def _repr_mimebundle_(self, **_: Any) -> Any:
        return view_bundle(self.model_id) | self._snapshot_bundle()

    def __repr__(self) -> str:
        return printable(self.snapshot()[1])


def _check_upload(upload: Upload, file: str, content: bytes) -> None:
    if len(content) > upload.most_bytes:
        raise CrmError(f"{show(file)} is over the limit of {upload.most_bytes / 1e6:g} MB.")
