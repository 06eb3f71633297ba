"""Hides column names from the formula parser and from Python, by spelling them in hexadecimal."""

import ast
import keyword
import re

from crm_nb.errors import CrmError

MODULES = ("np", "contr")
SCHEMES = ("Treatment", "Sum", "Poly", "Helmert", "Diff")
TYPES = ("float", "int")

_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_QUOTED = re.compile(rf"`([^`]*)`|(?<![\w.])Q\(\s*({_STRING})\s*\)|{_STRING}", re.DOTALL)
_ALIAS = re.compile(r"_([qQ])_([0-9a-f]*)_")  # Q if it was written as Q("name")


def alias(column: str, mark: str = "q") -> str:
    """A Python name for a column, which cannot be taken for anything else."""
    return f"_{mark}_{column.encode().hex()}_"


def hide(text: str) -> str:
    """The text with an alias for each quoted name."""

    def hidden(match: re.Match[str]) -> str:
        if match[2]:
            return alias(ast.literal_eval(match[2]), "Q")
        if (name := match[1]) is None:
            return match[0]
        harmless = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
        harmless &= not _ALIAS.search(name)
        return name if harmless and name not in MODULES + SCHEMES + TYPES else alias(name)

    try:
        return _QUOTED.sub(hidden, text)
    except (SyntaxError, UnicodeError):
        raise CrmError(f"A quoted name in {text!r} is not valid text. Retype it.") from None


def column_of(name: str) -> str:
    """The column that a name or an alias stands for."""
    match = _ALIAS.fullmatch(name)
    return bytes.fromhex(match[2]).decode() if match else reveal(name)


def reveal(text: str) -> str:
    """The text with each alias quoted as it was."""

    def quoted(match: re.Match[str]) -> str:
        column = column_of(match[0])
        return f"Q({column!r})" if match[1] == "Q" else f"`{column}`"

    return _ALIAS.sub(quoted, text)
