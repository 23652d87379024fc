"""Whole jobs with Gaussian processes, as scikit-learn does them with default settings."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator
from workloads import regression_data, workload

if TYPE_CHECKING:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from workloads import Peers

warnings.simplefilter("ignore")


def gp_regressor(columns: int, optimizer: str | None = "fmin_l_bfgs_b") -> GaussianProcessRegressor:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(columns)) + kernels.WhiteKernel()
    return GaussianProcessRegressor(kernel, normalize_y=True, optimizer=optimizer)


def gp_fit(x: np.ndarray, y: np.ndarray) -> Peers:
    """One start, on standardised data."""
    x = (x - x.mean(0)) / x.std(0)
    return {"sklearn": lambda: lambda: gp_regressor(x.shape[1]).fit(x, y).log_marginal_likelihood_value_}


@workload("gp_fit_diabetes")
def gp_fit_diabetes(_: Generator) -> Peers:
    from sklearn.datasets import load_diabetes

    return gp_fit(*load_diabetes(return_X_y=True))


@workload("gp_fit_co2")
def gp_fit_co2(_: Generator) -> Peers:
    table = np.loadtxt(Path(__file__).parents[2] / "examples/data/co2_monthly.csv", delimiter=",", skiprows=1)
    return gp_fit(table[:, :1], table[:, 1])


@workload("gp_fit_30")
def gp_fit_small(_: Generator) -> Peers:
    """Eight sets of 30 rows."""
    table = np.loadtxt(Path(__file__).parents[1] / "testdata/gp_30.csv", delimiter=",", skiprows=1)
    fits = [gp_fit(rows[:, :1], rows[:, 1])["sklearn"]() for rows in np.split(table, 8)]
    return {"sklearn": lambda: lambda: sum(fit() for fit in fits)}


@workload("gp_fit_2000", n=2000, d=4)
def gp_fit_simulated(rng: Generator, n: int, d: int) -> Peers:
    return gp_fit(*regression_data(rng, n, d))


@workload("gp_predict_100k")
def gp_predict(rng: Generator) -> Peers:
    model, grid = gp_regressor(4, None).fit(*regression_data(rng, 500, 4)), rng.normal(size=(100_000, 4))
    return {"sklearn": lambda: lambda: model.predict(grid, return_std=True)[1].sum()}


@workload("gp_sample_1000")
def gp_sample(rng: Generator) -> Peers:
    model, grid = gp_regressor(4, None).fit(*regression_data(rng, 500, 4)), rng.normal(size=(1000, 4))
    return {"sklearn": lambda: lambda: model.sample_y(grid, 10).sum()}


@workload("gp_classify_2000", n=2000, d=4)
def gp_classify(rng: Generator, n: int, d: int) -> Peers:
    """One start, with a lengthscale for each column."""
    from sklearn.gaussian_process import GaussianProcessClassifier, kernels

    x = rng.normal(size=(n, d))
    y = rng.random(n) < 1 / (1 + np.exp(-2 * np.sin(x).sum(1)))
    model = GaussianProcessClassifier(kernels.ConstantKernel() * kernels.RBF(np.ones(d)))
    return {"sklearn": lambda: lambda: model.fit(x, y).log_marginal_likelihood_value_}
