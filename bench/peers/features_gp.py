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
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Kernel

Step = Callable[..., tuple[float, np.ndarray]]


def config(x: str, model: str) -> str:
    return f"data: {{path: data.csv, x: {x}, y: y}}\nmodel: {{type: gp, {model}}}"


def places(d: Columns) -> np.ndarray:
    return np.column_stack([d["east"], d["north"]])


def descend(step: Step, start: np.ndarray, *data: np.ndarray) -> float:
    from scipy.optimize import minimize

    return minimize(step, start, data, "L-BFGS-B", jac=True).fun


def matern32(p: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """In JAX. p has the logarithms of the variance and of each lengthscale."""
    _, jnp = load_jax()
    squares = sum(((a[..., :, None, j] - b[..., None, :, j]) / jnp.exp(p[1 + j])) ** 2 for j in range(a.shape[-1]))
    r = jnp.sqrt(3 * squares + 1e-30)
    return jnp.exp(p[0]) * (1 + r) * jnp.exp(-r)


def regressor(kernel: Kernel, x: np.ndarray, y: np.ndarray) -> GaussianProcessRegressor:
    """One start."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    return GaussianProcessRegressor(kernel + kernels.WhiteKernel(0.1)).fit(x, y - y.mean())


def held_out(model: GaussianProcessRegressor) -> float:
    """The leave-one-out error, by Rasmussen and Williams' equation 5.12."""
    from scipy.linalg.lapack import dpotri

    return np.sqrt(np.mean((model.alpha_ / np.diag(dpotri(model.L_, lower=True)[0])) ** 2))


def field(rng: Generator, n: int) -> Columns:
    """A surface with detail at every scale, from random Fourier features of a Matérn 3/2 kernel."""
    x = rng.uniform(size=(n, 2))
    waves = 10 * rng.normal(size=(2, 500)) / np.sqrt(rng.chisquare(3, 500) / 3)
    y = np.cos(x @ waves + rng.uniform(0, 2 * np.pi, 500)).sum(1) / np.sqrt(250) + 0.1 * rng.normal(size=n)
    return {"east": x[:, 0], "north": x[:, 1], "y": y}


@cache
def vecchia_step() -> Step:
    """The loss and its gradient, given each row after its neighbours."""
    jax, jnp = load_jax()

    def loss(p: np.ndarray, x: np.ndarray, y: np.ndarray, present: np.ndarray) -> float:
        k = matern32(p, x, x) * present[:, :, None] * present[:, None]
        factor = jnp.linalg.cholesky(k + jnp.exp(p[3]) * jnp.eye(y.shape[1]))
        z = jax.scipy.linalg.solve_triangular(factor, (y - p[4])[:, :, None], lower=True)
        return jnp.mean(jnp.log(factor[:, -1, -1]) + z[:, -1, 0] ** 2 / 2)

    return jax.jit(jax.value_and_grad(loss))


@feature(1000, field, "jax", config("[east, north]", "kernel: matern32(), solver: vecchia"))
def vecchia(d: Columns) -> float:
    """One start, with 30 neighbours among the earlier rows. conda-forge has neither GPBoost nor GpGp."""
    from scipy.spatial import KDTree

    x, n, m = places(d), len(d["y"]), 30
    rows, present = np.repeat(np.arange(n)[:, None], m + 1, 1), np.ones((n, m + 1))
    present[:, :m], end = 0, n
    while end > 1:  # Over half of the rows before end come before each of these.
        later = np.arange(end // 2, end)
        near = KDTree(x[:end]).query(x[later], min(4 * m, end))[1]
        near = np.take_along_axis(near, np.argsort(near >= later[:, None], kind="stable")[:, :m], 1)
        rows[later, : near.shape[1]], present[later, : near.shape[1]] = near, near < later[:, None]
        end //= 2
    return descend(vecchia_step(), np.r_[np.log([1, 0.2, 0.2, 0.1]), 0], x[rows], d["y"][rows], present)


def hills(rng: Generator, n: int) -> Columns:
    """A smooth surface, under noise."""
    east, north = rng.uniform(size=(2, n))
    return {"east": east, "north": north, "y": np.sin(7 * east) * np.cos(5 * north) + 0.2 * rng.normal(size=n)}


@cache
def sparse_step() -> Step:
    """Titsias' bound. The inducing points follow five other parameters."""
    jax, jnp = load_jax()
    solve = jax.scipy.linalg.solve_triangular

    def loss(p: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
        z, noise, y = p[5:].reshape(-1, 2), jnp.exp(p[3]), y - p[4]
        eye = jnp.eye(len(z))
        a = solve(jnp.linalg.cholesky(matern32(p, z, z) + 1e-8 * eye), matern32(p, z, x), lower=True)
        explained = a @ a.T / noise
        inner = jnp.linalg.cholesky(eye + explained)
        c = solve(inner, a @ y / noise, lower=True)
        missed = len(y) * jnp.exp(p[0]) / noise - jnp.trace(explained)
        misfit = y @ y / noise - c @ c
        return jnp.log(jnp.diag(inner)).sum() + (len(y) * jnp.log(2 * jnp.pi * noise) + misfit + missed) / 2

    return jax.jit(jax.value_and_grad(loss))


@feature(400, hills, "jax", config("[east, north]", "kernel: matern32(), inducing: 50"))
def sparse(d: Columns) -> float:
    """One start, with 50 inducing points that are learned. A step in JAX is quicker than one of GPyTorch's."""
    x = places(d)
    return descend(sparse_step(), np.r_[np.log([1, 0.2, 0.2, 0.1]), 0, x[:50].ravel()], x, d["y"])


@cache
def laplace_step(likelihood: str) -> Step:
    """Rasmussen and Williams' algorithm 3.1. One more step from the mode carries its derivative."""
    jax, jnp = load_jax()

    def row_losses(p: np.ndarray, f: np.ndarray, y: np.ndarray) -> np.ndarray:
        if likelihood == "poisson":
            return -jax.scipy.stats.poisson.logpmf(y, jnp.exp(f + p[3]))
        return -jax.scipy.stats.t.logpdf(y, 4, f + p[3], jnp.exp(p[4] / 2))

    def curvature(p: np.ndarray, f: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Under Student's t it is that of reweighted least squares, as the true one may be negative."""
        return jnp.exp(f + p[3]) if likelihood == "poisson" else 25 / 7 / (4 * jnp.exp(p[4]) + (y - f - p[3]) ** 2)

    def newton(p: np.ndarray, k: np.ndarray, f: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        w, slope = curvature(p, f, y), jax.grad(lambda f: row_losses(p, f, y).sum())(f)
        factor = jnp.linalg.cholesky(k + jnp.diag(1 / w))
        return jax.scipy.linalg.cho_solve((factor, True), f - slope / w), jnp.log(jnp.diag(factor) * jnp.sqrt(w)).sum()

    def loss(p: np.ndarray, x: np.ndarray, y: np.ndarray, near: np.ndarray) -> tuple[float, np.ndarray]:
        k = matern32(p, x, x)
        held_p, held_k = jax.lax.stop_gradient((p, k))
        mode, _ = jax.lax.while_loop(
            lambda last: jnp.abs(last[0] - last[1]).max() > 1e-6,
            lambda last: (held_k @ newton(held_p, held_k, last[0], y)[0], last[0]),
            (near, near + 1),
        )
        a, _ = newton(p, k, mode, y)
        f = k @ a
        return a @ f / 2 + row_losses(p, f, y).sum() + newton(p, k, f, y)[1], mode

    return jax.jit(jax.value_and_grad(loss, has_aux=True))


def laplace(likelihood: str, start: np.ndarray, d: Columns) -> float:
    """One start. Each search for the mode begins at the last one."""
    mode = np.zeros(len(d["y"]))

    def step(p: np.ndarray, x: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal mode
        (value, mode), gradient = laplace_step(likelihood)(p, x, d["y"], mode)
        return value, gradient

    return descend(step, start, places(d))


def cases(rng: Generator, n: int) -> Columns:
    east, north = rng.uniform(size=(2, n))
    return {"east": east, "north": north, "y": rng.poisson(np.exp(1 + np.sin(7 * east) * np.cos(5 * north))) * 1.0}


@feature(60, cases, "jax", config("[east, north]", "kernel: matern32(), likelihood: poisson"))
def counts(d: Columns) -> float:
    """A script, since conda-forge has no package with this model's Laplace approximation."""
    return laplace("poisson", np.log([1, 0.2, 0.2, d["y"].mean()]), d)


def spoiled(rng: Generator, n: int) -> Columns:
    d = hills(rng, n)
    d["y"][::20] += 3 * rng.normal(size=len(d["y"][::20]))
    return d


@feature(50, spoiled, "jax", config("[east, north]", "kernel: matern32(), likelihood: student_t"))
def outliers(d: Columns) -> float:
    """A script, as for counts. Its gradient is only approximate, as reweighting is not Newton's method."""
    return laplace("student_t", np.r_[np.log([1, 0.2, 0.2]), 0, np.log(0.1)], d)


def subjects(rng: Generator, n: int) -> Columns:
    """Six visits each."""
    t, subject = rng.uniform(size=n), np.arange(n) // 6
    return {"t": t, "subject": subject, "y": np.sin(7 * t) + rng.normal(0, 0.5, n)[subject] + rng.normal(0, 0.2, n)}


@feature(60, subjects, "sklearn", config("t", "kernel: matern52() + group(subject)"))
def subject_effects(d: Columns) -> float:
    """A tiny lengthscale makes a kernel of the labels, and a vast one hides a column."""
    from sklearn.gaussian_process.kernels import RBF, Matern

    x = np.column_stack([d["t"], d["subject"]])
    kernel = 1.0 * Matern([0.2, 1e9], [(1e-5, 1e5), (1e9, 1e9)], nu=2.5) + 1.0 * RBF([1e9, 1e-3], "fixed")
    return -regressor(kernel, x, d["y"]).log_marginal_likelihood_value_


@feature(60, hills, "sklearn", config("[east, north]", "loo: true"))
def leave_one_out(d: Columns) -> float:
    from sklearn.gaussian_process.kernels import Matern

    return held_out(regressor(1.0 * Matern([0.2, 0.2], nu=2.5), places(d), d["y"]))


@feature(40, hills, "sklearn", config("[east, north]", "kernel: [matern12(), matern52(), rbf()]"))
def kernel_list(d: Columns) -> float:
    from sklearn.gaussian_process.kernels import RBF, Matern

    kernels = Matern([0.2, 0.2], nu=0.5), Matern([0.2, 0.2], nu=2.5), RBF([0.2, 0.2])
    models = [regressor(1.0 * kernel, places(d), d["y"]) for kernel in kernels]
    return max((model.log_marginal_likelihood_value_, held_out(model)) for model in models)[1]


@feature(15, hills, "sklearn", config("[east, north]", "kernel: rbf()"))
def averaging(d: Columns) -> float:
    """Variances at the rows over 32 draws of the hyperparameters, from 400 steps of a Metropolis chain."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel

    x, rng = places(d), np.random.default_rng(0)
    model = regressor(ConstantKernel(1, (0.01, 100)) * RBF([0.2, 0.2], (0.02, 2)), x, d["y"])
    theta, level, (low, high) = model.kernel_.theta, model.log_marginal_likelihood_value_, model.kernel_.bounds.T
    mean, variances = model.predict(x), []
    for step in range(400):
        trial = theta + 3 / np.sqrt(len(x)) * rng.normal(size=len(theta))
        if np.all((low < trial) & (trial < high)):
            there = model.log_marginal_likelihood(trial, clone_kernel=False)
            if there > level - rng.exponential():
                theta, level = trial, there
        if step >= 80 and step % 10 == 0:
            drawn = GaussianProcessRegressor(model.kernel_.clone_with_theta(theta), optimizer=None)
            centre, sd = drawn.fit(x, model.y_train_).predict(x, return_std=True)
            variances.append(sd**2 - np.exp(theta[-1]) + (centre - mean) ** 2)
    return np.mean(variances)


def cycle(rng: Generator, n: int) -> Columns:
    """A cycle of period 1 upon a slow drift, at 12 uneven times to a period."""
    t = np.sort(rng.uniform(0, n / 12, n))
    drift = np.sin(0.9 * t) + np.sin(0.37 * t)
    return {"t": t, "y": np.exp(np.sin(2 * np.pi * t)) + drift + 0.2 * rng.normal(size=n)}


@feature(36, cycle, "sklearn", config("t", "kernel: matern32() + periodic()"))
def cycles(d: Columns) -> float:
    """One start, with the period at the periodogram's highest peak below 2."""
    from scipy.signal import lombscargle
    from sklearn.gaussian_process.kernels import ExpSineSquared, Matern

    t, y = d["t"], d["y"]
    frequencies = np.arange(0.5, 6, 0.1 / np.ptp(t))
    period = 1 / frequencies[lombscargle(t, y - y.mean(), 2 * np.pi * frequencies).argmax()]
    kernel = 1.0 * Matern(2, nu=1.5) + 1.0 * ExpSineSquared(1, period)
    return -regressor(kernel, t[:, None], y).log_marginal_likelihood_value_


def series(d: Columns, model: Callable[[np.ndarray], tuple[object, np.ndarray]], start: np.ndarray) -> float:
    """One start. The model gives celerite2 a kernel and the noise, and the last parameter is the mean."""
    from celerite2 import GaussianProcess
    from scipy.optimize import minimize

    def loss(p: np.ndarray) -> float:
        kernel, noise = model(p)
        process = GaussianProcess(kernel, mean=p[-1])
        process.compute(d["t"], diag=noise, quiet=True)
        return -process.log_likelihood(d["y"])

    return minimize(loss, np.r_[start, d["y"].mean()], method="L-BFGS-B", bounds=[(-10, 10)] * (len(start) + 1)).fun


@feature(300, cycle, "celerite2", config("t", "kernel: matern32() + periodic(period=1)"))
def seasons(d: Columns) -> float:
    """The periodic kernel is six harmonics."""
    from celerite2.terms import ComplexTerm, Matern32Term, TermSum
    from scipy.special import ive

    def model(p: np.ndarray) -> tuple[object, np.ndarray]:
        variance, length, height, width, noise = np.exp(p[:5])
        waves = [ComplexTerm(a=2 * height * ive(k, width**-2), b=0, c=0, d=2 * np.pi * k) for k in range(1, 7)]
        return TermSum(Matern32Term(sigma=np.sqrt(variance), rho=length), *waves), noise

    return series(d, model, np.log([1, 2, 1, 1, 0.1]))


def fanning(rng: Generator, n: int) -> Columns:
    t = np.sort(rng.uniform(size=n))
    return {"t": t, "y": np.sin(20 * t) + np.exp(2 * t - 3) * rng.normal(size=n)}


@feature(1000, fanning, "celerite2", config("t", "kernel: matern32(), noise: exp(a + b*t)") + "\nparams: [a, b]")
def noise_formula(d: Columns) -> float:
    from celerite2.terms import Matern32Term

    def model(p: np.ndarray) -> tuple[object, np.ndarray]:
        return Matern32Term(sigma=np.exp(p[0]), rho=np.exp(p[1])), np.exp(p[2] + p[3] * d["t"])

    return series(d, model, np.log([1, 0.2, 0.1, 1]))
