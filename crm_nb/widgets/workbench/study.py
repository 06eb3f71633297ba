"""The workbench without its controls: the choices, their table, and the last fit or refusal."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from crm_nb.data import datasets
from crm_nb.display.progress import Reporter
from crm_nb.errors import CrmError, Remedy, show
from crm_nb.widgets.workbench import store
from crm_nb.widgets.workbench.choices import Choices, set_option
from crm_nb.widgets.workbench.remedies import follow_fit_remedy
from crm_nb.widgets.workbench.results import Results, run
from crm_nb.widgets.workbench.script import write_script
from crm_nb.widgets.workbench.tables import DataFile, LoadedTable, column_options, stamp

QUICK_BYTES = 500_000  # work on a smaller file is over before a message could be read


class Study:
    """Change `choices` freely, then call `update`. Each table has choices of its own."""

    def __init__(self, folder: Path, save: Path | None, say: Reporter) -> None:
        self.folder, self.save, self._say = folder, save, say
        self.file: DataFile | None = None
        self.table: LoadedTable | None = None
        self.results: Results | None = None
        self.read_refusal: CrmError | None = None
        self.save_refusal: CrmError | None = None
        self.cleared: Choices | None = None
        self.renamed_upload: str | None = None  # the name that the chosen file was sent under
        self._fit_refusal: tuple[Any, CrmError] | None = None
        self._file_read: object = None  # which file, at which moment, `file` holds
        self._table_read: object = None
        self.known: list[Choices] = []  # the latest last
        try:
            self.known = store.load_choices(save) if save else []
        except CrmError as error:
            self.save_refusal = error
        self._saved = self._state()
        self.was_restored = bool(self.known)
        self.files = store.data_files(folder)

    @property
    def choices(self) -> Choices | None:
        return self.known[-1] if self.known else None

    def choose(self, source: str, bundled: bool = False) -> None:
        """Turn to a file or a bundled set, with the choices last made for it."""
        earlier = [old for old in self.known if old.table[:2] == (source, bundled)]
        self._turn_to(earlier[-1] if earlier else _first_choices(source, bundled))

    def set_reading(self, choices: Choices, option: str, value: Any) -> None:
        if option != "sheet":
            set_option(choices.reading, option, value)
            return
        fresh = Choices(choices.source, reading={"sheet": value})
        self._turn_to(next((old for old in self.known if old.table == fresh.table), fresh))

    def upload(self, name: str, content: bytes) -> None:
        kept = store.keep_upload(self.folder, name, content)
        self.look_for_files()
        self.choose(kept)
        self.renamed_upload = None if kept == name else name

    def look_for_files(self) -> None:
        self.files = store.data_files(self.folder)

    def start_again(self, choices: Choices) -> None:
        fresh = _first_choices(choices.source, choices.bundled)
        set_option(fresh.reading, "sheet", choices.reading.get("sheet"))
        self._turn_to(fresh)
        self.cleared, self.was_restored = choices, False

    def undo_clearing(self) -> None:
        if self.cleared is not None:
            self._turn_to(self.cleared)

    def copy_choices(self, choices: Choices, other: Choices) -> None:
        """Take another table's choices, except for how its file is read."""
        own = {"source": choices.source, "bundled": choices.bundled, "reading": choices.reading}
        self._turn_to(replace(deepcopy(other), sha256=choices.sha256, **own))  # type: ignore[arg-type]

    def set_aside_saved_file(self) -> None:
        """Rename a file of choices that cannot be read, so that a new one can be started."""
        if self.save and self.save.exists():
            self.save.rename(store.free_path(self.save))
        self._saved, self.save_refusal = None, None

    def update(self) -> None:
        """Read the table if it or its choices have changed, and save the choices."""
        if (choices := self.choices) is None:
            return
        if self._table_read != self._to_read(choices):
            self._read(choices)
        if self.file and (choices.is_blank or not choices.sha256):
            choices.sha256 = self.file.sha256
        self._store(choices)

    def fit(self) -> None:
        """Fit what is chosen, to the file as it now is."""
        self._check_content()
        self.update()
        self.was_restored, self.cleared, self._fit_refusal = False, None, None
        choices, table = self.choices, self.table
        if choices is None or table is None:
            raise CrmError("Choose your data in step 1, and deal with any message there.")
        sha256 = self.file.sha256 if self.file else ""
        try:
            script = write_script(choices, table)
            self.results = run(script, table.frame, choices.source, sha256, self._announce)
            choices.sha256 = sha256
        except CrmError as error:
            self._fit_refusal = (self._state(), self._table_read), error

    def follow(self, remedy: Remedy, refusal: CrmError) -> None:
        """Follow a remedy, unless a later change has made its refusal out of date."""
        self.update()
        choices, table = self.choices, self.table
        if choices and table and refusal is self.fit_refusal:
            follow_fit_remedy(remedy, choices, table)
            self.fit()

    def test_trend(self) -> None:
        """Follow the remedy of a test of common slopes that could not be made."""
        if self.choices is not None:
            self.choices.trend_test = True
            self.fit()

    @property
    def fit_refusal(self) -> CrmError | None:
        """Why the present choices could not be fitted."""
        if self._fit_refusal and self._fit_refusal[0] == (self._state(), self._table_read):
            return self._fit_refusal[1]
        return None

    @property
    def file_has_changed(self) -> bool:
        """Whether the choices were made for other content."""
        return bool(self.file and self.choices and self.choices.sha256 != self.file.sha256)

    def mismatch(self) -> str:
        """Why the results no longer hold, or nothing if they do."""
        results, choices = self.results, self.choices
        if results is None or choices is None:
            return ""
        if results.sha256 and results.sha256 != (self.file.sha256 if self.file else ""):
            return f"{show(results.source)} has changed"
        try:
            if self.table and write_script(choices, self.table) == results.script:
                return ""
        except CrmError:
            pass  # choices that cannot be fitted are not those that were
        return "the choices have changed"

    def _turn_to(self, choices: Choices) -> None:
        if self.choices is not None:
            self._store(self.choices)
            if self.choices.table != choices.table:
                self.results, self.was_restored = None, False
        self.cleared, self.renamed_upload = None, None
        self.known = [*(old for old in self.known if old.table != choices.table), choices]

    def _store(self, choices: Choices) -> None:
        if self.save and self._saved != self._state():
            try:
                store.save_choices(self.save, choices)
                self._saved, self.save_refusal = self._state(), None
            except CrmError as error:
                self.save_refusal = error

    def _announce(self, words: str, share: float | None) -> None:
        if self.file and len(self.file.content) > QUICK_BYTES:
            self._say(words, share)

    def _state(self) -> Any:
        return store.to_json(self.choices)

    def _to_read(self, choices: Choices) -> tuple[object, object]:
        moment = None if choices.bundled else stamp(self.folder / choices.source)
        return (choices.source, choices.bundled, moment), _reading_choices(choices)

    def _read(self, choices: Choices) -> None:
        file_wanted, _ = self._to_read(choices)
        self.table, self.read_refusal = None, None
        try:
            if file_wanted != self._file_read:
                self.file, self._file_read = None, None
                if not choices.bundled:
                    self._open(choices.source)
                self._file_read = file_wanted
            self._announce(f"Reading {choices.source}", None)
            self.table = LoadedTable(choices, self.file)
        except CrmError as error:
            self.read_refusal = error
        except Exception as error:  # the form must still be drawn, so that another can be chosen
            self.read_refusal = CrmError(f"{show(choices.source)} could not be read: {error!r}")
        self._announce("", None)
        self._table_read = file_wanted, _reading_choices(choices)  # now with any sheet found

    def _open(self, name: str) -> None:
        self.look_for_files()
        if not store.is_data_file(self.folder, name):
            raise CrmError(
                f"{show(name)} is no longer beside this notebook. Upload it again, and your "
                "choices will come back with it."
            )
        self.file = DataFile(self.folder / name)

    def _check_content(self) -> None:
        """Some programs and file systems change a file and leave its stamp alone."""
        if self.file and not self.file.is_on_disk():
            self._file_read = self._table_read = None


def _reading_choices(choices: Choices) -> str:
    return repr((choices.reading, column_options(choices, sorted(choices.columns))))


def _first_choices(source: str, bundled: bool) -> Choices:
    """No choices, except for what a bundled set says about its own outcome."""
    if not bundled:
        return Choices(source)
    about = datasets.describe(source)
    choices = Choices(source, bundled, outcome=about.outcome)
    if about.outcome is None and about.levels:
        choices.shape, choices.count_columns = "counts", list(about.levels)
    elif about.outcome is None:
        choices.shape, choices.event = "time", "stop"
        choices.start, choices.time, choices.status = "start", "stop", "arrest"
        choices.options["id"] = "man"
    return choices
