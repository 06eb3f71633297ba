"""Step 2: the outcome, as ordered levels or as the time to an event."""

from functools import partial

from crm_nb.errors import CrmError
from crm_nb.widgets.controls import Fold
from crm_nb.widgets.options import Checklist, Order, Radio
from crm_nb.widgets.page import Columns, Content, Row
from crm_nb.widgets.workbench.choices import Choices, Shape
from crm_nb.widgets.workbench.script import is_flag
from crm_nb.widgets.workbench.step import Step, note, warning
from crm_nb.widgets.workbench.values import Levels, text_of

SHAPES = {
    "one column of ordered levels": "column",
    "a column of counts for each level": "counts",
    "the time to an event": "time",
}
MOST_STATUS_VALUES = 50


class OutcomeStep(Step):
    title = "2. Outcome"

    def parts(self) -> list[Content]:
        choices = self.choices
        shape = Radio("shape", "The outcome is", SHAPES, value=choices.shape)
        first = [self.bind(shape, partial(_set_shape, choices))]
        if choices.shape == "time":
            return [*first, *self._time(), self.alert()]
        if choices.shape == "counts":
            ticks = Checklist(
                "count_columns", "Columns of counts", self.listed(choices.count_columns)
            )
            columns = self.bind_field(ticks, choices, "count_columns")
        else:
            columns = self.column_field("outcome", "Outcome")
        try:
            levels = self.table.levels(choices)
        except CrmError as error:
            return [Columns(*first, columns), warning(str(error), role="alert")]
        if levels is None or not (levels.found or levels.dropped):
            return [Columns(*first, columns), self.alert()]
        taken = self.table.names if choices.shape == "counts" else ()
        regrouping = self.regrouping("levels", "levels", levels, taken)
        return [
            Columns(*first, columns, self._order(levels)),
            self._doubt(levels),
            Fold("regroup levels", "Merge or leave out levels", [regrouping]),
            Fold("rows", "Rows that stand for several people, or are unfinished", [self._rows()]),
            self.alert(),
        ]

    def _order(self, levels: Levels) -> Content:
        names = tuple(level.name for level in levels.ordered)
        about = "Everyone starts at the first."
        order = Order("levels", "Levels, lowest first", value=names, note=about)
        return self.bind(order, levels.arrange)

    def _doubt(self, levels: Levels) -> Content:
        if len(levels.found) < 2 or not self.table.order_is_in_doubt(levels, self.choices):
            return None
        text = "The file does not give the order of these levels. Move them, or confirm it."
        if levels.grouping.order:
            new = ", ".join(level.name for level in levels.unplaced)
            text = f"New, and put last for now: {new}. Move them, or confirm the order."
        names = [level.name for level in levels.ordered]
        confirm = self.button(
            "confirm order", "This order is right", partial(levels.arrange, names)
        )
        return Row(warning(text), confirm)

    def _rows(self) -> Content:
        unfinished = "1 for those who may yet go further, such as people still in school."
        return Columns(
            self._counts() if self.choices.shape == "column" else None,
            self.column_option("censored", "Still under way", unfinished),
        )

    def _counts(self) -> Content:
        return self.column_option("counts", "People per row", "For a table of counts.")

    def _time(self) -> list[Content]:
        spells = Columns(
            self.column_field("start", "Start", "The last period before the row is at risk."),
            self.column_option("id", "Person", "Where someone has several rows."),
            self._counts(),
        )
        return [
            Columns(
                self.column_field("time", "Time", "The last period observed, as a whole number."),
                self.column_field("status", "Status", "Whether the event happened then."),
                self._events(),
            ),
            note("Each period is a gate. Someone without the event got through their last period."),
            Fold("spells", "Late entry, or several rows for a person", [spells]),
        ]

    def _events(self) -> Content:
        if (name := self.choices.status) is None or name not in self.table.frame:
            return None
        column = self.table.column(name)
        if is_flag(column):
            return None
        if len(column.counts) > MOST_STATUS_VALUES:
            return warning(f"{name} has too many different values to be a status.")
        options = map(text_of, column.rows_by_value)
        about = "The others mean that it had not happened."
        ticks = Checklist(f"events in {name}", "Values that mean the event", options, note=about)
        return self.bind_field(ticks, self.choices.column(name), "event_values")


def _set_shape(choices: Choices, shape: Shape) -> None:
    choices.shape = shape
    if shape == "time" and choices.event is None:
        choices.event = "stop"
