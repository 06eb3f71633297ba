"""The one error that the library raises, and the wording that its messages share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any


@dataclass(frozen=True)
class Remedy:
    """One way past a refusal, as data, so that a form can offer it as a button.

    `options` are keyword arguments for the call that was refused, and replace those given.
    `drop` is a formula term to take out. `merge` is a column and values of it to make one.
    """

    label: str
    options: Mapping[str, Any] = field(default_factory=dict)
    drop: str | None = None
    merge: tuple[str, tuple[Any, ...]] | None = None


class CrmError(ValueError):
    """A refusal. Its message names the cause and the next steps; `remedies` has those as data.

    >>> import crm_nb as crm
    >>> try:
    ...     crm.Gates.from_counts([40, -30, 20])
    ... except crm.CrmError as error:
    ...     print("negative" in str(error))
    True
    """

    def __init__(self, message: str, remedies: Iterable[Remedy] = ()) -> None:
        super().__init__(message)
        self.remedies = tuple(remedies)


def show(value: object) -> str:
    """A value as the user would type it: text in quotes, whole numbers without a point."""
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return str(value)


def listing(values: Iterable[object], most: int = 12) -> str:
    """Values for a message, cut short when there are many."""
    items = list(values)
    text = ", ".join(show(item) for item in items[:most])
    return text if len(items) <= most else f"{text} and {len(items) - most:,} more"


def unknown(what: str, name: object, choices: Iterable[object]) -> CrmError:
    """The refusal of a name that is not among the choices."""
    known = list(choices)
    folded = {str(choice).casefold(): choice for choice in known}
    close = get_close_matches(str(name).casefold(), folded, n=1)
    guess = f" Did you mean {show(folded[close[0]])}?" if close else ""
    advice = f"Choose from {listing(known, 30)}." if known else "There are none; leave it out."
    return CrmError(f"There is no {what} {show(name)}.{guess} {advice}")
