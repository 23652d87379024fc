"""Features of piecewise linear regression."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from feature import Columns, feature
from numpy.random import Generator

if TYPE_CHECKING:
    from statsmodels.base.model import LikelihoodModelResults


ROWS = "data: {path: data.csv, x: x, y: y}\n"


def bends(rng: Generator, n: int) -> Columns:
    x = np.sort(rng.uniform(0, 10, n))
    return {"x": x, "y": np.interp(x, [0, 3, 7, 10], [0, 6, 5, 9]) + 0.3 * rng.normal(size=n)}


@feature(200, bends, "piecewise-regression", ROWS + "model: {type: pwlr, segments: 3}")
def breaks(d: Columns) -> float:
    """Muggeo's method from good starts, with none of its restarts."""
    from piecewise_regression import Fit

    return Fit(d["x"], d["y"], start_values=[3.3, 6.7], n_boot=0).get_results()["rss"] or np.nan


@feature(200, bends, "piecewise-regression", ROWS + "model: {type: pwlr, max_segments: 5}")
def segment_count(d: Columns) -> float:
    """The least BIC of up to four breaks, from even starts and with none of the package's restarts."""
    from piecewise_regression import Fit

    fits = [Fit(d["x"], d["y"], start_values=list(np.linspace(0, 10, k + 2)[1:-1]), n_boot=0) for k in range(1, 5)]
    return 2 + np.argmin([fit.get_results()["bic"] or np.inf for fit in fits])


def muggeo(x: np.ndarray, fit: Callable[[np.ndarray], LikelihoodModelResults]) -> float:
    """No Python package has breaks with covariates or counts, so this is Muggeo's iteration, from good starts."""
    places, best = np.array([3.3, 6.7]), -np.inf
    for _ in range(30):
        beyond = x[:, None] - places
        result = fit(np.column_stack([np.maximum(beyond, 0), beyond > 0, np.ones(len(x)), x]))
        step = result.params[2:4] / result.params[:2]
        places -= step
        if result.llf < best + 0.01 or np.all(np.abs(step) < 0.1 * result.bse[2:4] / np.abs(result.params[:2])):
            break
        best = result.llf
    return places[0]


def adjusted(rng: Generator, n: int) -> Columns:
    d, z = bends(rng, n), rng.normal(size=(2, n))
    return d | {"y": d["y"] + z[0] - z[1], "u": z[0], "v": z[1]}


@feature(200, adjusted, "statsmodels", ROWS + "model: {type: pwlr, segments: 3, covariates: [u, v]}")
def break_covariates(d: Columns) -> float:
    from statsmodels.regression.linear_model import OLS

    return muggeo(d["x"], lambda design: OLS(d["y"], np.column_stack([design, d["u"], d["v"]])).fit())


def counted(rng: Generator, n: int) -> Columns:
    x = np.sort(rng.uniform(0, 10, n))
    return {"x": x, "y": rng.poisson(np.exp(np.interp(x, [0, 3, 7, 10], [1, 4, 3, 4.5])))}


@feature(200, counted, "statsmodels", ROWS + "model: {type: pwlr, segments: 3, loss: poisson}")
def break_counts(d: Columns) -> float:
    from statsmodels.genmod.families import Poisson
    from statsmodels.genmod.generalized_linear_model import GLM

    return muggeo(d["x"], lambda design: GLM(d["y"], design, Poisson()).fit())


def stepped(rng: Generator, n: int) -> Columns:
    d = bends(rng, n)
    return d | {"y": d["y"] + 2 * (d["x"] > 3) - 2 * (d["x"] > 7)}


@feature(200, stepped, "numpy", ROWS + "model: {type: pwlr, segments: 3, jumps: true}")
def jumps(d: Columns) -> float:
    """Every pair of breaks at once from running sums, and then statsmodels for the lines' errors."""
    from statsmodels.regression.linear_model import OLS

    x, y = d["x"], d["y"]
    sums = np.pad(np.cumsum([np.ones(len(x)), x, y, x * x, x * y, y * y], axis=1), ((0, 0), (1, 0)))
    n, sx, sy, sxx, sxy, syy = sums[:, None, :] - sums[:, :, None]
    cost = np.where(n >= 3, syy - sy * sy / n - (sxy - sx * sy / n) ** 2 / (sxx - sx * sx / n), np.inf)
    ends = np.unravel_index(np.argmin(cost[0][:, None] + cost + cost[:, -1]), cost.shape)
    segments = np.eye(3)[np.digitize(np.arange(len(x)), ends)]
    OLS(y, np.column_stack([segments, segments * x[:, None]])).fit().conf_int()
    return x[ends[0]]


TIMES = 5, 10, 15


def genome(rng: Generator, genes: int) -> Columns:
    x, rate = np.tile(np.arange(400) / 4, genes), np.repeat(rng.uniform(1.2, 3, genes), 400)
    reads = {f"min{t}": rng.poisson(1 + 20 / (1 + np.exp(x - rate * t))) for t in TIMES}
    return {"gene": np.arange(400 * genes) // 400, "x": x} | reads


@feature(
    20,
    genome,
    "scipy",
    "data: {path: data.csv, x: x, y: [min5, min10, min15], group_by: gene}\n"
    "model: {type: pwlr, gap: 2, monotone: true, times: [5, 10, 15]}",
)
def rates(d: Columns) -> float:
    """No package does this, so SciPy fits a blurred step to each curve, and a line to their fronts."""
    from scipy import optimize, special, stats

    def step(x: np.ndarray, background: float, height: float, front: float, blur: float) -> np.ndarray:
        return background + height * special.ndtr((front - x) / blur)

    def front(x: np.ndarray, y: np.ndarray) -> float:
        return optimize.curve_fit(
            step, x, y, [y[-20:].mean(), y[:20].mean(), x[np.argmax(np.cumsum(y - y.mean()))], 2]
        )[0][2]

    genes = np.split(np.arange(len(d["x"])), np.flatnonzero(np.diff(d["gene"])) + 1)
    return np.mean([stats.linregress(TIMES, [front(d["x"][g], d[f"min{t}"][g]) for t in TIMES]).slope for g in genes])
