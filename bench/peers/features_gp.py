"""Features of Gaussian processes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from feature import Columns, feature
from numpy.random import Generator
from workloads import load_jax

if TYPE_CHECKING:
    pass


def field(rng: Generator, n: int) -> Columns:
    """A surface with detail at every scale, from random Fourier features of a Matérn 3/2 kernel."""
    x = rng.uniform(size=(n, 2))
    waves = 10 * rng.normal(size=(2, 500)) / np.sqrt(rng.chisquare(3, 500) / 3)
    y = np.cos(x @ waves + rng.uniform(0, 2 * np.pi, 500)).sum(1) / np.sqrt(250) + 0.1 * rng.normal(size=n)
    return {"east": x[:, 0], "north": x[:, 1], "y": y}


@cache
def vecchia_step() -> Callable[..., tuple[float, np.ndarray]]:
    """The loss and its gradient, given each row after its neighbours."""
    jax, jnp = load_jax()

    def loss(p: np.ndarray, x: np.ndarray, y: np.ndarray, present: np.ndarray) -> float:
        variance, noise, x = jnp.exp(p[0]), jnp.exp(p[1]), x / jnp.exp(p[2:4])
        r = jnp.sqrt(3 * ((x[:, :, None] - x[:, None]) ** 2).sum(-1) + 1e-30)
        k = variance * (1 + r) * jnp.exp(-r) * present[:, :, None] * present[:, None]
        factor = jnp.linalg.cholesky(k + noise * jnp.eye(y.shape[1]))
        z = jax.scipy.linalg.solve_triangular(factor, (y - p[4])[:, :, None], lower=True)
        return jnp.mean(jnp.log(factor[:, -1, -1]) + z[:, -1, 0] ** 2 / 2)

    return jax.jit(jax.value_and_grad(loss))


@feature(
    1000,
    field,
    "jax",
    "data: {path: data.csv, x: [east, north], y: y}\nmodel: {type: gp, kernel: matern32(), solver: vecchia}",
)
def vecchia(d: Columns) -> float:
    """One start, with 30 neighbours among the earlier rows. conda-forge has neither GPBoost nor GpGp."""
    from scipy.optimize import minimize
    from scipy.spatial import KDTree

    x, n, m = np.column_stack([d["east"], d["north"]]), len(d["y"]), 30
    rows, present = np.repeat(np.arange(n)[:, None], m + 1, 1), np.ones((n, m + 1))
    present[:, :m], end = 0, n
    while end > 1:  # Over half of the rows before end come before each of these.
        later = np.arange(end // 2, end)
        near = KDTree(x[:end]).query(x[later], min(4 * m, end))[1]
        near = np.take_along_axis(near, np.argsort(near >= later[:, None], kind="stable")[:, :m], 1)
        rows[later, : near.shape[1]], present[later, : near.shape[1]] = near, near < later[:, None]
        end //= 2
    start = np.r_[np.log([1, 0.1, 0.2, 0.2]), 0]
    return minimize(vecchia_step(), start, (x[rows], d["y"][rows], present), "L-BFGS-B", jac=True).fun
