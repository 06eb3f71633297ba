"""Students' names: when two are the same, and how one becomes a file name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from crm_nb.errors import CrmError, listing
from crm_nb.levels import fold

LONGEST_STEM = 50  # characters, of up to four bytes each, in a file name of at most 255 bytes


def student_key(student: object) -> str:
    """A name without what may differ when it is typed again: case, spaces, Unicode form."""
    if not isinstance(student, str) or not student.strip():
        raise CrmError(f'A student is a name or an ID in quotes, such as "Ada"; got {student!r}.')
    return fold(unicodedata.normalize("NFC", student))


def class_list(students: Iterable[str]) -> dict[str, str]:
    """Each student's name, under its key."""
    is_list = isinstance(students, Iterable) and not isinstance(students, str)
    names = list(students) if is_list else []
    if not names:
        raise CrmError('students must be a list of one or more names, such as ["Ada", "Ben"].')
    seen = Counter(map(student_key, names))
    if repeated := [name for name in names if seen[student_key(name)] > 1]:
        raise CrmError(
            f"These students would get the same numbers: {listing(repeated)}. Tell them apart "
            "with an initial or an ID."
        )
    return {student_key(name): str(name) for name in names}


def sort_key(student: str) -> list[tuple[int, str]]:
    """For ordering names, with the numbers in them by size.

    >>> sorted(["s10", "S9"], key=sort_key)
    ['S9', 's10']
    """
    pieces = re.findall(r"\d+|\D+", student_key(student))
    return [(len(piece) if piece.isdigit() else 0, piece) for piece in pieces]


def file_stem(student: str) -> str:
    """A name in lower-case letters, digits and hyphens.

    >>> file_stem("../Zoë O'Neil"), file_stem("?")
    ('zoë-o-neil', 'student')
    """
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in student_key(student))
    return "-".join("".join(kept)[:LONGEST_STEM].split()) or "student"
