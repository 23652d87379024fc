"""Features of formulas fitted to tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from feature import Columns, feature
from numpy.random import Generator

if TYPE_CHECKING:
    pass


def decay(x: np.ndarray, a: float, k: float, c: float) -> np.ndarray:
    return a * np.exp(-k * x) + c


def decays(rng: Generator, n: int) -> Columns:
    x = rng.uniform(0, 10, n)
    return {"x": x, "y": decay(x, 3, 0.5, 1) + 0.1 * rng.normal(size=n)}


def plates(rng: Generator, levels: int) -> Columns:
    """Twenty rows to a level, each level with its own height."""
    level, x = np.repeat(np.arange(levels), 20), rng.uniform(0, 10, 20 * levels)
    y = decay(x, rng.uniform(2, 5, levels)[level], 0.5, 1) + 0.1 * rng.normal(size=len(x))
    return {"level": level, "x": x, "y": y}


def ringing(rng: Generator, n: int) -> Columns:
    x = rng.uniform(0, 10, n)
    return {"x": x, "y": 2 * np.exp(-0.3 * x) * np.sin(4 * x + 1) + 0.1 * rng.normal(size=n)}


def outcomes(rng: Generator, n: int) -> Columns:
    x, z = rng.normal(size=(2, n))
    linear = 1 + 0.5 * x - 0.3 * z
    amount = np.exp(linear) * rng.gamma(2, 0.5, n)
    successes = rng.binomial(20, 1 / (1 + np.exp(-linear)))
    return {"x": x, "z": z, "amount": amount, "count": rng.poisson(amount), "successes": successes}


def curve(more: str = "", data: str = "", a: str = "1") -> str:
    return f"""data: {{path: data.csv, y: y{data}}}
model: {{type: custom, predict: a*exp(-k*x) + c{more}}}
params: {{a: {a}, k: 1, c: 0}}"""


def linear(y: str, inverse_link: str, more: str) -> str:
    return f"""data: {{path: data.csv, y: {y}}}
model: {{type: custom, predict: {inverse_link}(a + b*x + c*z), {more}}}
params: {{a: 0, b: 0, c: 0}}"""


def design(d: Columns) -> np.ndarray:
    return np.column_stack([np.ones(len(d["x"])), d["x"], d["z"]])


@feature(
    200,
    ringing,
    "scipy",
    "data: {path: data.csv, y: y}\nmodel: {type: custom, predict: a*exp(-k*x)*sin(w*x + p), intervals: wald}\n"
    "params: [a, k, w, p]",
)
def search(d: Columns) -> float:
    """SciPy needs a box to search, which gradfit is not given."""
    from scipy.optimize import curve_fit, differential_evolution

    def ring(x: np.ndarray, a: float, k: float, w: float, p: float) -> np.ndarray:
        return a * np.exp(-k * x) * np.sin(w * x + p)

    box = [(0, 10), (0, 5), (0, 20), (-np.pi, np.pi)]
    start = differential_evolution(lambda p: np.sum((ring(d["x"], *p) - d["y"]) ** 2), box, rng=0, polish=False).x
    return curve_fit(ring, d["x"], d["y"], start)[1].trace()


@feature(100, plates, "scipy", curve(a="{start: 1, per: level}"))
def levels(d: Columns) -> float:
    from scipy import sparse
    from scipy.optimize import least_squares

    level, rows = d["level"].astype(int), len(d["x"])
    pattern = sparse.hstack([np.ones((rows, 2)), sparse.csr_array((np.ones(rows), (np.arange(rows), level)))])
    start = np.r_[1, 0, np.ones(level.max() + 1)]
    fit = least_squares(lambda p: decay(d["x"], p[2:][level], p[0], p[1]) - d["y"], start, jac_sparsity=pattern)
    return np.linalg.inv((fit.jac.T @ fit.jac).toarray()).trace()


@feature(100, plates, "scipy", curve(", intervals: wald", ", group_by: level"))
def groups(d: Columns) -> float:
    from scipy.optimize import curve_fit

    parts = np.split(np.arange(len(d["x"])), np.flatnonzero(np.diff(d["level"])) + 1)
    return sum(curve_fit(decay, d["x"][rows], d["y"][rows], [1, 1, 0])[1].trace() for rows in parts)


@feature(50, decays, "lmfit", curve(", intervals: profile"))
def profile(d: Columns) -> float:
    import lmfit

    fit = lmfit.Model(decay).fit(d["y"], x=d["x"], a=1, k=1, c=0)
    return fit.conf_interval(sigmas=[0.95])["k"][0][1]


@feature(50, decays, "scipy", curve(", intervals: bootstrap, resamples: 999"))
def bootstrap(d: Columns) -> float:
    from scipy.optimize import curve_fit

    n, best = len(d["x"]), curve_fit(decay, d["x"], d["y"], [1, 1, 0])[0]
    draws = np.random.default_rng(0).integers(n, size=(999, n))
    return np.quantile([curve_fit(decay, d["x"][rows], d["y"][rows], best)[0] for rows in draws], 0.025)


@feature(200, decays, "scipy", curve(", intervals: wald, constraints: [a + c == 4.1, a*k <= 1.4]"))
def constraints(d: Columns) -> float:
    from scipy.optimize import minimize

    rules = [{"type": "eq", "fun": lambda p: p[0] + p[2] - 4.1}, {"type": "ineq", "fun": lambda p: 1.4 - p[0] * p[1]}]
    return minimize(lambda p: np.sum((decay(d["x"], *p) - d["y"]) ** 2), [1, 1, 0], constraints=rules, tol=1e-10).fun


@feature(5000, outcomes, "statsmodels", linear("amount", "", "intervals: sandwich"))
def sandwich(d: Columns) -> float:
    from statsmodels.regression.linear_model import OLS

    return OLS(d["amount"], design(d)).fit(cov_type="HC3").conf_int().sum()


@feature(2000, outcomes, "statsmodels", linear("count", "exp", "loss: negative_binomial, intervals: wald"))
def negative_binomial(d: Columns) -> float:
    from statsmodels.discrete.discrete_model import NegativeBinomial

    return NegativeBinomial(d["count"], design(d)).fit(disp=0).conf_int().sum()


@feature(2000, outcomes, "statsmodels", linear("amount", "exp", "loss: gamma, intervals: wald"))
def gamma(d: Columns) -> float:
    from statsmodels.genmod import families, generalized_linear_model

    family = families.Gamma(families.links.Log())
    return generalized_linear_model.GLM(d["amount"], design(d), family).fit().conf_int().sum()


@feature(2000, outcomes, "statsmodels", linear("successes", "sigmoid", "loss: binomial(20), intervals: wald"))
def binomial(d: Columns) -> float:
    from statsmodels.genmod import families, generalized_linear_model

    y = np.column_stack([d["successes"], 20 - d["successes"]])
    return generalized_linear_model.GLM(y, design(d), families.Binomial()).fit().conf_int().sum()


def reactions(rng: Generator, n: int) -> Columns:
    x = rng.uniform(0, 10, n)
    y, z = np.array([decay(x, 3, 0.5, 1), decay(x, -3, 0.5, 3)]) + 0.1 * rng.normal(size=(2, n))
    return {"x": x, "y": y, "z": z}


@feature(
    200,
    reactions,
    "scipy",
    "data: {path: data.csv, y: [y, z]}\nparams: {a: 1, k: 1, c: 0}\n"
    "model: {type: custom, predict: '[a*exp(-k*x) + c, a - a*exp(-k*x)]', intervals: wald}",
)
def responses(d: Columns) -> float:
    from scipy.optimize import curve_fit

    def both(x: np.ndarray, a: float, k: float, c: float) -> np.ndarray:
        return np.concatenate([decay(x, a, k, c), decay(x, -a, k, a)])

    return curve_fit(both, d["x"], np.concatenate([d["y"], d["z"]]), [1, 1, 0])[1].trace()
