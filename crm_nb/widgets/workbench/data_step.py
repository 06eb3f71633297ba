"""Step 1: which table, and how its file is read."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from crm_nb.data import datasets
from crm_nb.data.reading import ENCODINGS, SUFFIXES, Reading
from crm_nb.display.table import Grid
from crm_nb.errors import CrmError, Remedy, show
from crm_nb.widgets.actions import Upload
from crm_nb.widgets.controls import Control, Fold, Text
from crm_nb.widgets.options import Checklist, Select
from crm_nb.widgets.page import Columns, Content, Group, Row
from crm_nb.widgets.workbench.choices import READING_OPTIONS, Choices
from crm_nb.widgets.workbench.column_editor import ColumnEditor
from crm_nb.widgets.workbench.step import MOST_LISTED, note, warning
from crm_nb.widgets.workbench.store import UnreadableChoices
from crm_nb.widgets.workbench.tables import preview

FIRST_ROWS, LAST_ROWS, PREVIEW_COLUMNS = 4, 2, 30
MOST_CELLS_SEARCHED = 5_000_000  # for hints about columns that the model does not use
MOST_ROWS_IN_A_RANGE = 10_000
WORK_OUT = "work it out"
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
DECIMALS = {"point": ".", "comma": ","}
CODE_PAGES = {description: name for name, description in ENCODINGS.items()}
_NAMES_AN_OPTION = re.compile(rf"\b({'|'.join(READING_OPTIONS)})=")


class DataStep(ColumnEditor):
    title = "1. Data"
    _opened_for: CrmError | None = None  # the refusal that last opened the reading options

    def draw(self) -> Content:
        """Unlike later steps, this one shows before there is a table."""
        study, choices = self.study, self.study.choices
        parts = [*self._sources(), self._saving()]
        if choices is not None:
            self.choices = choices
            if study.renamed_upload:
                parts.append(
                    note(f"{show(study.renamed_upload)} is kept as {show(choices.source)}.")
                )
            parts += [self._sheets(), *self._continuity()]
            parts += [self.refusal(study.read_refusal, partial(self._follow, choices))]
            parts += [self._reading(), self.alert()]
        else:
            parts.append(self.alert())
        if study.table is not None:
            self.table = study.table
            parts += self.parts()
        return Group(*parts, label=self.title)

    def parts(self) -> list[Content]:
        table, choices = self.table, self.choices
        search = None
        if len(table.names) > MOST_LISTED:
            about = (
                f"Lists show the first {MOST_LISTED} of {len(table.names):,} columns that match."
            )
            search = Text("search", "Find columns", note=about)
        searched = self.listed()[: max(MOST_CELLS_SEARCHED // max(len(table.frame), 1), 1)]
        return [
            search,
            self._preview(),
            *map(warning, table.reading.notices),
            self.remedies(table.reading.remedies, partial(self._follow, choices)),
            *self.hints(searched, "hint"),
            self.column_editor(),
            note(self.changes()) if self.changes() else None,
            self._about(choices),
        ]

    def _sources(self) -> list[Content]:
        study, choices = self.study, self.study.choices
        files = study.files
        if choices and not choices.bundled and choices.source not in files:
            files = [choices.source, *files]
        options = {name: (name, False) for name in files}
        options |= {f"{name} (bundled)": (name, True) for name in datasets.NAMES}
        source = Select("source", "Data", options, value=choices and choices.table[:2])
        upload = Upload("upload", "Or upload a file", study.upload, accept=",".join(SUFFIXES))
        return [
            Row(
                self.bind(source, lambda chosen: study.choose(*chosen) if chosen else None),
                self.button("look", "Look for files", study.look_for_files),
                self.action(upload),
            )
        ]

    def _saving(self) -> Content:
        if (error := self.study.save_refusal) is None:
            return None
        if not isinstance(error, UnreadableChoices):
            return warning(f"Your choices are not being saved. {error}", role="alert")
        label = "Rename that file, and start a new one"
        button = self.button("set aside", label, self.study.set_aside_saved_file)
        return Group(warning(str(error), role="alert"), button)

    def _sheets(self) -> Content:
        sheets = self.study.file.sheets if self.study.file else []
        if len(sheets) < 2:
            return None
        return self._option(Select("sheet", "Sheet", sheets))

    def _continuity(self) -> list[Content]:
        """What the user should know about where the choices came from."""
        study, choices = self.study, self.choices
        if study.cleared is not None:
            return [self.button("undo clearing", "Bring back the choices", study.undo_clearing)]
        if choices.is_blank:
            others = {old.title: old for old in study.known if not old.is_blank and not old.bundled}
            copying = Select("copy", "Start from the choices made for", others)
            return [self.bind(copying, partial(study.copy_choices, choices))] if others else []
        again = self.button("start again", "Clear them", partial(study.start_again, choices))
        if study.file_has_changed:
            text = f"{show(choices.source)} has changed since these choices were made. Check them."
            return [Row(warning(text), again)]
        if study.was_restored:
            return [Row(note("Your choices are back as you left them."), again)]
        return []

    def _reading(self) -> Content:
        study = self.study
        if study.file is None:
            return None
        found = study.table.reading if study.table else None
        refusal = study.read_refusal
        if refusal is not self._opened_for and _NAMES_AN_OPTION.search(str(refusal)):
            self.form.put({"reading": True})
        self._opened_for = refusal
        is_text = not study.file.sheets and (found is None or found.format == "text")
        has_grid = found is None or found.header is not None
        controls = [
            self._header(found) if has_grid else None,
            self._setting("decimal", "Decimal mark", DECIMALS, found) if has_grid else None,
            self._setting("sep", "Separator", SEPARATORS, found) if is_text else None,
            None if study.file.sheets else self._setting("encoding", "Encoding", CODE_PAGES, found),
            self._rows("skip", "Rows to skip", "Such as totals: 9, 20-22"),
            self._rows("keep", "Rows to keep", "Data that look like totals or notes"),
        ]
        if as_text := self.choices.reading.get("text"):
            controls.append(self._option(Checklist("text", "Columns kept as typed", as_text)))
        return Fold("reading", "How the file is read", [Columns(*controls)])

    def _option(
        self, control: Control, read: Callable[[Any], Any] = lambda value: value
    ) -> Control:
        """A control for the option of `read_table` that it is named after."""
        choices, name = self.choices, control.name
        if not isinstance(control, Text):
            control.value = choices.reading.get(name, control.value)
        return self.bind(control, lambda value: self.study.set_reading(choices, name, read(value)))

    def _setting(
        self, option: str, label: str, named: Mapping[str, str], found: Reading | None
    ) -> Control:
        given, detected = self.choices.reading.get(option), getattr(found, option, None)
        options: dict[str, str | None] = {WORK_OUT: None, **named}
        if given not in options.values():
            options[str(given)] = given
        words = next((name for name in named if named[name] == detected), detected)
        about = f"Found: {words}" if detected and not given else ""
        return self._option(Select(option, label, options, note=about))

    def _header(self, found: Reading | None) -> Control:
        given = self.choices.reading.get("header")
        about = f"Found: row {found.header}" if found and not given else ""
        box = Text(
            "header", "Heading row", value=given, placeholder=WORK_OUT, lazy=True, note=about
        )
        return self._option(box, _row_number)

    def _rows(self, option: str, label: str, about: str) -> Control:
        typed = ", ".join(map(str, self.choices.reading.get(option, [])))
        return self._option(Text(option, label, value=typed, lazy=True, note=about), _row_numbers)

    def _follow(self, choices: Choices, remedy: Remedy) -> None:
        for option, value in remedy.options.items():
            self.study.set_reading(choices, option, value)

    def _preview(self) -> str:
        frame, names = self.table.frame, self.listed()[:PREVIEW_COLUMNS]
        title = f"{self.choices.title}: {len(frame):,} rows and {frame.shape[1]:,} columns, as read"
        rest = frame.shape[1] - len(names)
        notes = [f"{rest:,} more columns are not shown."] if rest else []
        rows = preview(frame, names, FIRST_ROWS, LAST_ROWS)
        return Grid(title, ["Row", *names], rows, notes).html()

    def _about(self, choices: Choices) -> Content:
        if not choices.bundled:
            return None
        about = datasets.describe(choices.source)
        return note(f"{about.summary} Source: {about.credit}")


def _row_number(typed: str) -> int | None:
    rows = _row_numbers(typed)
    if len(rows) > 1:
        raise CrmError("The names are in one row. Give its number, and skip any others.")
    return rows[0] if rows else None


def _row_numbers(typed: str) -> list[int]:
    rows: set[int] = set()
    for piece in re.findall(r"[^,;\s]+", re.sub(r"\s*[-–]\s*", "-", typed)):
        ends = re.fullmatch(r"([1-9][0-9]{0,11})(?:-([0-9]{1,12}))?", piece)
        span = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else range(0)
        if not 0 < len(span) <= MOST_ROWS_IN_A_RANGE:
            raise CrmError(
                f"{show(piece)} is not a row number, or a range of up to "
                f"{MOST_ROWS_IN_A_RANGE:,} such as 20-22. Rows are counted from 1."
            )
        rows.update(span)
    return sorted(rows)
