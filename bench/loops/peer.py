"""Time BenchmarkScan's losses under jax.lax.scan, and BenchmarkODE's fits under SciPy.   python peer.py [scan|ode]"""

import statistics
import sys
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from scipy.integrate import odeint
from scipy.optimize import least_squares

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)

Workload = tuple[Callable[..., jax.Array], list, np.ndarray]


def garch_loss(p: list, r: jax.Array) -> jax.Array:
    def step(v: jax.Array, shock: jax.Array) -> tuple[jax.Array, jax.Array]:
        return shock + p[2] * v, v

    _, v = jax.lax.scan(step, jnp.ones(r.shape[1:]), p[0] + p[1] * r**2)
    return (jnp.log(v) + r**2 / v).sum()


def garch(*shape: int) -> Workload:
    return garch_loss, [0.1, 0.1, 0.8], rng.normal(size=shape)


def hmm(rows: int, states: int) -> Workload:
    def loss(p: list, y: jax.Array) -> jax.Array:
        transition = jax.nn.softmax(p[0], axis=1)
        emission = jnp.exp(-0.5 * (y[:, None] - p[1]) ** 2)

        def step(prior: jax.Array, density: jax.Array) -> tuple[jax.Array, jax.Array]:
            joint = prior * density
            return (joint / joint.sum()) @ transition, joint.sum()

        _, likelihood = jax.lax.scan(step, jnp.full(states, 1 / states), emission)
        return -jnp.log(likelihood).sum()

    return loss, [rng.normal(size=(states, states)), rng.normal(size=states)], rng.normal(size=rows)


def rk4(*shape: int) -> Workload:
    def loss(p: list, y: jax.Array) -> jax.Array:
        h = 0.01

        def rate(u: jax.Array, v: jax.Array) -> tuple[jax.Array, jax.Array]:
            return u * (p[0] - p[1] * v), v * (p[2] * u - p[3])

        def step(s: tuple, _: None) -> tuple[tuple, jax.Array]:
            k1 = rate(*s)
            k2 = rate(s[0] + h / 2 * k1[0], s[1] + h / 2 * k1[1])
            k3 = rate(s[0] + h / 2 * k2[0], s[1] + h / 2 * k2[1])
            k4 = rate(s[0] + h * k3[0], s[1] + h * k3[1])
            return tuple(s[i] + h / 6 * (k1[i] + 2 * (k2[i] + k3[i]) + k4[i]) for i in range(2)), s[0]

        _, prey = jax.lax.scan(step, (jnp.ones(y.shape[1:]), jnp.ones(y.shape[1:])), length=len(y))
        return ((prey - y) ** 2).sum()

    return loss, [1.5, 1.0, 1.0, 3.0], rng.normal(size=shape)


def seconds(workload: Workload) -> float:
    loss, *args = workload
    args, step, times = jax.device_put(args), jax.jit(jax.value_and_grad(loss)), []
    jax.block_until_ready(step(*args))
    while len(times) < 5 or sum(times) < 0.3:
        began = time.perf_counter()
        jax.block_until_ready(step(*args))
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def lotka_volterra(p: np.ndarray) -> np.ndarray:
    a, b, c, d = p
    return odeint(lambda s, _: (s[0] * (a - b * s[1]), s[1] * (c * s[0] - d)), [1, 1], 0.1 * np.arange(101))[1:]


def absorption(p: np.ndarray) -> np.ndarray:
    ka, vmax, km = p

    def rate(s: np.ndarray, _: float) -> tuple[float, float]:
        return -ka * s[0], ka * s[0] - vmax * s[1] / (km + s[1])

    return np.array([odeint(rate, [dose, 0], 0.2 * np.arange(12) ** 2)[1:, 1] for dose in range(11, 23)])


def robertson(p: np.ndarray) -> np.ndarray:
    a, b, c = p

    def rate(y: np.ndarray, _: float) -> tuple[float, float, float]:
        slow, fast, back = a * y[0], b * y[1] ** 2, c * y[1] * y[2]
        return back - slow, slow - back - fast, fast

    return odeint(rate, [1, 0, 0], np.append(0, 10 ** (0.2 * np.arange(1, 31) - 2)))[1:, :2] * [1, 1e4]


def fit_seconds(model: Callable[[np.ndarray], np.ndarray], truth: list[float]) -> float:
    exact = model(np.array(truth))
    observed = exact + 0.01 * rng.normal(size=exact.shape)
    start, times = np.log(truth * (1.2 - 0.3 * (np.arange(len(truth)) % 2))), []
    for _ in range(5):
        began = time.perf_counter()
        least_squares(lambda p: (model(np.exp(p)) - observed).ravel(), start)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


if __name__ == "__main__":
    scans = {
        "garch_2000": garch(2000),
        "garch_100k": garch(100_000),
        "garch_200_series": garch(500, 200),
        "hmm_3_states": hmm(10_000, 3),
        "hmm_10_states": hmm(10_000, 10),
        "rk4": rk4(2000),
        "rk4_200_series": rk4(500, 200),
    }
    fits = {
        "lotka_volterra": (lotka_volterra, [1.5, 1, 1, 3]),
        "absorption_12_series": (absorption, [1.5, 1, 5]),
        "robertson": (robertson, [0.04, 3e7, 1e4]),
    }
    if "ode" not in sys.argv:
        for name, workload in scans.items():
            print(f"{name:22}{seconds(workload) * 1e9:12.0f} ns/op")
    if "scan" not in sys.argv:
        for name, (model, truth) in fits.items():
            print(f"{name:22}{fit_seconds(model, truth) * 1e9:12.0f} ns/op")
