"""Link functions. Each is a distribution function F, with P(event) = F(linear predictor).

No probability is clipped. An exponent is capped only where the result is already beyond the
reach of floating point.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from crm_nb.core.algebra import Array
from crm_nb.errors import unknown

_LOG_ROOT_TWO_PI = float(np.log(2 * np.pi) / 2)


@dataclass(frozen=True)
class Link:
    """F, its inverse, and log F with its derivatives.

    `log_terms(t, order)` gives the slope of log F, then log F itself from order 1, then minus
    its second derivative from order 2. `mirror` is the link of the opposite event.
    """

    name: str
    mirror_name: str
    cdf: Callable[[Array], Array]
    quantile: Callable[[Array], Array]
    log_terms: Callable[[Array, int], list[Array]]

    @property
    def mirror(self) -> "Link":
        return LINKS[self.mirror_name]

    def log_slope(self, t: Array) -> Array:
        return self.log_terms(t, 0)[0]

    def __reduce__(self) -> tuple[Callable[[str], "Link"], tuple[str]]:
        return find_link, (self.name,)


def _cap(t: Array) -> float:
    """The largest exponent that is safe at this precision."""
    return 80.0 if t.dtype == np.float32 else 700.0


def _capped(t: Array) -> Array:
    return t.clip(-np.inf, _cap(t))  # twice as fast as np.minimum


def _exp(t: Array) -> Array:
    return np.exp(_capped(np.asarray(t)))


def _reciprocal_of_one_plus_exp(t: Array) -> Array:
    with np.errstate(over="ignore"):
        result = np.asarray(np.exp(t))
    result += 1
    return np.divide(1, result, out=result)  # twice as fast as np.reciprocal


def _logit_terms(t: Array, order: int) -> list[Array]:
    if not order:
        return [_reciprocal_of_one_plus_exp(t)]
    t = _capped(t)
    odds = np.exp(t)
    slope = odds + 1
    np.divide(1, slope, out=slope)
    t += np.log(slope)
    terms = [slope, t]
    if order > 1:
        odds *= slope
        odds *= slope
        terms.append(odds)
    return terms


def _probit_terms(t: Array, order: int) -> list[Array]:
    near = np.clip(t, -10.0, 40.0)
    cdf = special.ndtr(near)
    terms = [np.exp(-0.5 * near * near - _LOG_ROOT_TWO_PI) / cdf]
    if order > 0:
        terms.append(np.log(cdf))
    if (far := t < -10).any():
        terms[0][far] = np.sqrt(2 / np.pi) / special.erfcx(-t[far] / np.sqrt(2))
        if order > 0:
            terms[1][far] = special.log_ndtr(t[far])
    if order > 1:
        terms.append(np.clip(terms[0] * (terms[0] + t), 0, 1))
    return terms


def _cloglog_terms(t: Array, order: int) -> list[Array]:
    cap = _cap(t)
    hazard = np.exp(np.clip(t, -cap, float(np.log(cap))))
    odds = np.expm1(hazard)
    slope = hazard / odds
    terms = [slope]
    if order > 0:
        terms.append(np.log(odds) - hazard + (t + cap).clip(-np.inf, 0))
    if order > 1:
        terms.append((slope * (slope - 1 + hazard)).clip(0, np.inf))
    return terms


def _loglog_terms(t: Array, order: int) -> list[Array]:
    hazard = _exp(-t)
    return [hazard, -hazard, hazard.copy()][: order + 1] if order else [hazard]


def _cloglog(p: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(-np.log1p(-p))


def _loglog(p: Array) -> Array:
    with np.errstate(divide="ignore"):
        return -np.log(-np.log(p))


def _logistic(t: Array) -> Array:
    return _reciprocal_of_one_plus_exp(-t)  # twice as fast as SciPy's expit


LINKS = {
    link.name: link
    for link in [
        Link("logit", "logit", _logistic, special.logit, _logit_terms),
        Link("probit", "probit", special.ndtr, special.ndtri, _probit_terms),
        Link("cloglog", "loglog", lambda t: -np.expm1(-_exp(t)), _cloglog, _cloglog_terms),
        Link("loglog", "cloglog", lambda t: np.exp(-_exp(-t)), _loglog, _loglog_terms),
    ]
}


def find_link(name: object) -> Link:
    if not isinstance(name, str) or name not in LINKS:
        raise unknown("link", name, LINKS)
    return LINKS[name]
