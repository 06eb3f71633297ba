"""Parses a formula into terms. Quoted column names are hidden from the parser and from Python."""

import ast
import keyword
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any

from crm_nb.errors import CrmError, show, unknown

_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_QUOTED = re.compile(rf"`([^`]*)`|(?<![\w.])Q\(\s*({_STRING})\s*\)|{_STRING}", re.DOTALL)
_ALIAS = re.compile(r"_([qQ])_([0-9a-f]*)_")
_MODULES = {"np", "contr", "Treatment", "Sum", "Poly", "Helmert", "Diff", "float", "int"}
_NAME = re.compile(r"[^\W\d][\w.]*")
_SURVIVAL = re.compile(r"\s*Surv\s*\((.*)\)\s*", re.DOTALL)


@dataclass(frozen=True)
class Factor:
    """A column, or an expression in columns. Terms are products of factors."""

    label: str
    names: tuple[tuple[str, str], ...]  # (name in the code, column)
    code: str | None = None  # None for a column as it is
    grouped: str | None = None  # the column that C() turns into groups
    lists_groups: bool = False

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(column for _, column in self.names)

    @property
    def key(self) -> str:
        return self.variables[0] if self.code is None else self.code.replace("_Q_", "_q_")


@dataclass(frozen=True)
class Term:
    factors: tuple[Factor, ...]

    @classmethod
    def of_column(cls, name: str) -> "Term":
        return cls((Factor(name, ((name, name),)),))

    @property
    def label(self) -> str:
        return ":".join(factor.label for factor in self.factors)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor.variables))

    @property
    def key(self) -> frozenset[str]:
        return frozenset(factor.key for factor in self.factors)


@dataclass(frozen=True)
class Survival:
    """The columns in Surv(start, stop, status)."""

    start: str | None
    stop: str
    status: str


@dataclass(frozen=True)
class Formula:
    text: str
    outcomes: tuple[str, ...]
    terms: tuple[Term, ...]
    offsets: tuple[Factor, ...] = ()
    group: str | None = None  # the column in (1 | group)
    survival: Survival | None = None

    @property
    def parts(self) -> tuple[Term, ...]:
        """The terms, and last the offsets together."""
        return (*self.terms, Term(self.offsets))

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.variables))

    def find_terms(self, names: str | Iterable[str], option: str) -> list[int]:
        """The positions of the terms that an option names, however they are spelt."""
        keys, labels = [term.key for term in self.terms], [term.label for term in self.terms]
        found = []
        for name in [names] if isinstance(names, str) else map(str, names):
            if name in labels:
                found.append(labels.index(name))
                continue
            try:
                wanted = {frozenset([name])} & {*keys} or {t.key for t in _terms(_hide(name))}
            except CrmError:
                wanted = set()
            if not wanted or not wanted <= {*keys}:
                raise CrmError(f"In {option}: {unknown('formula term', name, labels)}")
            found += sorted(map(keys.index, wanted))
        return found


def parse(text: object) -> Formula:
    if not isinstance(text, str):
        raise CrmError(
            f'The formula comes first, as in fit("y ~ x", data); got a {type(text).__name__}.'
        )
    return _parse(text)


@lru_cache(maxsize=128)
def _parse(text: str) -> Formula:
    left, tilde, right = _hide(text).partition("~")
    outcomes, survival = _outcomes(left)
    if not tilde or not all(outcomes) or not right.strip():
        raise CrmError(
            f'Write the formula as "outcome ~ covariates", or "outcome ~ 1" for none; '
            f"got {show(text)}."
        )
    right, group = _take_group(right)
    terms, offsets = _take_offsets(_terms(right))
    formula = Formula(text, outcomes, terms, offsets, group, survival)
    for name in outcomes:
        if outcomes.count(name) > 1 or name in (*formula.variables, group):
            raise CrmError(f"The formula uses the outcome {show(name)} twice. Remove one use.")
    return formula


def _outcomes(left: str) -> tuple[tuple[str, ...], Survival | None]:
    if not (call := _SURVIVAL.fullmatch(left)):
        return tuple(_column(name.strip()) for name in left.split("+")), None
    names = [name.strip() for name in call[1].split(",")]
    if len(names) not in (2, 3) or not all(map(_NAME.fullmatch, names)):
        raise CrmError(
            "Write Surv(time, status) or Surv(start, stop, status) with column names alone; got "
            f"{_reveal(left).strip()}. For a condition such as status == 2, first make a column "
            "that is true where the event happened. Put a name with spaces in `backticks`."
        )
    *start, stop, status = columns = tuple(map(_column, names))
    return columns, Survival(start[0] if start else None, stop, status)


def _take_group(right: str) -> tuple[str, str | None]:
    """The right-hand side with 1 in place of (1 | group), and the group's column."""
    if "|" not in right:
        return right, None
    tokens = _tokens(right)
    bars = [place for place, token in enumerate(tokens) if set(token.token) == {"|"}]
    if not bars:
        return right, None
    words = [token.token for token in tokens]
    depth = list(accumulate((word == "(") - (word == ")") for word in words))
    bar = bars[0]
    if depth[bar] < 1 or depth[-1]:
        raise CrmError(
            "Put a random intercept in brackets of its own, as in y ~ x + (1 | group). For "
            "errors that allow for groups, use cluster= instead."
        )
    first = max(place for place in range(bar) if words[place] == "(" and depth[place] == depth[bar])
    last = depth.index(depth[bar] - 1, bar)
    start, end = tokens[first].source_start, tokens[last].source_end + 1
    written, grouping = _reveal(right[start:end]), words[bar + 1 : last]
    if words[first + 1 : bar] != ["1"]:
        raise CrmError(
            f"{written} asks for random slopes, which are not supported. Keep the random "
            f"intercept alone: (1 | {_reveal(''.join(grouping))})."
        )
    if len(bars) > 1:
        raise CrmError("Two groupings are not supported. Keep one (1 | group) in the formula.")
    if "/" in grouping or "%in%" in "".join(grouping):
        raise CrmError(f"{written} asks for nested groups, which are not supported. Keep one.")
    if len(grouping) != 1 or not _NAME.fullmatch(grouping[0]):
        raise CrmError(
            f"In {written}, the group must be one column. Make a column that tells the groups "
            "apart, and put a name with spaces in `backticks`."
        )
    neighbours = words[:first][-1:] + words[last + 1 :][:1]
    if depth[bar] > 1 or words[:first][-1:] == ["-"] or not set(neighbours) <= {"+", "-"}:
        raise CrmError(f"{written} cannot be part of another term. Add it on its own, with +.")
    return f"{right[:start]}1{right[end:]}", _column(grouping[0])


def _take_offsets(terms: tuple[Term, ...]) -> tuple[tuple[Term, ...], tuple[Factor, ...]]:
    kept, offsets = [], []
    for term in terms:
        inner = [_inside_offset(factor) for factor in term.factors]
        if not any(inner):
            kept.append(term)
        elif len(inner) == 1 and inner[0]:
            offsets.append(inner[0])
        else:
            raise CrmError(
                f"In {term.label}, an offset is part of an interaction. Add it on its own with +, "
                "and put any product inside it, as in offset(a * b)."
            )
    return tuple(kept), tuple(offsets)


def _inside_offset(factor: Factor) -> Factor | None:
    match factor.code and ast.parse(factor.code, mode="eval").body:
        case ast.Call(ast.Name("offset"), [inner], []):
            return _factor(ast.unparse(inner), "lookup" if type(inner) is ast.Name else "python")
        case ast.Call(ast.Name("offset")):
            raise CrmError(f"{factor.label} takes one value. For a sum, write offset(a + b).")
    return None


def _tokens(right: str) -> list[Any]:
    from formulaic.errors import FormulaicError
    from formulaic.parser.algos.tokenize import tokenize

    try:
        return list(tokenize(right))
    except FormulaicError as error:
        raise _unreadable(right, error) from None


def _unreadable(right: str, error: Exception) -> CrmError:
    return CrmError(
        f"Cannot read {show(_reveal(right).strip())}: {_reveal(str(error)).splitlines()[0]} "
        "Join terms with +, and put a column name with spaces or symbols in `backticks`."
    )


def _terms(right: str) -> tuple[Term, ...]:
    import formulaic  # slow to import, and not needed to draw gates

    _check_tokens([token.token for token in _tokens(right)])
    try:
        parsed = formulaic.Formula(right)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        raise _unreadable(right, error) from None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise CrmError("A formula has one ~, with the outcome before it. Remove the other.")
    if "1" not in parsed:
        raise CrmError("Every gate has its own intercept. Take 0 or -1 out of the formula.")
    return tuple(
        Term(tuple(_factor(part.expr, part.eval_method.value) for part in term.factors))
        for term in parsed
        if term != "1"
    )


def _check_tokens(tokens: list[str]) -> None:
    """Refuse what formulaic would silently read as something else."""
    for place, token in enumerate(tokens[1:], 1):
        bracketed = tokens[place - 1] == ")"
        if token in ("**", "^") and (not bracketed or tokens[place - 3 : place - 2] == ["("]):
            base, power = _reveal(tokens[place - 1 - bracketed]), "".join(tokens[place + 1 :][:1])
            raise CrmError(
                f"In a formula, {base}{token}{power} means {base} crossed with itself, which is "
                f"just {base}. For the power, write I({base}**{power})."
            )
        if token.startswith("offset(") and tokens[place - 1].endswith("-"):
            raise CrmError("A minus removes a term. To subtract an offset, write + offset(-x).")
    if "." in tokens:
        raise CrmError("Name each covariate in place of the dot, so that none enters by mistake.")


def _factor(code: str, method: str) -> Factor:
    label = _reveal(code)
    if method == "literal":
        raise CrmError(f"{label} is not a column. For arithmetic, write I(...) around it.")
    if method == "lookup":
        if _column(code) == "Intercept":
            raise CrmError('The name "Intercept" is taken. Rename that column.')
        return Factor(label if label.startswith("Q(") else _column(code), ((code, _column(code)),))
    tree = ast.parse(code, mode="eval").body
    nodes = list(ast.walk(tree))
    if any(isinstance(node, ast.BitXor) for node in nodes):
        raise CrmError(f"In {label}, ^ is not a power. Write {label.replace('^', '**')}.")
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    names = [node.id for node in nodes if isinstance(node, ast.Name) and node not in called]
    pairs = tuple((name, _column(name)) for name in dict.fromkeys(names) if name not in _MODULES)
    if not pairs:
        raise CrmError(f"{label} uses no column. Take it out of the formula.")
    match tree:
        case ast.Call(ast.Name("C"), [ast.Name(name), *_], keywords):
            listed = any(item.arg == "levels" for item in keywords)
            return Factor(label, pairs, code, _column(name), listed)
    return Factor(label, pairs, code)


def _hide(text: str) -> str:
    """Spell each quoted name in hexadecimal, which no parser can take for anything else."""

    def alias(match: re.Match[str]) -> str:
        if match[2]:
            return f"_Q_{ast.literal_eval(match[2]).encode().hex()}_"
        if (name := match[1]) is None:
            return match[0]
        harmless = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
        return name if harmless and name not in _MODULES else f"_q_{name.encode().hex()}_"

    try:
        return _QUOTED.sub(alias, text)
    except (SyntaxError, UnicodeError):
        raise CrmError(f"A quoted name in {text!r} is not valid text. Retype it.") from None


def _column(name: str) -> str:
    match = _ALIAS.fullmatch(name)
    return bytes.fromhex(match[2]).decode() if match else _reveal(name)


def _reveal(code: str) -> str:
    def quoted(match: re.Match[str]) -> str:
        return f"Q({_column(match[0])!r})" if match[1] == "Q" else f"`{_column(match[0])}`"

    return _ALIAS.sub(quoted, code)
