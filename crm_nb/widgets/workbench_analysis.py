"""What the workbench computes: from choices to a fit, its report and the code that repeats it."""

import keyword
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from crm_nb.data import datasets
from crm_nb.data.reading import read_table
from crm_nb.display.table import html_note, html_title
from crm_nb.display.text import html_text
from crm_nb.errors import CrmError, show
from crm_nb.fitting.fit import fit
from crm_nb.fitting.results import Fit
from crm_nb.inference.hypotheses import check_common_slopes
from crm_nb.levels import MAX_LEVELS, fold

SUFFIXES = (".csv", ".tsv", ".xlsx", ".dta", ".sav")


@dataclass(frozen=True)
class Source:
    """A bundled set, a file in the notebook's folder, or the content of an upload."""

    name: str
    bundled: bool = False
    content: bytes | None = field(default=None, repr=False)
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def load(self) -> pd.DataFrame:
        """The table."""
        if self.bundled:
            return datasets.load(self.name)
        upload = {"name": self.name, "content": self.content}
        return read_table(self.name if self.content is None else upload, **self.options)

    def code(self) -> str:
        """The line that loads the same table."""
        if self.bundled:
            return f"data = crm.datasets.load({self.name!r})"
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        reminder = "" if self.content is None else "  # put the file beside this code"
        return f"data = crm.read_table({self.name!r}{options}){reminder}"


@dataclass(frozen=True)
class Choices:
    """A model as chosen. With no `outcome`, the `levels` are columns of counts."""

    outcome: str | None
    levels: tuple[Hashable, ...]
    event: str | None
    covariates: tuple[str, ...] = ()
    as_groups: tuple[str, ...] = ()
    common: bool = False
    roles: Mapping[str, str] = field(default_factory=dict)

    def arguments(self) -> tuple[str, dict[str, Any]]:
        """The formula and options for `fit`. The analysis and its code both come from these."""
        if len(self.levels) < 2:
            raise CrmError("Choose an outcome with two levels or more, in step 2.")
        if self.event is None:
            raise CrmError(
                "Choose the event in step 3. Continuing and stopping give slopes of opposite "
                "signs, so neither is assumed."
            )
        left = self.levels if self.outcome is None else [self.outcome]
        terms = [
            f"C({quote(name)})" if name in self.as_groups else quote(name)
            for name in dict.fromkeys([*self.covariates, *self.as_groups])
        ]
        options: dict[str, Any] = {"event": self.event}
        if self.outcome is not None:
            options["levels"] = list(self.levels)
        if self.common and terms:
            options["common"] = True
        formula = f"{' + '.join(map(quote, left))} ~ {' + '.join(terms) or '1'}"
        return formula, options | dict(self.roles)


def quote(column: Hashable) -> str:
    """A column's name for a formula. Any but the plainest goes in as a string literal."""
    name = str(column)
    is_taken = keyword.iskeyword(name) or name in ("C", "Q", "Intercept")
    return name if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and not is_taken else f"Q({name!r})"


def files_here() -> list[str]:
    """The names of the data files in the notebook's folder."""
    found = (path for path in Path().iterdir() if path.suffix.lower() in SUFFIXES)
    return sorted(path.name for path in found if path.is_file())


def first_rows(data: pd.DataFrame) -> pd.DataFrame:
    """A corner of the table as text, with its numbers unrounded."""
    corner = data.iloc[:3, :50].astype(object)
    return corner.map(lambda cell: "" if pd.isna(cell) else show(cell).strip('"'))


def levels_of(column: pd.Series) -> tuple[Hashable, ...]:
    """A column's values in a first order, for the user to correct, as Python literals."""
    values = column.dropna().drop_duplicates()
    if len(values) > MAX_LEVELS:
        raise CrmError(
            f"Column {show(column.name)} has {len(values):,} different values, so it looks like "
            "an ID or a measurement. Choose a column with a few ordered levels."
        )
    levels: dict[str, Hashable] = {}
    for value in values.sort_values().tolist():
        levels.setdefault(fold(value), value if isinstance(value, int | float) else str(value))
    return tuple(levels.values())


def analyse(data: pd.DataFrame, choices: Choices) -> Fit:
    """The fit that was chosen."""
    formula, options = choices.arguments()
    return fit(formula, data, **options)


def report(fitted: Fit, source: Source, choices: Choices) -> tuple[str, str]:
    """The diagram, summary and common-slope check as HTML, and the code that gives them."""
    formula, options = choices.arguments()
    arguments = [repr(formula), "data", *(f"{name}={value!r}" for name, value in options.items())]
    lines = ["import crm_nb as crm", "from IPython.display import display", "", source.code()]
    lines += ["fit = crm.fit(", *(f"    {argument}," for argument in arguments), ")"]
    lines += [f"display(fit.at().diagram(event={fitted.event!r}))", "display(fit.summary())"]
    parts = [fitted.at().diagram(event=fitted.event).to_html(), fitted.summary().to_html()]
    try:
        parts.append(check_common_slopes(fitted).to_html())
        lines.append("display(crm.check_common_slopes(fit))")
    except CrmError as error:
        parts.append(html_title("No check of common slopes") + html_note(str(error)))
    return "".join(parts), "\n".join([*lines, "crm.explore(fit)"])


def code_html(code: str) -> str:
    """Code in a box that one click selects."""
    style = "border:1px solid #888;padding:8px;line-height:1.4;white-space:pre-wrap;user-select:all"
    title = html_title("The Python code that reproduces this")
    return f'{title}<pre style="{style}">{html_text(code)}</pre>'
