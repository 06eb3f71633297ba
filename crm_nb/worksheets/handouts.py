"""A class's notebooks, printable sheets and answer keys, in a folder that can be added to."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from crm_nb.display.files import FilePath, check_unused, write_file
from crm_nb.errors import CrmError, Remedy, listing, show
from crm_nb.worksheets.names import class_list, file_stem
from crm_nb.worksheets.notebooks import handout_notebook, paper_in_notebook
from crm_nb.worksheets.packing import check_version, read_stored, reading
from crm_nb.worksheets.paper import Paper, find_topic, set_paper
from crm_nb.worksheets.printing import keys_html, sheets_html
from crm_nb.worksheets.variants import Recipe, recipe_list
from crm_nb.worksheets.work import ENDING

CLASS_VERSION = 1

_RECORD_TAG = '<script type="application/json" id="crm-class">'
_RECORD = re.compile(f"{_RECORD_TAG}(.*?)</script>".encode())


def write_worksheets(
    topic: str,
    students: Iterable[str],
    folder: FilePath,
    *,
    extra: Iterable[Recipe] | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write each student's notebook and printable sheet, and the keys. Returns the paths.

    `students/` in the folder is for handing out. `teacher/` has all the sheets in one file, for
    printing, and all the keys in another. Students who are not yet in the folder are added to its
    class. `overwrite` writes the named students' files again; nobody else's ever change.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in write_worksheets("gates", ["Ada L."], folder)]
    ['gates-ada-l.ipynb', 'gates-ada-l.html', 'gates-sheets.html', 'gates-keys.html']
    """
    find_topic(topic)
    names, place = class_list(students), ClassFolder(folder_path(folder, "folder"), topic)
    papers = place.papers()
    recipes = _class_questions(papers) if extra is None else recipe_list(extra)
    wanted = {key: set_paper(topic, name, recipes) for key, name in names.items()}
    stems = {paper.key: stem for stem, paper in papers.items()}
    if not overwrite:
        if not papers:
            check_unused([place.sheets, place.keys])
        present = [(papers[stems[key]], wanted.pop(key)) for key in names if key in stems]
        _check_only_adding(present, is_adding=bool(wanted), has_extra=extra is not None)
    files = {}
    for key, paper in wanted.items():
        stem = stems.get(key) or place.unused_stem(names[key], papers)
        papers[stem] = paper
        files[place.student(stem, ".ipynb")] = handout_notebook(paper, f"{topic}-{stem}{ENDING}")
        files[place.student(stem, ".html")] = sheets_html(paper.title, [paper])
    everyone = {
        place.sheets: sheets_html("Worksheets", papers.values()),
        place.keys: keys_html("Answer keys", papers.values(), _class_record(papers)),
    }
    place.keep_unrecorded_copies()
    # The keys come last: until they record a student, their notebook stands in for the record.
    for path, text in (files | everyone).items():
        write_file(path, text, overwrite=True)
    return [*files, *everyone]


def folder_path(folder: object, option: str) -> Path:
    """A user's name for a folder, as a path."""
    if not isinstance(folder, str | os.PathLike) or "\0" in str(folder):
        raise CrmError(f'{option} must be a path, such as "week-3"; got {folder!r}.')
    return Path(os.path.expanduser(folder))


@dataclass(frozen=True)
class ClassFolder:
    """Where one topic's handouts lie."""

    root: Path
    topic: str

    @property
    def sheets(self) -> Path:
        return self.root / "teacher" / f"{self.topic}-sheets.html"

    @property
    def keys(self) -> Path:
        return self.root / "teacher" / f"{self.topic}-keys.html"

    def student(self, stem: str, ending: str) -> Path:
        """One of a student's files."""
        return self.root / "students" / f"{self.topic}-{stem}{ending}"

    def papers(self) -> dict[str, Paper]:
        """The class, by file stem: those whom the keys record, and any others with a notebook."""
        papers = self._recorded()
        known = {paper.key for paper in papers.values()}
        for path in sorted(self.root.glob(f"students/{self.topic}-*.ipynb")):
            stem = path.stem.removeprefix(f"{self.topic}-")
            if stem in papers:
                continue
            with suppress(CrmError):  # any other notebook is someone's own, and is left alone
                paper = paper_in_notebook(read_stored(path, path.name), path.name)
                if paper.topic == self.topic and paper.key not in known:
                    papers[stem] = paper
                    known.add(paper.key)
        return papers

    def unused_stem(self, student: str, taken: Iterable[str]) -> str:
        """A name for a student's files, with a number if another's would be the same."""
        base = file_stem(student)
        return next(
            stem
            for stem in chain([base], (f"{base}-{copy}" for copy in count(2)))
            if stem not in taken
            and not any(os.path.lexists(self.student(stem, end)) for end in (".ipynb", ".html"))
        )

    def keep_unrecorded_copies(self) -> None:
        """Copy keys that cannot be made again, such as those of release 0.1.0, and their sheets."""
        if self._record() is not None:
            return
        for path in filter(Path.is_file, [self.sheets, self.keys]):
            names = (path.with_stem(f"{path.stem}-earlier-{copy}") for copy in count(1))
            write_file(next(name for name in names if not os.path.lexists(name)), _content(path))

    def _record(self) -> bytes | None:
        found = _RECORD.search(_content(self.keys)) if self.keys.is_file() else None
        return found[1] if found else None

    def _recorded(self) -> dict[str, Paper]:
        record = self._record()
        if record is None:
            return {}
        with reading(f"The class list in {show(str(self.keys))}"):
            data = json.loads(record)
            check_version(data, CLASS_VERSION)
            if any(Path(stem).name != stem for stem in data["papers"]):
                raise ValueError("not a file name")
            return {stem: Paper.from_packed(packed) for stem, packed in data["papers"].items()}


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise CrmError(f"Cannot read {show(str(path))}: {error.strerror}.") from error


def _class_record(papers: dict[str, Paper]) -> str:
    packed = {stem: paper.packed for stem, paper in papers.items()}
    return f"{_RECORD_TAG}{json.dumps({'version': CLASS_VERSION, 'papers': packed})}</script>"


def _class_questions(papers: dict[str, Paper]) -> list[Recipe]:
    """The teacher's own questions, as the class's first student has them."""
    first = next(iter(papers.values()), None)
    return [] if first is None else list(first.own_questions)


def _check_only_adding(
    present: list[tuple[Paper, Paper]], is_adding: bool, has_extra: bool
) -> None:
    """Students who have a paper keep it, so a call that asks to change theirs is refused."""
    blocked = [
        old.student
        for old, new in present
        if not is_adding or (has_extra and repr(old.own_questions) != repr(new.own_questions))
    ]
    if blocked:
        raise CrmError(
            f"Nothing was written, because these students have handouts already: "
            f"{listing(blocked, 5)}. Name only new students, or pass overwrite=True to write "
            "theirs again. The rest of the class is kept either way.",
            remedies=[Remedy("Write theirs again", {"overwrite": True})],
        )
