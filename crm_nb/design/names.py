"""Names for a design's columns that someone who writes no code can read."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from crm_nb.design.coding import Coding
from crm_nb.design.factors import LearntFactor
from crm_nb.design.pieces import Piece
from crm_nb.design.quoting import column_of
from crm_nb.design.terms import Term, term_keys
from crm_nb.errors import CrmError, show

_TIMES = " × "
_SPLINES = ("bs", "cr", "cs", "cc")
_DEGREES = ("linear", "quadratic", "cubic")
_POWERS = {2: "{} squared", 3: "{} cubed", 0.5: "square root of {}"}
# By function and number of arguments. A method's first argument is its column.
_PHRASES = {
    ("log", 1): "log of {}",
    ("log2", 1): "log (base 2) of {}",
    ("log10", 1): "log (base 10) of {}",
    ("log1p", 1): "log of (1 + {})",
    ("sqrt", 1): "square root of {}",
    ("square", 1): "{} squared",
    ("abs", 1): "absolute value of {}",
    ("center", 1): "{} (centred)",
    ("scale", 1): "{} (standardised)",
    ("standardize", 1): "{} (standardised)",
    ("minimum", 2): "smaller of {} and {}",
    ("maximum", 2): "larger of {} and {}",
    ("where", 3): "{1} if {0}, else {2}",
    ("fillna", 2): "{} ({} if missing)",
    ("isna", 1): "{} missing",
    ("isnan", 1): "{} missing",
    ("notna", 1): "{} known",
    ("isin", 2): "{} in {}",
    ("between", 3): "{} from {} to {}",
}
_COMPARISONS = {"Eq": "=", "NotEq": "≠", "Lt": "<", "LtE": "≤", "Gt": ">", "GtE": "≥"}
_METHODS = dict(zip(("eq", "ne", "lt", "le", "gt", "ge"), _COMPARISONS.values(), strict=True))
_OPERATORS = {"Add": "+", "Sub": "−", "Mult": "×", "Div": "/", "Pow": "to the power"}
_OPERATORS |= {"Mod": "modulo", "FloorDiv": "in whole units of", "BitAnd": "and", "BitOr": "or"}


class PlainName(NamedTuple):
    name: str  # stands alone: "cohort: 60-75"
    variable: str  # what a term's columns share: "cohort"
    group: str | None = None  # what tells this column from those: "60-75"
    reference: str | None = None  # the group that it is set against: "45-59"


def plain_names(terms: Sequence[Term], pieces: Sequence[Piece], labels: Any) -> list[PlainName]:
    """A name for the intercept and each piece's columns. Labels that match nothing are ignored."""
    if labels is not None and not hasattr(labels, "items"):
        raise CrmError(f'Give labels by name, as in {{"x": "Income"}}; got {show(labels)}.')
    given = {} if labels is None else {str(key): str(label) for key, label in labels.items()}
    by_key = {keys: given[text] for text in given if (keys := term_keys(text))}
    by_key |= {frozenset([frozenset([text])]): label for text, label in given.items()}
    by_column = {"".join(text.split()): label for text, label in given.items()}

    def label_of(term: Term) -> str | None:
        return by_key.get(frozenset([term.key]))

    constant = given.get("Intercept", "Intercept")
    names = [PlainName(constant, constant)]
    for piece in pieces:
        by_factor = [
            _factor_names(learnt, coding, label_of(Term((learnt.factor,))), given)
            for learnt, coding in piece.factors
        ]
        term = terms[piece.term]
        for column, parts in zip(piece.names, piece.combine(by_factor), strict=True):
            name = _product(parts, label_of(term) if len(term.factors) > 1 else None)
            loosely = by_column.get("".join(column.split())) if name.group else None
            if (own := given.get(column, loosely)) is not None:
                name = PlainName(own, own, None, name.reference)
            names.append(name)
    return names


def _product(parts: Sequence[PlainName], label: str | None) -> PlainName:
    group = _TIMES.join(part.group for part in parts if part.group) or None
    reference = _TIMES.join(part.reference for part in parts if part.reference) or None
    if label is not None:
        return PlainName(f"{label}: {group}" if group else label, label, group, reference)
    name, variable = _TIMES.join(p.name for p in parts), _TIMES.join(p.variable for p in parts)
    return PlainName(name, variable, group, reference)


def _factor_names(
    learnt: LearntFactor, coding: Coding | None, label: str | None, labels: Mapping[str, str]
) -> list[PlainName]:
    factor = learnt.factor
    tree = ast.parse(factor.code, mode="eval").body if factor.code else None
    if label is None:
        label = _words(tree, labels) if tree else factor.key
    reference = None
    if coding:
        groups = [_group_words(coding, place) for place in range(len(coding.fields))]
        reference = None if coding.reference is None else _value_words(coding.reference)
    elif learnt.fields:
        places = range(len(learnt.fields))
        function = getattr(getattr(tree, "func", None), "id", None)
        kind = "spline" if function in _SPLINES else "part"
        groups = [_degree(k) if function == "poly" else f"{kind} {k + 1}" for k in places]
    else:
        return [PlainName(label, label)]
    return [PlainName(f"{label}: {group}", label, group, reference) for group in groups]


def _group_words(coding: Coding, place: int) -> str:
    field = _value_words(coding.fields[place])
    if coding.dummies:
        return field
    if coding.scheme == "Sum":
        return f"{field} against the average"
    return f"{_degree(place)} trend" if coding.scheme == "Poly" else f"contrast {field}"


def _degree(place: int) -> str:
    return _DEGREES[place] if place < len(_DEGREES) else f"degree {place + 1}"


def _value_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else show(value)


def _words(node: ast.expr, labels: Mapping[str, str]) -> str:
    """An expression in words and everyday symbols."""

    def inner(part: ast.expr) -> str:
        match part:
            case ast.Call(ast.Name("I"), [wrapped]):
                return inner(wrapped)
            case ast.BinOp() | ast.Compare() | ast.Call(ast.Attribute(), [_, _, *_]):
                return f"({_words(part, labels)})"
        return _words(part, labels)

    def phrase(function: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> str:
        if function in ("I", "C", "poly", "astype", *_SPLINES) and arguments:
            return _words(arguments[0], labels)
        if function in _METHODS and len(arguments) == 2:
            return f" {_METHODS[function]} ".join(map(inner, arguments))
        if not keywords and (function, len(arguments)) in _PHRASES:
            return _PHRASES[function, len(arguments)].format(*map(inner, arguments))
        options = [f"{item.arg} = {inner(item.value)}" for item in keywords]
        return f"{function}({', '.join([*(_words(a, labels) for a in arguments), *options])})"

    match node:
        case ast.Name(name):
            return labels.get(column_of(name), column_of(name))
        case ast.Constant(value):
            return _value_words(value)
        case ast.List(items) | ast.Tuple(items):
            return f"({', '.join(map(inner, items))})"
        case ast.UnaryOp(operator, operand):
            return {"USub": "−", "UAdd": ""}.get(type(operator).__name__, "not ") + inner(operand)
        case ast.BinOp(base, ast.Pow(), ast.Constant(float() | int() as power)) if power in _POWERS:
            return _POWERS[power].format(inner(base))
        case ast.BinOp(left, operator, right) if type(operator).__name__ in _OPERATORS:
            return f"{inner(left)} {_OPERATORS[type(operator).__name__]} {inner(right)}"
        case ast.Compare(left, [operator], [right]) if type(operator).__name__ in _COMPARISONS:
            return f"{inner(left)} {_COMPARISONS[type(operator).__name__]} {inner(right)}"
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), arguments, keywords):
            return phrase(name, arguments, keywords)
        case ast.Call(ast.Attribute(column, name), arguments, keywords):
            return phrase(name, [column, *arguments], keywords)
        case ast.Attribute(ast.Name("np"), name):
            return name
        case ast.Attribute(column):
            return inner(column)
    names = [part.id for part in ast.walk(node) if isinstance(part, ast.Name)]
    columns = [labels.get(column_of(n), column_of(n)) for n in names if column_of(n) != n]
    return f"a function of {' and '.join(dict.fromkeys(columns))}" if columns else ast.unparse(node)
