"""Choices as calls to the public API. A user's text enters the code only as a string literal."""

import json
import keyword
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from crm_nb.errors import CrmError, Remedy, listing, show
from crm_nb.levels import fold
from crm_nb.widgets.workbench.choices import Choices
from crm_nb.widgets.workbench.tables import LoadedTable
from crm_nb.widgets.workbench.values import Column, Levels, text_of

IMPORT = "import crm_nb as crm"
LINE_WIDTH = 88
FLAGS = {"0", "1", "true", "false", "yes", "no"}


@dataclass(frozen=True)
class Output:
    """One result: its heading, the variable that holds it, and the expression that gives it."""

    heading: str
    variable: str
    expression: str


@dataclass(frozen=True)
class Script:
    """`loading` gives `data`, `fitting` gives `fit` from that, and `outputs` use the fit."""

    loading: str
    fitting: str
    outputs: tuple[Output, ...]


def write_script(choices: Choices, table: LoadedTable) -> Script:
    """The code for these choices, or a refusal that says which is still to be made."""
    loader = "crm.datasets.load" if choices.bundled else "crm.read_table"
    loading = _call(f"data = {loader}", [literal(choices.source)], table.options)
    subset, preparing = _subset(choices, table)
    left, lines, levels = _outcome(choices, table)
    preparing += lines
    if choices.event is None:
        raise CrmError(
            "Choose the event in step 3. Continuing and stopping give slopes of opposite signs, "
            "so neither is assumed."
        )
    for name in choices.used_columns():
        if name not in choices.outcome_columns():
            preparing += _prepare(table.column(name), choices, table)
    terms = [quote(name) for name in choices.terms()]
    if choices.random_intercept is not None:
        terms.append(f"(1 | {quote(choices.random_intercept)})")
    options: dict[str, Any] = {"event": choices.event}
    if levels:
        options["levels"] = levels
    if common := [name for name in choices.terms() if name in choices.common]:
        options["common"] = common == choices.terms() or common
    options |= choices.fit_options() | subset
    formula = f"{left} ~ {' + '.join(terms) or '1'}"
    fitting = _call("fit = crm.fit", [literal(formula), "data"], options)
    return Script(loading, "\n".join([*preparing, fitting]), _outputs(choices, table))


def _outputs(choices: Choices, table: LoadedTable) -> tuple[Output, ...]:
    link = choices.options.get("link", "logit")
    outputs = [Output("Diagram", "diagram", f"fit.at().diagram(event={literal(choices.event)})")]
    if choices.terms() and link == "logit":
        outputs.append(Output("Odds ratios", "ratios", "fit.odds_ratios()"))
    if choices.terms() and (link, choices.event) == ("cloglog", "stop"):
        outputs.append(Output("Hazard ratios", "ratios", "fit.hazard_ratios()"))
    outputs.append(Output("Coefficients", "coefficients", "crm.regression_table(fit)"))
    if choices.terms():
        outputs.append(Output("Effects", "effects", "crm.marginal_effects(fit)"))
    levels = table.levels(choices)
    if choices.terms() and (levels is None or len(levels.found) > 2):
        # Periods are too many and too sparse for a free slope in each.
        trend = ", trend=True" if choices.trend_test or choices.shape == "time" else ""
        test = f"crm.check_common_slopes(fit{trend})"
        outputs.append(Output("Test of common slopes", "slopes", test))
    return tuple(outputs)


def _subset(choices: Choices, table: LoadedTable) -> tuple[dict[str, str], list[str]]:
    """`subset=` for groups that are left out, so that their rows stay in any survey design."""
    if not (left_out := table.left_out(choices)):
        return {}, []
    name, lines = "to fit", []
    while name in table.frame:
        name += "_"
    wanted = _cell(name)
    given = choices.options.get("subset")
    lines.append(f"{wanted} = {f'{_cell(given)}.astype(object)' if given else True}")
    for column, values in left_out.items():
        lines += _as_text(table.column(column))
        lines.append(f"{wanted} = {wanted}.mask({_cell(column)}.isin({literal(values)}), False)")
    return {"subset": name}, lines


def _outcome(choices: Choices, table: LoadedTable) -> tuple[str, list[str], list[Any]]:
    """The left of the formula, the lines that prepare it, and any `levels=`."""
    if choices.shape == "time":
        if choices.time is None or choices.status is None:
            raise CrmError("Choose the columns of time and status in step 2.")
        left = f"Surv({', '.join(map(quote, choices.outcome_columns()))})"
        return left, _status(table.column(choices.status), choices), []
    levels = table.levels(choices)
    if levels is None or len(levels.found) < 2:
        raise CrmError("Choose an outcome with two levels or more, in step 2.")
    values = [level.value for level in levels.ordered]
    if table.order_is_in_doubt(levels, choices):
        raise CrmError(
            f"Are the levels in order, from where everyone starts: {listing(values)}? If not, move "
            "them in step 2. Every result depends on it.",
            [Remedy("Yes, this order is right", {"levels": values})],
        )
    if choices.shape == "counts":
        return " + ".join(map(quote, values)), _sums(levels, table), []
    column = table.column(str(choices.outcome))
    # `fit` has checks of its own for plain numbers whose levels nobody gave it.
    is_untouched = column.is_numeric and not levels.grouping.order and not levels.replacements
    return quote(column.name), _replace(column, levels.replacements), [] if is_untouched else values


def _sums(levels: Levels, table: LoadedTable) -> list[str]:
    lines = []
    for level in levels.found:
        if level.members == [level.value]:
            continue
        for column in map(table.column, level.members):
            # A sum would hide these from `fit`.
            if not column.is_numeric or (column.cells < 0).any() or (column.cells % 1 > 0).any():
                raise CrmError(f"Column {show(column.name)} must hold counts only. Correct it.")
        lines.append(f"{_cell(level.value)} = {' + '.join(map(_cell, level.members))}")
    return lines


def is_flag(column: Column) -> bool:
    """Whether a column says true or false by itself."""
    return len(column.counts) <= len(FLAGS) and FLAGS.issuperset(map(fold, column.counts.index))


def _status(column: Column, choices: Choices) -> list[str]:
    if is_flag(column):
        return []
    ticked = choices.column(column.name).event_values
    if not (events := [value for value in column.rows_by_value if text_of(value) in ticked]):
        raise CrmError(f"In step 2, tick the values of {show(column.name)} that mean the event.")
    cells = _cell(column.name)
    happened = f"{cells}.isin({literal(events)}).where({cells}.notna())"
    return [*_as_text(column), f"{cells} = {happened}"]


def _prepare(column: Column, choices: Choices, table: LoadedTable) -> list[str]:
    """The lines that make a covariate, or a column of the design, what the user said it is."""
    grouping, cells = choices.column(column.name).grouping, _cell(column.name)
    if column.name not in choices.terms():
        return _merge(column, table.groups(column.name, choices)) if grouping.merged else []
    if table.kind(column.name, choices) == "number":
        if column.words or column.is_categorical:
            raise CrmError(
                f"Column {show(column.name)} is to be a number, but has the text "
                f"{listing(column.words or column.rows_by_value, 5)}. In step 1, make that "
                "missing, use the column's codes, or treat it as groups."
            )
        return []
    groups = table.groups(column.name, choices)
    lines = _replace(column, groups.replacements)
    order = [level.value for level in groups.reference_first]
    unaided = list(column.rows_by_value)  # the order that `fit` would take
    if not column.is_numeric and not column.is_categorical:
        unaided.sort(key=str)
    if order != unaided:
        # Unlike pd.Categorical, this refuses a file with other groups, and loses no row.
        every = f'{cells}.astype(object).astype("category")'
        return [*lines, _call(f"{cells} = {every}.cat.reorder_categories", [literal(order)], {})]
    is_plainly_groups = column.is_categorical or (column.has_literals and not column.numeric_share)
    return lines if is_plainly_groups else [*lines, f'{cells} = {cells}.astype("category")']


def _merge(column: Column, groups: Levels) -> list[str]:
    """Merge groups of the design. Those that are left out keep their values, and so their place."""
    merged = {old: new for old, new in groups.replacements.items() if new is not None}
    return _replace(column, merged)


def _replace(column: Column, replacements: Mapping[Any, Any]) -> list[str]:
    lines, cells = _as_text(column), _cell(column.name)
    if replacements:
        replacing = f"{cells} = {cells}.astype(object).replace"
        lines.append(_call(replacing, [literal(replacements)], {}))
    return lines


def _as_text(column: Column) -> list[str]:
    cells = _cell(column.name)
    return [] if column.has_literals else [f'{cells} = {cells}.map(str, na_action="ignore")']


def _cell(name: str) -> str:
    return f"data[{literal(name)}]"


def _call(function: str, arguments: Iterable[str], options: Mapping[str, Any]) -> str:
    items = [*arguments, *(f"{name}={literal(value)}" for name, value in options.items())]
    if len(line := f"{function}({', '.join(items)})") <= LINE_WIDTH:
        return line
    return "\n".join([f"{function}(", *(f"    {item}," for item in items), ")"])


def literal(value: Any) -> str:
    """Python's spelling of text, a number, None, or a list or dict of those."""
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)


def quote(name: str) -> str:
    """A column's name in a formula, where it is never evaluated."""
    if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and not keyword.iskeyword(name):
        return name
    return f"Q({name!r})" if "`" in name else f"`{name}`"
