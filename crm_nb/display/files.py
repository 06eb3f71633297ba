"""The one way that the library writes a file."""

import errno
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from crm_nb.errors import CrmError, Remedy, listing, show

FilePath = str | os.PathLike[str]


def write_file(path: FilePath, content: str | bytes, *, overwrite: bool = False) -> Path:
    """Write all of a file or none of it, and replace one only if asked. Text becomes UTF-8.

    Missing folders are made. A replaced file keeps its permissions, and a link stays a link.
    """
    file = file_path(path)
    if not overwrite:
        check_unused([file])
    if isinstance(content, str):
        content = content.encode("utf-8", errors="replace")
    try:
        _put(Path(os.path.realpath(file)), content, overwrite)
    except OSError as error:
        raise CrmError(
            f"Cannot write {show(str(file))}: {error.strerror}. Close it if another program has "
            "it open, or choose another place."
        ) from error
    return file


def file_path(path: object) -> Path:
    """A user's file name as a path, with ~ for their home folder."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path) or not Path(path).name:
        raise CrmError(f"This needs the name of a file; got {path!r}.")
    return Path(os.path.expanduser(path))


def check_unused(paths: Iterable[Path]) -> None:
    """Refuse if any of these exist. Call it before writing several files that belong together."""
    if taken := [str(path) for path in paths if os.path.lexists(path)]:
        exist, them = ("exists", "it") if len(taken) == 1 else ("exist", "them")
        raise CrmError(
            f"Nothing was written, because {listing(taken, 5)} {exist} already. Choose another "
            f"name, or pass overwrite=True to replace {them}.",
            remedies=[Remedy(f"Replace {them}", {"overwrite": True})],
        )


def _put(file: Path, content: bytes, overwrite: bool) -> None:
    if file.exists() and not file.is_file():
        raise OSError(errno.EINVAL, "It is a folder or a device")
    if file.exists() and not os.access(file, os.W_OK):
        raise OSError(errno.EACCES, "It is read-only")
    with suppress(FileExistsError):  # a file in the folder's place is better explained below
        file.parent.mkdir(parents=True)
    draft = file.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as stream:
            if file.exists():
                shutil.copymode(file, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if not overwrite:
            file.touch(exist_ok=False)  # claims the name, in case another program just took it
        draft.replace(file)
    finally:
        with suppress(OSError):
            draft.unlink()
