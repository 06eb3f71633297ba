"""`workbench`: a form that takes a file through to a fit, for people who write no Python."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as w
import pandas as pd

from crm_nb.data import datasets
from crm_nb.data.reading import MISSING
from crm_nb.display.table import Table, html_note, html_title
from crm_nb.errors import CrmError
from crm_nb.fitting.results import Fit
from crm_nb.widgets import workbench_analysis as analysis
from crm_nb.widgets.explore import explore
from crm_nb.widgets.shell import Shell, labelled
from crm_nb.widgets.workbench_analysis import Choices, Source
from crm_nb.widgets.workbench_upload import Upload, refusal

ROLES = {
    "counts": "People per row",
    "weights": "Sampling weights",
    "cluster": "Clusters",
    "strata": "Strata",
    "censored": "Still under way",
}
EVENTS = [("continuing beyond a level", "continue"), ("stopping at a level", "stop")]
SHAPES = [("one column", False), ("a column of counts for each level", True)]
DECIMALS = [("work it out", None), ("point", "."), ("comma", ",")]
INVITATION = (
    "Run this cell to open the workbench: choose your data, put the outcome's levels in order, "
    "choose the event and covariates, and press Fit."
)
_control = partial(labelled, width="28em")


def workbench() -> "Workbench":
    """A form for fitting a file or a bundled set. It shows the code that repeats each fit.

    After a fit, the result is in `.fit` and the code in `.code`.

    >>> workbench().fit is None
    True
    """
    return Workbench()


class Workbench(Shell):
    """The form's controls, wired to `workbench_analysis`."""

    def __init__(self) -> None:
        self.data, self.code = pd.DataFrame(), ""
        self.fit: Fit | None = None
        self._upload: list[Source] = []
        self._acting = False
        self.source = _control(w.Dropdown, "Data")
        self.sheet = _control(w.Text, "Excel sheet", continuous_update=False)
        self.decimal = _control(w.Dropdown, "Decimal mark", options=DECIMALS)
        self.missing = _control(w.Text, "Also missing", continuous_update=False)
        self.missing.placeholder = "codes such as -9; n/a"
        self.wide = _control(w.Dropdown, "The outcome is", options=SHAPES)
        self.outcome = _control(w.Dropdown, "Outcome")
        self.level_columns = _control(w.SelectMultiple, "Columns of counts", rows=5)
        self.order = _control(w.Select, "Levels, lowest first", rows=5)
        self.event = _control(w.Dropdown, "Event", options=EVENTS, value=None)
        self.covariates = _control(w.SelectMultiple, "Covariates", rows=8)
        self.as_groups = _control(w.SelectMultiple, "Treat as groups", rows=3)
        self.common = _control(w.Checkbox, "Common slopes")
        self.roles = {role: _control(w.Dropdown, label) for role, label in ROLES.items()}
        self.preview, self.results = w.HTML(), w.VBox()
        self._alerts = {step: w.HTML(layout={"min_height": "0"}) for step in (1, 2, 3)}
        super().__init__(self._form(), snapshot=lambda: (html_note(INVITATION), INVITATION))
        self._look_for_files()
        self._offer_columns()
        self._when(1, [self.source, self.sheet, self.decimal, self.missing], self._load)
        self._when(2, [self.wide, self.outcome, self.level_columns], self._offer_levels)
        self._when(3, [self.covariates], self._offer_groups)
        self._when(3, [self.event, self.as_groups, self.common, *self.roles.values()], lambda: None)

    def _form(self) -> list[w.Widget]:
        def step(title: str, note: str) -> w.HTML:
            return w.HTML(
                f'<div style="line-height:1.4">{html_title(title)}{html_note(note)}</div>'
            )

        def row(*items: w.Widget) -> w.HBox:
            return w.HBox(items, layout={"flex_flow": "row wrap"})

        file_options = w.VBox([self.sheet, self.decimal, self.missing])
        moves = [
            self._button(2, "Move up", lambda: self._move(-1)),
            self._button(2, "Move down", lambda: self._move(1)),
        ]
        return [
            step("1. Data", "A bundled set, or your own CSV, TSV, Excel, Stata or SPSS file."),
            row(self.source, self._button(1, "Look for files", self._look_for_files)),
            Upload(lambda name, content: self._act(1, lambda: self._receive(name, content))),
            w.Accordion([file_options], titles=["Options for your own file"]),
            self._alerts[1],
            self.preview,
            step("2. Outcome", "Check the order: the first level is where everyone starts."),
            self.wide,
            self.outcome,
            self.level_columns,
            row(self.order, w.VBox(moves)),
            self._alerts[2],
            step(
                "3. Model",
                "Hold Ctrl or ⌘ to choose several covariates. If a covariate's numbers are only "
                "codes, choose it again under Treat as groups. The other columns are optional.",
            ),
            row(
                w.VBox([self.event, self.covariates, self.as_groups]),
                w.VBox([*self.roles.values(), self.common]),
            ),
            self._button(3, "Fit", self._fit, button_style="primary"),
            self._alerts[3],
            self.results,
        ]

    def _button(self, step: int, text: str, action: Callable[[], None], **look: str) -> w.Button:
        button = w.Button(description=text, **look)
        button.on_click(lambda _: self._act(step, action))
        return button

    def _when(self, step: int, controls: Sequence[w.Widget], action: Callable[[], None]) -> None:
        for control in controls:
            control.observe(lambda _: self._act(step, action), "value")

    def _act(self, step: int, action: Callable[[], None]) -> None:
        if self._acting:  # an action is setting controls, and does its own follow-up
            return
        self._acting = True
        # Results left beside changed choices would seem to belong to them.
        self.fit, self.code, self.results.children = None, "", []
        with self.showing_errors():
            action()
        # The form is taller than a screen, so a message goes beside the step that caused it.
        message, self.alert.value = self.alert.value, ""
        for place, alert in self._alerts.items():
            alert.value = message if place == step else ""
        self._acting = False

    def _look_for_files(self) -> None:
        own = [(f"{source.name} (uploaded)", source) for source in self._upload]
        own += [(name, Source(name)) for name in analysis.files_here()]
        bundled = [(f"{name} (bundled)", Source(name, bundled=True)) for name in datasets.NAMES]
        _offer(self.source, [("choose…", None), *own, *bundled])

    def _receive(self, name: str, content: bytes | None) -> None:
        if content is None:
            raise refusal(name)
        self._upload = [Source(name, content=content)]
        self._look_for_files()
        self.source.value = self._upload[0]
        self._load()

    def _chosen_source(self) -> Source:
        if self.source.value is None:
            raise CrmError("Choose your data in step 1.")
        codes = [code.strip() for code in self.missing.value.split(";") if code.strip()]
        options = {"sheet": self.sheet.value, "decimal": self.decimal.value}
        options["missing"] = codes and [*MISSING, *codes]
        return replace(self.source.value, options={k: v for k, v in options.items() if v})

    def _load(self) -> None:
        self.data, self.preview.value = pd.DataFrame(), ""
        source = self._chosen_source()
        self.data = source.load()
        title = f"{source.name}: {len(self.data):,} rows, which begin"
        self.preview.value = Table(analysis.first_rows(self.data), title=title).to_html()
        self._offer_columns()
        if source.bundled:
            about = datasets.describe(source.name)
            self.preview.value += html_note(f"{about.summary} Source: {about.credit}")
            self.wide.value, self.outcome.value = about.outcome is None, about.outcome
            self.level_columns.value = () if about.outcome else about.levels
            self._offer_levels()

    def _offer_columns(self) -> None:
        columns = [(str(name), name) for name in self.data.columns]
        for control in (self.outcome, *self.roles.values()):
            _offer(control, [("none", None), *columns])
        for control in (self.level_columns, self.covariates):
            _offer(control, columns)
        self.wide.value = self.wide.value and bool(self.level_columns.value)
        self._offer_groups()
        self._offer_levels()

    def _offer_groups(self) -> None:
        _offer(self.as_groups, [(name, name) for name in self.covariates.value])

    def _offer_levels(self) -> None:
        self.outcome.layout.display = "none" if self.wide.value else None
        self.level_columns.layout.display = None if self.wide.value else "none"
        before, levels = self._levels(), self.level_columns.value if self.wide.value else ()
        self._show_levels(())
        if not self.wide.value and self.outcome.value in self.data:
            levels = analysis.levels_of(self.data[self.outcome.value])
        self._show_levels(before if set(before) == set(levels) else levels)

    def _levels(self) -> tuple[Hashable, ...]:
        return tuple(level for _, level in self.order.options)

    def _show_levels(self, levels: Sequence[Hashable]) -> None:
        self.order.options = [(str(level), level) for level in levels]

    def _move(self, places: int) -> None:
        levels, position = list(self._levels()), self.order.index
        if position is not None and 0 <= position + places < len(levels):
            levels.insert(position + places, levels.pop(position))
            self._show_levels(levels)
            self.order.index = position + places

    def _fit(self) -> None:
        source = self._chosen_source()
        if self.data.empty:
            self._load()
        choices = Choices(
            outcome=None if self.wide.value else self.outcome.value,
            levels=self._levels(),
            event=self.event.value,
            covariates=self.covariates.value,
            as_groups=self.as_groups.value,
            common=self.common.value,
            roles={role: box.value for role, box in self.roles.items() if box.value is not None},
        )
        self.fit = analysis.analyse(self.data, choices)
        report, self.code = analysis.report(self.fit, source, choices)
        self.results.children = [w.HTML(report), w.HTML(analysis.code_html(self.code))]
        self.results.children += (explore(self.fit),)


def _offer(control: w.Widget, options: list[tuple[str, Any]]) -> None:
    """Change a list's options, keeping whatever is chosen and still there."""
    chosen, values = control.value, [value for _, value in options]
    if list(control.options) == options:
        return
    control.options = options
    if isinstance(control, w.SelectMultiple):
        control.value = [value for value in chosen if value in values]
    else:
        control.index = values.index(chosen) if chosen in values else 0
