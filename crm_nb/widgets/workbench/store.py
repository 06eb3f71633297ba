"""What the workbench keeps beside the notebook: the file of choices, and uploads."""

import json
import re
from dataclasses import fields, is_dataclass
from itertools import count
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from crm_nb.data.reading import SUFFIXES
from crm_nb.display.files import write_file
from crm_nb.errors import CrmError, listing, show
from crm_nb.widgets.workbench.choices import FIT_OPTIONS, KNOWN_TREND, READING_OPTIONS, Choices

FORMAT, VERSION = "crm_nb workbench", 1
_UNSAFE_IN_A_NAME = re.compile(r'[<>:"|?*\x00-\x1f]')


class UnreadableChoices(CrmError):
    """The file of choices is damaged, from a later release, or some other file."""


def load_choices(path: Path) -> list[Choices]:
    """The choices for each table, the latest last."""
    try:
        stored = json.loads(path.read_text("utf-8-sig"))
        if stored["format"] != FORMAT:
            raise ValueError("it is another kind of file")
        if stored["version"] > VERSION:
            raise ValueError("a later release of crm_nb wrote it")
        found: list[Choices] = _from_json(list[Choices], stored["tables"])
        for choices in found:
            _check_options(choices.reading, READING_OPTIONS)
            _check_options(choices.options, FIT_OPTIONS)
    except FileNotFoundError:
        return []
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = error if isinstance(error, OSError | ValueError) else "it is another kind of file"
        raise UnreadableChoices(
            f"Your choices are not being saved. {show(path.name)} is left as it is, because it "
            f"cannot be read: {cause}."
        ) from error
    return found


def _check_options(options: dict[str, Any], types: dict[str, Any]) -> None:
    for name, value in options.items():
        if name not in types:
            raise ValueError(f"it has the unknown option {show(name)}")
        _from_json(types[name], value)
    if not all(map(KNOWN_TREND.fullmatch, options.get("trend", {}).values())):
        raise ValueError("it has an unknown trend")


def save_choices(path: Path, latest: Choices) -> None:
    """Replace one table's choices. The file is read again, since others may share it."""
    others = [old for old in load_choices(path) if old.table != latest.table and not old.is_blank]
    stored = {"format": FORMAT, "version": VERSION, "tables": to_json([*others, latest])}
    write_file(path, json.dumps(stored, indent=1, ensure_ascii=False) + "\n", overwrite=True)


def to_json(value: Any) -> Any:
    """Choices as JSON, without what is at its default."""
    if is_dataclass(value):
        kind: Any = type(value)
        blank = Choices("") if kind is Choices else kind()
        if value == blank:
            return {}
        given = {each.name: to_json(getattr(value, each.name)) for each in fields(value)}
        return {
            name: item for name, item in given.items() if item not in ({}, getattr(blank, name))
        }
    if isinstance(value, dict):
        return {name: stored for name, item in value.items() if (stored := to_json(item)) != {}}
    return [to_json(item) for item in value] if isinstance(value, list | tuple) else value


def _from_json(kind: Any, value: Any) -> Any:
    """A stored value as the type that it is declared to have."""
    origin, inner = get_origin(kind), get_args(kind)
    if is_dataclass(kind) and isinstance(value, dict):
        types = get_type_hints(kind)
        if extra := {*value} - {*types}:
            raise ValueError(f"it has the unknown field {listing(sorted(extra))}")
        return kind(**{name: _from_json(types[name], value[name]) for name in value})  # type: ignore[operator]
    if origin is list and isinstance(value, list):
        return [_from_json(inner[0], item) for item in value]
    if origin is dict and isinstance(value, dict):
        return {name: _from_json(inner[1], item) for name, item in value.items()}
    if origin in (Union, UnionType):
        return None if value is None else _from_json(inner[0], value)
    if kind is Any or type(value) is kind or (origin is Literal and value in inner):
        return value
    if kind is float and type(value) is int:
        return value
    raise ValueError(f"{show(value)} is out of place")


def data_files(folder: Path) -> list[str]:
    names = (path.name for path in folder.glob("*"))
    return sorted((name for name in names if is_data_file(folder, name)), key=str.casefold)


def is_data_file(folder: Path, name: str) -> bool:
    """Whether this names data in the folder itself, and not a hidden file or Excel's lock file."""
    is_plain = Path(name).name == name and not name.startswith((".", "~"))
    return is_plain and Path(name).suffix.lower() in SUFFIXES and (folder / name).is_file()


def keep_upload(folder: Path, name: str, content: bytes) -> str:
    """Write an upload under its own name, or a numbered one if a different file has that."""
    safe = Path(_UNSAFE_IN_A_NAME.sub("_", re.split(r"[/\\]", name)[-1]).lstrip(".~ "))
    if safe.suffix.lower() not in SUFFIXES:
        raise CrmError(
            f"{show(name)} was not kept, because a data file's name ends in one of "
            f"{listing(SUFFIXES, len(SUFFIXES))}. Save it in one of those formats."
        )
    path = free_path(folder / safe, content)
    if not path.exists():
        write_file(path, content)
    return path.name


def free_path(wanted: Path, content: bytes | None = None) -> Path:
    """The first of "a.csv", "a (2).csv" and so on that is unused, or holds just this content."""

    def will_do(path: Path) -> bool:
        if content is not None and path.is_file() and path.stat().st_size == len(content):
            return path.read_bytes() == content
        return not path.exists() and not path.is_symlink()

    numbered = (wanted.with_stem(f"{wanted.stem} ({number})") for number in count(2))
    return wanted if will_do(wanted) else next(filter(will_do, numbered))
