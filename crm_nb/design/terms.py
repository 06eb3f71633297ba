"""Parses the right-hand side of a formula into terms, which are products of factors."""

import ast
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from crm_nb.design.quoting import MODULES, SCHEMES, TYPES, alias, column_of, hide, reveal
from crm_nb.errors import CrmError, show

_FOR_ONE_VALUE = (ast.BoolOp, ast.Not, ast.IfExp)


@dataclass(frozen=True)
class Factor:
    """A column, or an expression in columns."""

    label: str
    variables: tuple[str, ...]
    code: str | None = None  # with an alias for each column; None for a column as it is
    grouped: str | None = None  # the column that C() turns into groups
    lists_groups: bool = False

    @property
    def key(self) -> str:
        return self.variables[0] if self.code is None else self.code


@dataclass(frozen=True)
class Term:
    factors: tuple[Factor, ...]

    @classmethod
    def of_column(cls, name: str) -> "Term":
        return cls((Factor(name, (name,)),))

    @property
    def label(self) -> str:
        return ":".join(factor.label for factor in self.factors)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor.variables))

    @property
    def key(self) -> frozenset[str]:
        return frozenset(factor.key for factor in self.factors)


def parse_terms(text: str) -> tuple[tuple[Term, ...], tuple[Factor, ...]]:
    """The terms, and the factors inside offset(), of text whose quoted names are hidden."""
    import formulaic  # slow to import, and not needed to draw gates

    words = [token.token for token in tokens(text)]
    _check_words(words)
    try:
        parsed = formulaic.Formula(text)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        raise _unreadable(text, error) from None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise CrmError("A formula has one ~, with the outcome before it. Remove the other.")
    if "1" not in parsed:
        raise CrmError("Every gate has its own intercept. Take 0 or -1 out of the formula.")
    terms, offsets = [], []
    for term in parsed:
        if any(part.expr.startswith("offset(") for part in term.factors):
            offsets.append(_offset([part.expr for part in term.factors]))
        elif term != "1":
            terms.append(Term(tuple(_factor(f.expr, f.eval_method.value) for f in term.factors)))
    if len({_offset([word]) for word in words if word.startswith("offset(")}) > len(offsets):
        raise CrmError("A minus removes a term. To subtract an offset, write + offset(-x).")
    return tuple(terms), tuple(offsets)


@lru_cache(maxsize=256)
def term_keys(text: str) -> frozenset[frozenset[str]]:
    """The keys of the terms that some text spells. There are none if it cannot be read."""
    try:
        return frozenset(term.key for term in parse_terms(hide(text))[0])
    except CrmError:
        return frozenset()


def tokens(text: str) -> list[Any]:
    from formulaic.errors import FormulaicError
    from formulaic.parser.algos.tokenize import tokenize

    try:
        return list(tokenize(text))
    except FormulaicError as error:
        raise _unreadable(text, error) from None


def _unreadable(text: str, error: Exception) -> CrmError:
    return CrmError(
        f"Cannot read {show(reveal(text).strip())}: {reveal(str(error)).splitlines()[0]} "
        "Join terms with +, and put a column name with spaces or symbols in `backticks`."
    )


def _check_words(words: list[str]) -> None:
    """Refuse what formulaic would silently read as something else."""
    for place, word in enumerate(words[1:], 1):
        bracketed = words[place - 1] == ")"
        if word in ("**", "^") and (not bracketed or words[place - 3 : place - 2] == ["("]):
            base, power = reveal(words[place - 1 - bracketed]), "".join(words[place + 1 :][:1])
            raise CrmError(
                f"In a formula, {base}{word}{power} means {base} crossed with itself, which is "
                f"just {base}. For the power, write I({base}**{power})."
            )
    if "." in words:
        raise CrmError("Name each covariate in place of the dot, so that none enters by mistake.")


def _offset(codes: list[str]) -> Factor:
    match [ast.parse(code, mode="eval").body for code in codes if code.startswith("offset(")]:
        case [ast.Call(ast.Name(), [inner], [])] if len(codes) == 1:
            method = "lookup" if isinstance(inner, ast.Name) else "python"
            return _factor(ast.unparse(inner), method)
    raise CrmError(
        f"Cannot read {reveal(':'.join(codes))}. An offset takes one value and is added on its "
        "own. Put any arithmetic inside it, as in + offset(a * b)."
    )


def _factor(code: str, method: str) -> Factor:
    label = reveal(code)
    if method == "literal":
        raise CrmError(f"{label} is not a column. For arithmetic, write I(...) around it.")
    if method == "lookup":
        if (column := column_of(code)) == "Intercept":
            raise CrmError('The name "Intercept" is taken. Rename that column.')
        return Factor(label if label.startswith("Q(") else column, (column,))
    tree = ast.parse(code, mode="eval").body
    nodes = list(ast.walk(tree))
    if any(isinstance(node, ast.BitXor) for node in nodes):
        raise CrmError(f"In {label}, ^ is not a power. Write {label.replace('^', '**')}.")
    if any(isinstance(n, _FOR_ONE_VALUE) or len(getattr(n, "ops", [])) > 1 for n in nodes):
        raise CrmError(
            f"{label} uses Python's logic for single values. For columns, write (a > 0) & (a < 9), "
            "| for or, ~ for not, and np.where(condition, yes, no) for a choice."
        )
    reserved = {name for node in nodes for name in _not_columns(node)}
    names = [node for node in nodes if isinstance(node, ast.Name) and node not in reserved]
    if not (variables := tuple(dict.fromkeys(column_of(name.id) for name in names))):
        raise CrmError(f"{label} uses no column. Take it out of the formula.")
    for name in names:
        name.id = alias(column_of(name.id))
    match tree:
        case ast.Call(ast.Name("C"), [ast.Name(grouped), *_], keywords):
            listed = any(item.arg == "levels" for item in keywords)
            return Factor(label, variables, ast.unparse(tree), column_of(grouped), listed)
    return Factor(label, variables, ast.unparse(tree))


def _not_columns(node: ast.AST) -> list[ast.expr]:
    """The parts of a node whose place shows that they are functions, modules, schemes or types."""
    match node:
        case ast.Attribute(ast.Name(name)) if name in MODULES:
            return [node.value]
        case ast.Call(function, arguments, keywords):
            options = [*arguments[1:], *(item.value for item in keywords)]
            match function:
                case ast.Name("C"):
                    allowed: tuple[str, ...] = SCHEMES
                case ast.Attribute(ast.Name("np")):
                    allowed = TYPES
                case ast.Attribute():  # a method, as in x.astype(int)
                    allowed, options = TYPES, [*arguments[:1], *options]
                case _:
                    allowed = ()
            return [function, *(item for item in options if getattr(item, "id", "") in allowed)]
    return []
