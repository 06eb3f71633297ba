"""A text file's bytes as UTF-8, which is what the parser reads."""

import codecs
import re
from unicodedata import normalize

import numpy as np

from crm_nb.data.sources import SAVE_AGAIN
from crm_nb.errors import CrmError, Remedy

RECOGNISED = ["utf_8", "utf_16", "utf_32", "cp1252"]
ENCODINGS = {
    "utf-8": "Unicode",
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "shift_jis": "Japanese",
    "gb18030": "Chinese",
    "mac_roman": "old Macintosh",
    "utf-16-le": "UTF-16",
}
SAMPLE_BYTES = 1_000_000
FIRST_COMBINING_BYTE = 0xCC  # UTF-8 without such a byte has no accent apart from its letter
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x19\ufffd]")


def to_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text, with accents joined to their letters, and the encoding that it was in."""
    try:
        name = codecs.lookup(encoding or _recognise(content)).name
        utf8 = content if name == "utf-8" and not encoding else content.decode(name).encode()
        if (at := utf8.find(b"\0")) >= 0:
            line = utf8.count(b"\n", 0, at) + 1
            raise UnicodeError(f"line {line} has a NUL character")
    except (LookupError, UnicodeError, TypeError) as error:
        raise _not_text(content, error) from error
    utf8 = utf8.removeprefix(codecs.BOM_UTF8)
    if np.frombuffer(utf8, np.uint8).max(initial=0) >= FIRST_COMBINING_BYTE:
        utf8 = normalize("NFC", utf8.decode()).encode()
    return utf8, name


def _recognise(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # Judging how the letters look misreads short files. With one letter to judge, what counts
    # is whether all the bytes are valid, and UTF-8 comes first.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=np.inf,
        cp_isolation=RECOGNISED,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise UnicodeError("it is neither Unicode nor Western Windows text")
    return match.encoding


def _not_text(content: bytes, error: Exception) -> CrmError:
    remedies = []
    for name, description in ENCODINGS.items():
        text = content[:SAMPLE_BYTES].decode(name, errors="replace")
        if "\n" in text and not _NOT_TEXT.search(text[:-1]):  # the last may be cut in two
            remedies.append(Remedy(f"Read it as {description} text", {"encoding": name}))
    example = remedies[0].options["encoding"] if remedies else "cp1251"
    return CrmError(
        f"Cannot read the file as text: {error}. If it is text, name its encoding, such as "
        f'encoding="{example}". If not, it is a format that is not read. {SAVE_AGAIN}',
        remedies,
    )
