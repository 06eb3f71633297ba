"""What the stored formats share: packed text, version numbers, and one refusal for damage."""

import base64
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from typing import Any, TypeVar
from zipfile import BadZipFile

from crm_nb.errors import CrmError

MOST_BYTES = 20_000_000  # of a stored file, and of what packed text unpacks to

T = TypeVar("T")


class NewerFormat(CrmError):
    """Stored by a later release, and so not damaged."""


def pack(data: object) -> str:
    """JSON data as text that cannot be read at a glance. This is not encryption.

    >>> unpack(pack({"answer": 0.625}))
    {'answer': 0.625}
    """
    return base64.b64encode(zlib.compress(json.dumps(data).encode())).decode()


def unpack(packed: str) -> Any:
    """The data that `pack` was given. Line breaks in the text do not matter."""
    stream = zlib.decompressobj()
    content = stream.decompress(base64.b64decode(packed), MOST_BYTES)
    if not stream.eof:
        raise ValueError("cut short, or too long")
    return json.loads(content)


def read_stored(file: Traversable, what: str) -> bytes:
    """The content of a file, on disk or in an archive."""
    try:
        if not file.is_file():
            raise CrmError(f"{what} cannot be opened as a file.")
        with file.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    except (OSError, BadZipFile, RuntimeError, zlib.error) as error:
        raise CrmError(f"{what} cannot be read: {error}.") from error
    if len(content) > MOST_BYTES:
        raise CrmError(f"{what} is over the limit of {MOST_BYTES // 10**6} MB.")
    return content


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn whatever goes wrong while stored data is read into one refusal."""
    try:
        yield
    except NewerFormat as error:
        raise NewerFormat(f"{what} {error}") from None
    except (
        *(ArithmeticError, AttributeError, LookupError, RecursionError),
        *(BadZipFile, SyntaxError, TypeError, ValueError, zlib.error),
    ) as error:
        raise CrmError(f"{what} is damaged, or was not written by crm_nb.") from error


def check_version(data: dict[str, Any], newest: int) -> None:
    """Refuse a format that this release does not know. Call it within `reading`."""
    if typed(data["version"], int) > newest:
        raise NewerFormat("was written by a later release of crm_nb. Upgrade crm_nb to open it.")


def typed(value: object, kind: type[T]) -> T:
    """A stored value, if it is of the kind expected. Call it within `reading`."""
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}")
    return value
