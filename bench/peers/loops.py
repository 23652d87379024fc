"""The peers' side of loops_test.go: losses under jax.lax.scan, and whole fits of differential equations."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.integrate import odeint
from scipy.optimize import least_squares
from workloads import WORKLOADS, load_jax, with_jax

if TYPE_CHECKING:
    from workloads import Array, Call, Peers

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


def scan_peers(make: Callable[..., Workload], *sizes: int) -> Peers:
    loss, *args = make(*sizes)
    return {"jax": with_jax(lambda _, *given: loss(*given), *args)}


class System(NamedTuple):
    rate: Callable[[Array, float, Array], tuple]
    truth: list[float]
    initial: np.ndarray  # A row for each series.
    times: np.ndarray  # The first is the start.
    observed: np.ndarray  # From the states to what is measured.
    stiff: bool = False


def lotka_volterra(s: Array, _: float, p: Array) -> tuple:
    return s[0] * (p[0] - p[1] * s[1]), s[1] * (p[2] * s[0] - p[3])


def absorption(s: Array, _: float, p: Array) -> tuple:
    return -p[0] * s[0], p[0] * s[0] - p[1] * s[1] / (p[2] + s[1])


def robertson(y: Array, _: float, p: Array) -> tuple:
    slow, fast, back = p[0] * y[0], p[1] * y[1] ** 2, p[2] * y[1] * y[2]
    return back - slow, slow - back - fast, fast


def ode_peers(system: System) -> Peers:
    def solve(p: np.ndarray) -> np.ndarray:
        paths = [odeint(system.rate, start, system.times, (tuple(p),))[1:] for start in system.initial]
        return (np.array(paths) @ system.observed).ravel()

    exact = solve(np.array(system.truth))
    y = exact + 0.01 * rng.normal(size=exact.shape)
    start = np.log(system.truth * (1.2 - 0.3 * (np.arange(len(system.truth)) % 2)))

    def with_diffrax() -> Call:
        import diffrax

        load_jax()
        term = diffrax.ODETerm(lambda t, s, p: jnp.stack(system.rate(s, t, p)))
        path = partial(
            diffrax.diffeqsolve,
            term,
            diffrax.Kvaerno5() if system.stiff else diffrax.Tsit5(),
            system.times[0],
            system.times[-1],
            1e-6 if system.stiff else None,  # Its own first step makes the Jacobian NaN.
            saveat=diffrax.SaveAt(ts=system.times[1:]),
            stepsize_controller=diffrax.PIDController(1.5e-8, 1.5e-8),  # As odeint's.
            adjoint=diffrax.DirectAdjoint(),
        )

        def residuals(p: Array) -> Array:
            return (jax.vmap(lambda s: path(s, jnp.exp(p)).ys)(system.initial) @ system.observed).ravel() - y

        value, jacobian = jax.jit(residuals), jax.jit(jax.jacfwd(residuals))
        return lambda: least_squares(lambda p: np.array(value(p)), start, lambda p: np.array(jacobian(p))).cost

    return {"scipy": lambda: lambda: least_squares(lambda p: solve(np.exp(p)) - y, start).cost, "diffrax": with_diffrax}


SCANS = {
    "garch_2000": (garch, 2000),
    "garch_100k": (garch, 100_000),
    "garch_200_series": (garch, 500, 200),
    "hmm_3_states": (hmm, 10_000, 3),
    "hmm_10_states": (hmm, 10_000, 10),
    "rk4": (rk4, 2000),
    "rk4_200_series": (rk4, 500, 200),
}
SYSTEMS = {
    "lotka_volterra": System(lotka_volterra, [1.5, 1, 1, 3], np.ones((1, 2)), 0.1 * np.arange(101), np.eye(2)),
    "absorption_12_series": System(
        absorption, [1.5, 1, 5], np.outer(np.arange(11.0, 23), [1, 0]), 0.2 * np.arange(12) ** 2, np.eye(2)[:, 1:]
    ),
    "robertson": System(
        robertson,
        [0.04, 3e7, 1e4],
        np.eye(3)[:1],
        np.append(0, 10 ** (0.2 * np.arange(1, 31) - 2)),
        np.eye(3)[:, :2] * [1, 1e4],
        stiff=True,
    ),
}
WORKLOADS.update({"scan_" + name: partial(scan_peers, *case) for name, case in SCANS.items()})
WORKLOADS.update({"ode_" + name: partial(ode_peers, system) for name, system in SYSTEMS.items()})
