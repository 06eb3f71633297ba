"""A formula in the gate's number, as a basis for coefficients that change across gates."""

from collections.abc import Mapping

import numpy as np

from crm_nb.core.algebra import Array
from crm_nb.design.formula import parse
from crm_nb.design.matrix import Design, Matrix
from crm_nb.design.names import PlainName
from crm_nb.errors import CrmError, listing, show

_COLLINEAR = 1e-10  # a column is redundant if what is new in it is under this share of its size


def trend_basis(text: object, gates: int) -> tuple[list[str], Array]:
    """Column names and a gates x columns basis. The first column is the constant.

    >>> names, basis = trend_basis("I(gate**2)", 3)
    >>> names, basis.tolist()
    (['Intercept', 'I(gate ** 2)'], [[1.0, 1.0], [1.0, 4.0], [1.0, 9.0]])
    """
    matrix = _learn(text, gates)
    return matrix.design.columns, matrix().T


def trend_names(
    text: object, gates: int, labels: Mapping[str, str] | None = None
) -> list[PlainName]:
    """The columns of `trend_basis` in words."""
    return _learn(text, gates).design.plain_names(labels)


def _learn(text: object, gates: int) -> Matrix:
    if not isinstance(text, str) or not text.strip() or text.strip().startswith("~"):
        raise CrmError(f'A trend is a formula in gate, such as "log(gate)"; got {show(text)}.')
    data = {"gate": np.arange(1, gates + 1)}
    try:
        formula = parse(f"`the trend` ~ {text}")
        if others := [name for name in formula.variables if name != "gate"]:
            raise CrmError(f"It can use only gate, the gate's number, and not {listing(others)}.")
        if formula.offsets or formula.group:
            raise CrmError("An offset or a random intercept belongs in the model's formula.")
        matrix = Design.learn(formula, data, None, gates)
        matrix.check_defined(data)
    except CrmError as error:
        raise CrmError(f"In the trend {show(text)}: {error}") from None
    names, basis = matrix.design.columns, matrix().T
    if len(names) > gates:
        raise CrmError(
            f"The trend {show(text)} has {len(names)} coefficients with its constant, but the "
            f"number of gates is {gates}. Use a simpler trend, or none."
        )
    new = np.abs(np.diag(np.linalg.qr(basis, mode="r")))
    if (redundant := new <= _COLLINEAR * np.linalg.norm(basis, axis=0)).any():
        raise CrmError(
            f"In the trend {show(text)}, {names[redundant.argmax()]} is constant or collinear "
            f"with the terms before it over gates 1 to {gates}. Take it out, or use fewer terms."
        )
    return matrix
