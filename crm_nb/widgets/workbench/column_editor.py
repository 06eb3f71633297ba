"""The part of step 1 that says what each column means."""

from functools import partial

from crm_nb.errors import listing, show
from crm_nb.widgets.controls import Checkbox, Fold, Text
from crm_nb.widgets.options import Select
from crm_nb.widgets.page import Columns, Content
from crm_nb.widgets.workbench.choices import Choices, ColumnChoices, Kind, set_option
from crm_nb.widgets.workbench.step import Step, note, warning
from crm_nb.widgets.workbench.tables import use_codes
from crm_nb.widgets.workbench.values import Column, text_of

MOST_GROUPS_LISTED = 500
KINDS = {"a number": "number", "groups": "groups"}


class ColumnEditor(Step):
    """Each control is named after its column, so that a late edit cannot reach another."""

    def column_editor(self) -> Content:
        name = self.form.values.get("column")
        name = name if name in self.table.frame else None
        parts: list[Content] = [Select("column", "Column", self.listed([name]))]
        if name is not None:
            parts += self._controls(self.table.column(name))
        return Fold("columns", "Columns: numbers or groups, missing codes, merging", parts)

    def changes(self) -> str:
        """All that has been said about the columns, so that none of it is out of sight."""
        said = {name: _said(chosen) for name, chosen in self.choices.columns.items()}
        return " ".join(
            f"{n}: {text}." for n, text in said.items() if text and n in self.table.frame
        )

    def _controls(self, column: Column) -> list[Content]:
        name, choices = column.name, self.choices
        kind = self.table.kind(name, choices)
        treating = Select(f"kind of {name}", "Treat as", KINDS, value=kind)
        controls: list[Content] = [self.bind(treating, partial(_set_kind, choices, column))]
        if self.table.file is not None:
            controls += [self._missing(name), self._spelling(column)]
        parts: list[Content] = [note(_summary(column)), Columns(*controls), self._unmatched(name)]
        if choices.shape == "column" and name == choices.outcome:
            return [*parts, note("This is the outcome. Order and merge its levels in step 2.")]
        if len(column.counts) > MOST_GROUPS_LISTED:
            return parts
        if kind == "number" and not choices.column(name).grouping.dropped:
            return parts
        groups = self.table.groups(name, choices)
        options = {level.name: level.texts[0] for level in groups.found}
        first = next((level.texts[0] for level in groups.reference_first), None)
        about = "The other groups are compared with it."
        reference = Select(f"reference of {name}", "Reference group", options, note=about)
        reference.value = first
        self.bind(reference, partial(setattr, groups.grouping, "reference"))
        return [
            *parts,
            reference if kind == "groups" else None,
            self.regrouping(f"groups of {name}", "groups", groups),
        ]

    def _missing(self, name: str) -> Content:
        table, chosen = self.table, self.choices.column(name)
        found = [f"{code} in {table.rows_with_code(name, code):,}" for code in chosen.missing]
        about = f"Cells made missing: {'; '.join(found)}" if found else "In this column only."
        box = Text(f"missing in {name}", "Missing codes", lazy=True, placeholder="-9; -8; Refused")
        box.value, box.note = "; ".join(chosen.missing), about
        return self.bind(
            box, lambda typed: setattr(chosen, "missing", table.parse_codes(name, typed))
        )

    def _unmatched(self, name: str) -> Content:
        codes = self.choices.column(name).missing
        if not (unused := [code for code in codes if not self.table.rows_with_code(name, code)]):
            return None
        return warning(
            f"No cell of {show(name)} is {listing(unused)}. Check the spelling, and put a "
            "semicolon between codes."
        )

    def _spelling(self, column: Column) -> Content:
        name, choices = column.name, self.choices
        if column.labels:
            pairs = [f"{code} = {label}" for code, label in column.labels.items()]
            about = f"Labels: {listing(pairs, 8)}".replace('"', "")
            box = Checkbox(f"codes of {name}", "Use codes in place of labels", note=about)
            box.value = choices.column(name).codes
            return self.bind(box, partial(use_codes, choices, column))
        about = "So that 1.1 and 1.10, or 7 and 007, stay apart."
        box = Checkbox(f"{name} as typed", "Keep as typed", note=about)
        box.value = name in choices.reading.get("text", [])
        return self.bind(box, partial(_keep_as_typed, choices, name))


def _set_kind(choices: Choices, column: Column, kind: Kind) -> None:
    if kind == "number" and column.labels:
        use_codes(choices, column, True)
    chosen = choices.column(column.name)
    chosen.kind = kind
    if kind == "number":
        chosen.grouping.merged, chosen.grouping.reference = {}, None


def _keep_as_typed(choices: Choices, name: str, wanted: bool) -> None:
    others = [other for other in choices.reading.get("text", []) if other != name]
    set_option(choices.reading, "text", [*others, name] if wanted else others)
    choices.column(name).kind = "groups" if wanted else None


def _summary(column: Column) -> str:
    values, blanks = column.counts.index, len(column.cells) - column.rows
    held = f": {listing(values[:8].tolist())}" + (" and more" if len(values) > 8 else "")
    if column.is_numeric and len(values) > 8:
        held = f", from {text_of(values[0].item())} to {text_of(values[-1].item())}"
    return f"{len(values):,} different values{held}. Missing: {blanks:,}."


def _said(chosen: ColumnChoices) -> str:
    grouping = chosen.grouping
    facts = [
        (chosen.missing, f"missing {', '.join(chosen.missing)}"),
        (chosen.codes, "codes in place of labels"),
        (chosen.kind, "a number" if chosen.kind == "number" else "groups"),
        (grouping.reference, f"reference {grouping.reference}"),
        (grouping.merged, f"merged {listing(grouping.merged)}"),
        (grouping.dropped, f"left out {listing(grouping.dropped)}"),
    ]
    return "; ".join(words for applies, words in facts if applies)
