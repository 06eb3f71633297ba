"""Computes a factor's expression one operation at a time, keeping track of missing values.

NumPy says that a missing x is not above 0, so a whole expression cannot show whether it filled a
gap or only hid one. Each operation can: it is tried with other values in the gaps.
"""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from types import CodeType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm_nb.design.columns import LARGEST, Values, is_groups, missing
from crm_nb.design.quoting import SCHEMES, alias
from crm_nb.design.terms import Factor
from crm_nb.errors import CrmError

Data = Mapping[str, Values]
Inputs = dict[str, Any]
Transform = Callable[..., Any]  # takes its name, a key for its state, and the call's arguments

TRANSFORMS = ("bs", "cr", "cs", "cc", "poly", "center", "scale", "standardize")  # these learn
_BORROWED = ("np", "log", "log2", "log10", "exp", "I", "contr", *SCHEMES)
_OPERATIONS = (ast.Call, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript)


@dataclass(frozen=True)
class Grouped:
    """What C() returns."""

    values: Any
    contrasts: Any = None
    levels: Any = None


class _Operation(NamedTuple):
    output: str
    code: CodeType
    inputs: tuple[str, ...]
    transform: str | None


def compute(factor: Factor, data: Data, transform: Transform) -> Any:
    """The expression's value, for rows that `gaps` does not mark."""
    try:
        return _run(factor, data, transform)[0]
    except CrmError:
        raise
    except NameError as error:
        raise _unknown_function(factor, error.name) from None
    except Exception as error:
        raise CrmError(
            f"Cannot compute {factor.label}: {str(error).rstrip('.')}. Correct the term, or "
            "compute it as a column first."
        ) from None


def gaps(factor: Factor, data: Data) -> np.ndarray:
    """The rows where a blank leaves the factor with no value."""
    blank = np.logical_or.reduce([missing(data[name]) for name in factor.variables])
    if factor.code is None or factor.grouped or not blank.any():
        return blank
    try:
        # A transform has a value just where its input does, so it need not be learnt yet.
        unknown = _run(factor, data, lambda _name, _key, values, *_, **__: values)[1]
    except Exception:  # it cannot take a gap, as x.astype(int) cannot
        return blank
    return np.zeros_like(blank) if unknown is None else unknown


@lru_cache(maxsize=256)
def is_arithmetic(factor: Factor) -> bool:
    """Whether it has only operators and NumPy's cell-by-cell functions, which see one row."""

    def cell_by_cell(node: ast.AST) -> bool:
        match node:
            case ast.Call(ast.Name(name)):
                function = _functions().get(name)
            case ast.Call(ast.Attribute(ast.Name("np"), name)):
                function = getattr(np, name, None)
            case ast.Attribute(ast.Name("np")):
                return True
            case _:
                return not isinstance(node, ast.Call | ast.Attribute | ast.Subscript | ast.MatMult)
        return name == "I" or (isinstance(function, np.ufunc) and function.signature is None)

    return all(map(cell_by_cell, ast.walk(ast.parse(factor.key))))


def other_rows_error(factor: Factor) -> CrmError:
    return CrmError(
        f"{factor.label} depends on other rows, so it would change its meaning at prediction. "
        "Use center() or scale(), or compute it as a column first."
    )


def _run(factor: Factor, data: Data, transform: Transform) -> tuple[Any, np.ndarray | None]:
    """The value, and any rows where it is unknown."""
    values: Inputs = {}
    unknown: dict[str, np.ndarray] = {}
    for name in factor.variables:
        values[alias(name)] = _operand(data[name], name == factor.grouped)
        if (blank := missing(data[name])).any():
            unknown[alias(name)] = blank
    rows = len(blank)
    with np.errstate(all="ignore"):
        for operation in _operations(factor):
            apply = partial(_apply, operation, transform)
            inputs = {name: values[name] for name in operation.inputs}
            if masks := {name: unknown[name] for name in inputs if name in unknown}:
                result, lost = _through_gaps(apply, inputs, masks)
                unknown |= {operation.output: lost} if lost.any() else {}
            else:
                result = apply(inputs)
            if np.isscalar(result) or (_dtype(result) is not None and rows not in result.shape):
                raise other_rows_error(factor)  # a summary, such as a mean or a quantile
            values[operation.output] = result
    return result, unknown.get(operation.output)


@lru_cache(maxsize=256)
def _operations(factor: Factor) -> list[_Operation]:
    """The expression, innermost operation first. Each reads columns and earlier outputs."""
    operations: list[_Operation] = []
    known = set(map(alias, factor.variables))
    root = ast.parse(factor.key, mode="eval").body

    class Splitter(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            node = self.generic_visit(node)
            inputs = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)} & known
            if not inputs or not (node is root or isinstance(node, _OPERATIONS)):
                return node
            output, called = f"_{len(operations)}", getattr(getattr(node, "func", None), "id", None)
            code = compile(ast.unparse(node), "<formula>", "eval")
            transform = called if called in TRANSFORMS else None
            operations.append(_Operation(output, code, tuple(sorted(inputs)), transform))
            known.add(output)
            return ast.Name(output, ast.Load())

    Splitter().visit(root)
    return operations


def _apply(operation: _Operation, transform: Transform, inputs: Inputs) -> Any:
    """Conditions count as 1 and 0, and groups as text, wherever that makes a difference."""
    own = {}
    if operation.transform:
        own[operation.transform] = partial(transform, operation.transform, operation.output)

    def evaluate(given: Inputs) -> Any:
        return eval(operation.code, _functions(), {**own, **given})

    def evaluate_plainly() -> Any:
        return evaluate({name: _plain(value) for name, value in inputs.items()})

    try:
        result = evaluate(inputs)
    except (TypeError, ValueError):  # a difference of conditions, or a new group in a gap
        return evaluate_plainly()
    if any(map(_is_condition, inputs.values())) and _dtype(result) in (bool, np.float16):
        try:
            counted = evaluate_plainly()  # NumPy's sum of two conditions is only their "or"
        except (TypeError, ValueError):
            return result
        return result if np.array_equal(counted, result) else counted
    return result


def _through_gaps(
    apply: Callable[[Inputs], Any], inputs: Inputs, masks: Mapping[str, np.ndarray]
) -> tuple[Any, np.ndarray]:
    """One operation on inputs with unknown rows, and the rows where its result is unknown."""
    conditions = [name for name in masks if _is_condition(inputs[name])]

    def supposing(true: list[str]) -> Inputs:
        return inputs | {n: _replaced(inputs[n], masks[n], n in true) for n in conditions}

    result = apply(supposing([]))
    cells = _cells(result)
    unknown = pd.isna(cells)
    # An unknown condition matters if the result would change were it true.
    for true in [*([name] for name in conditions), conditions] if conditions else []:
        unknown |= _cells(apply(supposing(true))) != cells
    for name in masks.keys() - conditions:
        if cells.dtype.kind in "iu":  # such as a bin's number; an integer cannot be NaN
            unknown |= masks[name]
        elif cells.dtype.kind == "b":
            # x.isna() says of a gap what it says of no value. x > 0 says what it says of some.
            numbers = inputs[name].dtype.kind == "f"
            for value in (-LARGEST, 0, LARGEST) if numbers else ("",):
                filled = _replaced(_plain(inputs[name]), masks[name], value)
                unknown |= masks[name] & (_cells(apply({**supposing([]), name: filled})) == cells)
    unknown &= np.logical_or.reduce(list(masks.values()))
    if unknown.any() and not (_is_condition(result) or isinstance(result, Grouped)):
        result = _replaced(result, unknown, np.nan)
    return result, unknown


def _cells(result: Any) -> np.ndarray:
    return np.asarray(result.values if isinstance(result, Grouped) else result)


def _replaced(values: Any, rows: np.ndarray, value: Any) -> pd.Series:
    return pd.Series(values).mask(rows, value)


def _dtype(values: Any) -> Any:
    return values.dtype if isinstance(values, np.ndarray | pd.Series) else None


def _is_condition(values: Any) -> bool:
    return _dtype(values) == np.dtype(bool)


def _plain(values: Any) -> Any:
    dtype = _dtype(values)
    if isinstance(dtype, pd.CategoricalDtype):
        return values.astype(object)
    numeric = dtype is not None and dtype.kind in "biuf" and values.ndim == 1
    return _Numbers(np.asarray(values, float)) if numeric else values


def _operand(values: Values, grouped: bool) -> pd.Series:
    """Arithmetic runs in floating point, since integers overflow silently."""
    if grouped or (is_groups(values) and values.categories.dtype.kind not in "biuf"):
        return pd.Series(values, copy=False)
    return _Numbers(np.asarray(values, float), copy=False)


class _Numbers(pd.Series):
    """Keeps ~, & and | working on true/false columns, which are held as 1 and 0."""

    def __invert__(self) -> Any:
        return self == 0

    def __and__(self, other: Any) -> Any:
        return (self != 0) & (other != 0)

    def __or__(self, other: Any) -> Any:
        return (self != 0) | (other != 0)

    __rand__, __ror__ = __and__, __or__


@cache
def _functions() -> dict[str, Any]:
    from formulaic.transforms import TRANSFORMS as FORMULAIC

    own = {"C": Grouped, "sqrt": np.sqrt, "abs": np.abs, "float": float, "int": int}
    return {**{name: FORMULAIC[name] for name in _BORROWED}, **own, "__builtins__": {}}


def _unknown_function(factor: Factor, name: str | None) -> CrmError:
    """Advice for R's special terms too, since none of those can be computed as a column."""
    advice = {
        "offset": "Add it on its own, as in y ~ x + offset(log(size)).",
        "Surv": "It goes before the ~.",
        "cluster": 'Take it out, and name the column with cluster="...".',
        "weights": 'Take it out, and name the column with weights="...".',
        "strata": "For a baseline in each group, enter the column as a term that is not common.",
        "frailty": "Write (1 | group) for a random intercept.",
        "factor": "Write C(...) for groups.",
        "ns": "Write cr(x, df=3) for a natural spline.",
    }
    known = [name for name, item in _functions().items() if callable(item)] + list(TRANSFORMS)
    usual = f"Compute it as a column first, or use np.* or one of: {', '.join(known)}."
    return CrmError(
        f"{factor.label} calls {name}, which formulas do not know there. "
        f"{advice.get(name or '', usual)}"
    )
