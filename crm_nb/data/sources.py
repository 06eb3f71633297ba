"""A file's bytes, and the format that they are in."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from crm_nb.errors import CrmError, show

FileSource = str | os.PathLike[str] | Mapping[str, Any] | IO[bytes]

EMPTY = "The file is empty. Check that it was saved with its data."
SAVE_AGAIN = "Save it as CSV, or as an Excel, OpenDocument, Stata, SPSS or SAS file."
SUFFIXES = (
    *(".csv", ".tsv", ".txt"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    *(".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt"),
)

# A file's name can mislead: many an ".xls" export is text. So formats go by how files begin.
_SIGNATURES = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "dta": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "sav": rb"\$FL[23]",
    "por": rb".{400,520}SPSSPORT",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_NOT_READ = {
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!\x1a": (
        "a compressed file. Unpack it first; or, if R saved it, use R's write.csv()."
    ),
    rb"RD[XA]\d\n|[XA]\n(\0\0\0[\x02\x03]|[23]\n\d{6}\n)": "an R data file. Use R's write.csv().",
    rb"PAR1[\x00-\x1f]|ARROW1\0": (
        "a Parquet or Arrow file. Open it with pandas or polars, and fit that frame."
    ),
    rb"%PDF-|{\\rtf": f"a document. Copy its table into a spreadsheet. {SAVE_AGAIN}",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table|head|meta)\b": (
        f"a web page or XML. Open it in a spreadsheet program. {SAVE_AGAIN}"
    ),
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?({\s*"[^"]*"\s*:|\[\s*\[)': (
        "JSON. Open it with pandas.read_json(), and fit that frame."
    ),
}


def read_bytes(source: FileSource) -> bytes:
    """The content of a path, a binary file or an upload."""
    if isinstance(source, str | os.PathLike):
        try:
            return Path(source).expanduser().read_bytes()
        except (OSError, ValueError) as error:
            raise CrmError(
                f"Cannot open {show(str(source))}: {getattr(error, 'strerror', error)}. "
                f"Give the path of a file, either in full or starting from {Path.cwd()}."
            ) from error
    if isinstance(source, Mapping) and "content" in source:
        return bytes(source["content"])
    if hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        return source.read()
    raise CrmError(
        f"Cannot read a table from a {type(source).__name__}. Give a path, a file opened with "
        '"rb", or one item of an upload, such as upload.value[0].'
    )


def find_format(content: bytes) -> str:
    """One of "text", "workbook" and pyreadstat's names for the formats that it reads."""
    if not content:
        raise CrmError(EMPTY)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            return name
    for signature, description in _NOT_READ.items():
        if re.match(signature, content):
            raise CrmError(f"This format is not read: it is {description}")
    return "text"


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Readers of binary formats raise errors of every type for a damaged file."""
    try:
        yield
    except (CrmError, MemoryError):
        raise
    except ImportError as error:
        raise CrmError(
            f"Reading {kind} files needs two more packages: pip install python-calamine pyreadstat"
        ) from error
    except Exception as error:
        raise CrmError(f"This is not a readable {kind} file ({error}). {SAVE_AGAIN}") from error
