"""Whole jobs with default settings, each done by the peer that a user would pick.

Run with a path, it writes the diabetes data there.
"""

from __future__ import annotations

import sys
import warnings
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator
from workloads import regression_data, workload

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator
    from workloads import Call, Peers

warnings.simplefilter("ignore")


def decay(x: np.ndarray, amplitude: float, rate: float, offset: float) -> np.ndarray:
    return amplitude * np.exp(-rate * x) + offset


@workload("curve_fit_50", n=50, robust=0)
@workload("curve_fit_1m", n=1_000_000, robust=0)
@workload("huber_fit_100k", n=100_000, robust=1)
def curve_fit(rng: Generator, n: int, robust: int) -> Peers:
    """Three parameters and their standard errors."""
    from scipy.optimize import curve_fit

    x = rng.uniform(0, 10, n)
    y = decay(x, 3, 0.5, 1) + 0.1 * rng.normal(size=n)
    options = {"method": "trf", "loss": "huber", "f_scale": 0.1} if robust else {}
    return {"scipy": lambda: lambda: curve_fit(decay, x, y, [1, 1, 0], **options)[1].trace()}


def linear_fit(model: BaseEstimator, x: np.ndarray, y: np.ndarray) -> Peers:
    return {"sklearn": lambda: lambda: model.fit(x, y).coef_.sum()}


def scores(rng: Generator, n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    x = rng.normal(size=(n, d))
    return x, x.sum(1) / np.sqrt(d) + rng.normal(size=n)


# scikit-learn's default tolerances leave about three digits, so these ask for the digits that gradfit gives.
TIGHT = {"tol": 1e-10, "max_iter": 10_000}


@workload("logistic_fit_100k", n=100_000, d=10, classes=2)
@workload("logistic_fit_200_columns", n=20_000, d=200, classes=2)
@workload("softmax_fit_20k", n=20_000, d=10, classes=5)
def logistic_fit(rng: Generator, n: int, d: int, classes: int) -> Peers:
    from sklearn.linear_model import LogisticRegression

    x, z = scores(rng, n, d)
    return linear_fit(LogisticRegression(**TIGHT), x, np.clip(np.floor(z + classes / 2), 0, classes - 1))


@workload("poisson_fit_100k", n=100_000, d=10)
def poisson_fit(rng: Generator, n: int, d: int) -> Peers:
    from sklearn.linear_model import PoissonRegressor

    x, z = scores(rng, n, d)
    return linear_fit(PoissonRegressor(alpha=0, **TIGHT), x, np.floor(np.exp(z / 2)))


@workload("quantile_fit_5000", n=5000, d=10)
def quantile_fit(rng: Generator, n: int, d: int) -> Peers:
    from sklearn.linear_model import QuantileRegressor

    return linear_fit(QuantileRegressor(quantile=0.9, alpha=0), *scores(rng, n, d))


@workload("lasso_fit_5000", n=5000, d=50)
def lasso_fit(rng: Generator, n: int, d: int) -> Peers:
    from sklearn.linear_model import Lasso

    return linear_fit(Lasso(alpha=0.14, **TIGHT), *scores(rng, n, d))


@workload("adam_epochs", n=10_000, d=32, hidden=128)
def adam_epochs(rng: Generator, n: int, d: int, hidden: int) -> Peers:
    """500 steps on batches of 100 rows."""

    def with_torch() -> Call:
        import torch
        from torch import nn

        x, y = (torch.tensor(a) for a in regression_data(rng, n, d))

        def train() -> float:
            layers = nn.Linear(d, hidden), nn.Tanh(), nn.Linear(hidden, hidden), nn.Tanh(), nn.Linear(hidden, 1)
            network = nn.Sequential(*layers).double()
            adam = torch.optim.Adam(network.parameters(), 1e-3)
            for _ in range(5):
                for rows in torch.randperm(n).split(100):
                    adam.zero_grad()
                    loss = (network(x[rows])[:, 0] - y[rows]).square().mean()
                    loss.backward()
                    adam.step()
            return loss.item()

        return train

    return {"torch": with_torch}


if __name__ == "__main__":
    from sklearn.datasets import load_diabetes

    np.savetxt(sys.argv[1], np.column_stack(load_diabetes(return_X_y=True)), delimiter=",", header="x, then y")
