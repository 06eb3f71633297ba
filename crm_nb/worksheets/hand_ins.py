"""Gathering a class's handed-in files into one piece of work for each student."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Literal, NamedTuple

from crm_nb.display.progress import with_progress
from crm_nb.errors import CrmError, show
from crm_nb.worksheets.packing import read_stored, reading
from crm_nb.worksheets.paper import TOPICS, Paper, set_paper
from crm_nb.worksheets.work import Work, find_work

DEEPEST_FOLDER = 6
MOST_FILES = 20_000

Kind = Literal["unreadable", "repeated", "missing", "other worksheet", "not in class", "unverified"]


class Problem(NamedTuple):
    """Something about a hand-in that the teacher should know."""

    kind: Kind
    student: str
    file: str
    detail: str


class HandIn(NamedTuple):
    """The work found in one file."""

    file: str
    work: Work

    @property
    def student(self) -> str:
        """The name on the sheet or, where it has none, the file's."""
        return self.work.paper.student or self.file


@dataclass
class Pile:
    """The hand-ins that can be marked, and the problems met so far."""

    hand_ins: list[HandIn] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def read(self, source: Path) -> None:
        """Take in every file under a folder or in a zip archive, or a single file."""
        if zipfile.is_zipfile(source):
            with reading(show(str(source))):
                archive = zipfile.ZipFile(source)
            with archive:
                self._read_files(_files(zipfile.Path(archive)))
        elif source.is_dir():
            self._read_files(_files(source))
        elif source.is_file():
            self._read_files(iter([(source.name, source)]))
        else:
            raise CrmError(f"There is no folder {show(str(source))}. Name the one with hand-ins.")

    def commonest_topic(self) -> str | None:
        """The worksheet that most hand-ins are for."""
        topics = Counter(hand_in.work.paper.topic for hand_in in self.hand_ins)
        return max(sorted(topics), key=topics.__getitem__, default=None)

    def by_student(self, topic: str, handed_out: Mapping[str | None, Paper]) -> list[HandIn]:
        """Each student's work, moved onto a copy of their paper that they cannot have edited."""
        gathered: dict[object, HandIn] = {}
        for hand_in in with_progress(self.hand_ins, "Marking"):
            paper = hand_in.work.paper
            if paper.topic != topic:
                self.note("other worksheet", hand_in, f"It is for {show(paper.topic)}.")
                continue
            key = paper.key or ("unnamed", hand_in.file)
            first = gathered.get(key)
            trusted = first.work if first else Work.blank(self._trusted(hand_in, handed_out))
            try:
                work = trusted.merged(hand_in.work, "It")
            except CrmError as error:
                self.note("repeated" if first else "unreadable", hand_in, f"{error} Not marked.")
                continue
            if first:
                self.note("repeated", hand_in, f"Its tries are added to those in {first.file}.")
            gathered[key] = HandIn(first.file if first else hand_in.file, work)
        return list(gathered.values())

    def note(self, kind: Kind, hand_in: HandIn, detail: str) -> None:
        """List a problem with a hand-in."""
        self.problems.append(Problem(kind, hand_in.student, hand_in.file, detail))

    def _read_files(self, files: Iterator[tuple[str, Traversable]]) -> None:
        for seen, (name, file) in enumerate(files):
            if seen == MOST_FILES:
                raise CrmError(f"There are over {MOST_FILES:,} files. Name a smaller folder.")
            try:
                found = find_work(read_stored(file, "It"), "It")
            except CrmError as error:
                self.problems.append(Problem("unreadable", "", name, str(error)))
            else:
                self.hand_ins += [HandIn(name, work) for work in found]

    def _trusted(self, hand_in: HandIn, handed_out: Mapping[str | None, Paper]) -> Paper:
        """The teacher's copy; or else the file's, with the built-in questions set afresh."""
        carried = hand_in.work.paper
        if carried.key in handed_out:
            return handed_out[carried.key]
        if carried.topic not in TOPICS:
            self.note("unverified", hand_in, "This release has no such worksheet.")
            return carried
        fresh = set_paper(carried.topic, carried.student, carried.own_questions)
        paper = fresh.as_once_set(carried)
        if paper.built_in_questions != fresh.built_in_questions:
            detail = (
                "Its questions are not those that this release sets for that name, so it is "
                "marked by its own copy of them. Pass handouts= to use yours."
            )
            self.note("unverified", hand_in, detail)
        return paper


def _files(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, Traversable]]:
    """Each file with its path, leaving out checkpoints and what operating systems add."""
    try:
        entries = sorted(folder.iterdir(), key=lambda entry: entry.name)
    except OSError:
        yield prefix, folder  # to be listed as unreadable
        return
    for entry in entries:
        if entry.name.startswith((".", "__")):
            continue
        if entry.is_dir() and prefix.count("/") < DEEPEST_FOLDER:
            yield from _files(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry
