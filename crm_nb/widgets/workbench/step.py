"""What the four steps share: controls tied to choices, lists of columns, hints and refusals."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from crm_nb.display.text import html_text
from crm_nb.errors import CrmError, Remedy
from crm_nb.widgets.actions import Button, Download, Upload
from crm_nb.widgets.controls import Control, Text
from crm_nb.widgets.form import Form
from crm_nb.widgets.options import Checklist, Select
from crm_nb.widgets.page import Alert, Content, Group, Row
from crm_nb.widgets.workbench.choices import Choices, set_option
from crm_nb.widgets.workbench.hints import Hint, find_hints
from crm_nb.widgets.workbench.remedies import can_follow
from crm_nb.widgets.workbench.study import Study
from crm_nb.widgets.workbench.tables import LoadedTable
from crm_nb.widgets.workbench.values import Levels

MOST_LISTED = 100  # columns in a list; a wider table gets a search box
MOST_HINTS = 6
NONE = "(none)"

Setter = Callable[[Any], None]
Action = TypeVar("Action", Button, Download, Upload)


class Step:
    """One box of the form, drawn afresh from the choices after every change.

    A setter holds the choices that it was drawn from. So an edit that arrives just after a change
    of table goes to the table that the user was looking at, and never to the new one.
    """

    title: str
    choices: Choices
    table: LoadedTable

    def __init__(self, form: Form, study: Study) -> None:
        self.form, self.study = form, study
        self.setters: dict[str, Setter] = {}
        self._bound: dict[str, Any] = {}
        self._actions: set[str] = set()

    def draw(self) -> Content:
        if self.study.choices is None or self.study.table is None:
            return None
        self.choices, self.table = self.study.choices, self.study.table
        return Group(*self.parts(), label=self.title)

    def parts(self) -> list[Content]:
        raise NotImplementedError

    def bind(self, control: Control, setter: Setter) -> Control:
        """A control that shows its `value`, and passes any new one to `setter`."""
        name, value = control.name, control.value
        if value not in (self._bound.get(name), self.form.values.get(name)):
            self.form.put({name: value})  # set from elsewhere, so what was typed no longer counts
        self.form.values[name] = self._bound[name] = value
        self.setters[name] = setter
        return control

    def bind_field(self, control: Control, owner: object, field: str) -> Control:
        """A control for one field of the choices."""

        def assign(value: Any) -> None:
            setattr(owner, field, list(value) if isinstance(value, tuple) else value)

        control.value = getattr(owner, field)
        return self.bind(control, assign)

    def bind_option(self, control: Control, default: Any = None) -> Control:
        """A control for the option of `fit` that it is named after."""
        control.value = self.choices.options.get(control.name, default)
        return self.bind(control, partial(set_option, self.choices.options, control.name))

    def action(self, action: Action) -> Action:
        self._actions.add(action.name)
        return action

    def button(self, name: str, label: str, action: Callable[[], object]) -> Button:
        return self.action(Button(name, label, action))

    def alert(self) -> Content:
        """The form is taller than a screen, so an error goes beside the step that caused it."""
        source = self.form.error_source
        return Alert() if source in self.setters or source in self._actions else None

    def listed(self, chosen: Iterable[str | None] = ()) -> list[str]:
        """The columns to offer. Those chosen are always among them, even if the file lacks them."""
        names, kept = self.table.names, [name for name in chosen if name is not None]
        if len(names) > MOST_LISTED:
            sought = self.form.values.get("search", "").strip().casefold()
            found = {*[name for name in names if sought in name.casefold()][:MOST_LISTED], *kept}
            names = [name for name in names if name in found]
        return [*names, *(name for name in kept if name not in self.table.frame)]

    def column_select(self, name: str, label: str, chosen: str | None, note: str = "") -> Select:
        options = [(NONE, None), *((column, column) for column in self.listed([chosen]))]
        return Select(name, label, dict(options), note=note)

    def column_field(self, field: str, label: str, note: str = "") -> Control:
        select = self.column_select(field, label, getattr(self.choices, field), note)
        return self.bind_field(select, self.choices, field)

    def column_option(self, role: str, label: str, note: str = "") -> Control:
        chosen = self.choices.options.get(role)
        return self.bind_option(self.column_select(role, label, chosen, note))

    def refusal(self, error: CrmError | None, follow: Callable[[Remedy], None]) -> Content:
        if error is None:
            return None
        return Group(warning(str(error), role="alert"), self.remedies(error.remedies, follow))

    def remedies(self, remedies: Iterable[Remedy], follow: Callable[[Remedy], None]) -> Content:
        by_label = {remedy.label: remedy for remedy in remedies if can_follow(remedy)}
        buttons = [
            self.button(f"remedy: {label}", label, partial(follow, remedy))
            for label, remedy in by_label.items()
        ]
        return Row(*buttons) if buttons else None

    def hints(self, names: Iterable[str], prefix: str) -> list[Content]:
        present = [name for name in names if name in self.table.frame]
        found = [hint for name in present for hint in find_hints(name, self.choices, self.table)]
        parts = [self._hint(hint, prefix) for hint in found[:MOST_HINTS]]
        if found[MOST_HINTS:]:
            parts.append(note(f"{len(found) - MOST_HINTS:,} more will show as you settle these."))
        return parts

    def _hint(self, hint: Hint, prefix: str) -> Content:
        if not hint.fixes:
            return note(hint.text)
        dismiss = partial(self.choices.column(hint.column).dismissed.append, hint.topic)
        fixes = hint.fixes | {f"Leave {hint.column} as it is": dismiss}
        name = f"{prefix} {hint.column}, {hint.topic}"
        buttons = [self.button(f"{name}: {label}", label, fix) for label, fix in fixes.items()]
        return Row(warning(hint.text), *buttons)

    def regrouping(self, key: str, noun: str, levels: Levels, taken: Iterable[str] = ()) -> Group:
        """Ticks and buttons to merge or leave out levels or groups, and to undo that."""
        form, grouping = self.form, levels.grouping
        ticks, name = f"ticked {key}", f"merged name {key}"

        def merge() -> None:
            levels.merge(form.values[ticks], form.values[name], taken)
            form.put({ticks: (), name: ""})

        def drop() -> None:
            levels.drop(form.values[ticks])
            form.put({ticks: ()})

        options = {_with_rows(level.name, level.rows): level.name for level in levels.ordered}
        undoing: dict[str, Callable[[], object]] = {}
        for merged in grouping.merged:
            undoing[f"Split {merged}"] = partial(grouping.merged.pop, merged, None)
        for text in grouping.dropped:
            undoing[f"Bring back {text}"] = partial(_without, grouping.dropped, text)
        undo = [self.button(f"{key}: {label}", label, act) for label, act in undoing.items()]
        return Group(
            Checklist(ticks, f"{noun.capitalize()} to merge or leave out", options),
            Row(
                Text(name, f"Name for the merged {noun} (optional)", submit=f"merge {key}"),
                self.button(f"merge {key}", f"Merge the ticked {noun}", merge),
                self.button(f"drop {key}", f"Leave out the ticked {noun}", drop),
            ),
            Row(*undo) if undo else None,
        )


def note(text: str) -> str:
    return f'<div class="crm-note">{html_text(text)}</div>'


def warning(text: str, role: str = "note") -> str:
    return f'<div class="crm-alert" role="{role}">{html_text(text)}</div>'


def _with_rows(name: str, rows: int) -> str:
    return f"{name} ({rows:,})" if rows else name


def _without(texts: list[str], text: str) -> None:
    texts[:] = [other for other in texts if other != text]
