"""JAX's side of losses_test.go: the value and gradient of losses from statistics and machine learning at large."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy import special
from workloads import WORKLOADS, with_jax

if TYPE_CHECKING:
    from workloads import Array, Call, Loss

    # The loss of the parameters and the data, the parameters' starts, and then the data.
    Case = tuple[Loss, list[float | np.ndarray], *tuple[np.ndarray, ...]]

N, rng = 200_000, np.random.default_rng(0)


def case(make: Callable[[], Case]) -> Callable[[], Case]:
    def build() -> Call:
        loss, *args = make()
        return with_jax(lambda _, *given: loss(*given), *args)()

    WORKLOADS["loss_" + make.__name__] = lambda: {"jax": build}
    return make


def normal(*shape: int) -> np.ndarray:
    return rng.normal(size=shape)


def uniform(*shape: int) -> np.ndarray:
    return rng.uniform(size=shape)


def positive(count: int) -> np.ndarray:
    return rng.exponential(size=count)


def whole(below: int, count: int) -> np.ndarray:
    return rng.integers(below, size=count)


def weights(*shape: int) -> np.ndarray:
    return 0.1 * normal(*shape)


def squared(fit: Array, y: Array) -> Array:
    return ((fit - y) ** 2).sum()


def cross_entropy(logits: Array, labels: Array) -> Array:
    return (special.logsumexp(logits, 1) - jnp.take_along_axis(logits, labels[:, None], 1)[:, 0]).sum()


@case
def mixture() -> Case:
    def loss(p: list[Array], x: Array) -> Array:
        z = (x[:, None] - p[1]) * jnp.exp(-p[2])
        return -special.logsumexp(p[0] - special.logsumexp(p[0]) - p[2] - 0.5 * z**2, 1).sum()

    return loss, [weights(5) for _ in range(3)], normal(N)


@case
def negative_binomial() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        eta, r = x @ p[0], p[1]
        total = jnp.log(r + jnp.exp(eta))
        return -(special.gammaln(y + r) - special.gammaln(r) + r * (jnp.log(r) - total) + y * (eta - total)).sum()

    return loss, [weights(5), 2.5], normal(N, 5), whole(30, N) * 1.0


@case
def probit() -> Case:
    return (lambda p, x, s: -special.log_ndtr(s * (x @ p[0])).sum()), [weights(5)], normal(N, 5), whole(2, N) * 2.0 - 1


@case
def special_functions() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        return squared(special.erf(x * p[0]) + jnp.arctan(x * p[1]) + jnp.expm1(x * p[2]) + jnp.sinh(x * p[3]), y)

    return loss, [1.1, 2.0, -0.5, 0.3], uniform(N), normal(N)


@case
def softmax() -> Case:
    return (lambda p, x, y: cross_entropy(x @ p[0], y)), [weights(20, 5)], normal(100_000, 20), whole(5, 100_000)


@case
def factorisation() -> Case:
    def loss(p: list[Array], i: Array, j: Array, y: Array) -> Array:
        return squared((p[0][i] * p[1][j]).sum(1), y)

    n = 500_000
    return loss, [weights(5000, 16), weights(2000, 16)], whole(5000, n), whole(2000, n), normal(n)


@case
def group_effects() -> Case:
    def loss(p: list[Array], i: Array, x: Array, y: Array) -> Array:
        return squared(p[0][i] * jnp.exp(p[1][i] * x), y)

    n = 1_000_000
    return loss, [weights(10_000), weights(10_000)], whole(10_000, n), uniform(n), normal(n)


@case
def cox() -> Case:
    def loss(p: list[Array], x: Array, died: Array) -> Array:
        eta = x @ p[0]
        return (died * (jnp.log(jnp.cumsum(jnp.exp(eta))) - eta)).sum()

    return loss, [weights(10)], normal(N, 10), whole(2, N) * 1.0


@case
def network_large() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        return cross_entropy(jax.nn.relu(x @ p[0] + p[1]) @ p[2] + p[3], y)

    return loss, [weights(784, 512), weights(512), weights(512, 10), weights(10)], normal(2048, 784), whole(10, 2048)


@case
def peaks() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        return squared(jnp.exp(-(((x[:, None] - p[0]) * p[1]) ** 2)) @ p[2], y)

    return loss, [weights(20) for _ in range(3)], uniform(20_000), normal(20_000)


@case
def weibull_survival() -> Case:
    def loss(p: list[Array], x: Array, log_time: Array, failed: Array) -> Array:
        z = (log_time - x @ p[0]) * p[1]
        return (jnp.exp(z) - failed * (z + jnp.log(p[1]))).sum()

    return loss, [weights(8), 1.3], normal(N, 8), np.log(positive(N)), whole(2, N) * 1.0


@case
def tobit() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        z = (y - x @ p[0]) / p[1]
        return -jnp.where(y > 0, -0.5 * z**2 - jnp.log(p[1]), special.log_ndtr(z)).sum()

    return loss, [weights(5), 1.2], normal(N, 5), np.maximum(normal(N), 0)


@case
def beta_regression() -> Case:
    def loss(p: list[Array], x: Array, log_y: Array, log_rest: Array) -> Array:
        mean = special.expit(x @ p[0])
        a, b = mean * p[1], (1 - mean) * p[1]
        return (special.gammaln(a) + special.gammaln(b) - special.gammaln(p[1]) - a * log_y - b * log_rest).sum()

    y = uniform(N)
    return loss, [weights(5), 6.0], normal(N, 5), np.log(y), np.log1p(-y)


@case
def zero_inflated_poisson() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        eta, zero = x @ p[0], special.expit(x @ p[1])
        of_zero = jnp.log(zero + (1 - zero) * jnp.exp(-jnp.exp(eta)))
        return -jnp.where(y == 0, of_zero, jnp.log1p(-zero) + y * eta - jnp.exp(eta)).sum()

    return loss, [weights(6), weights(6)], normal(N, 6), whole(4, N) * 1.0


@case
def ordinal_logit() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        eta = x @ p[0]
        return -jnp.log(special.expit(p[1][y + 1] - eta) - special.expit(p[1][y] - eta)).sum()

    return loss, [weights(5), np.array([-9, -1.5, -0.5, 0.5, 1.5, 9])], normal(N, 5), whole(5, N)


@case
def student_t() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        log_scale = x @ p[0]
        z = (y - x @ p[1]) * jnp.exp(-log_scale)
        return (log_scale + (p[2] + 1) / 2 * jnp.log1p(z**2 / p[2])).sum()

    return loss, [weights(5), weights(5), 4.0], normal(N, 5), normal(N)


@case
def extreme_value() -> Case:
    def loss(p: list[Array], x: Array) -> Array:
        t = 1 + p[2] * (x - p[0]) / p[1]
        return (jnp.log(p[1]) + (1 + 1 / p[2]) * jnp.log(t) + t ** (-1 / p[2])).sum()

    return loss, [0.2, 1.5, 0.1], positive(N)


@case
def skew_normal() -> Case:
    def loss(p: list[Array], x: Array) -> Array:
        z = (x - p[0]) / p[1]
        return (jnp.log(p[1]) + 0.5 * z**2 - special.log_ndtr(p[2] * z)).sum()

    return loss, [0.1, 1.2, 2.0], normal(N)


@case
def circular_regression() -> Case:
    def loss(p: list[Array], x: Array, angle: Array) -> Array:
        return -jnp.cos(angle - p[1] - 2 * jnp.arctan(x @ p[0])).sum()

    return loss, [weights(4), 0.3], normal(N, 4), 2 * np.pi * uniform(N)


@case
def item_response() -> Case:
    def loss(p: list[Array], item: Array, person: Array, y: Array) -> Array:
        logit = jnp.exp(p[0])[item] * (p[1][person] - p[2][item])
        return (jax.nn.softplus(logit) - y * logit).sum()

    n = 500_000
    return loss, [weights(200), weights(20_000), weights(200)], whole(200, n), whole(20_000, n), whole(2, n) * 1.0


@case
def bradley_terry() -> Case:
    def loss(p: list[Array], loser: Array, winner: Array) -> Array:
        return jax.nn.softplus(p[0][loser] - p[0][winner]).sum()

    return loss, [weights(2000)], whole(2000, 500_000), whole(2000, 500_000)


@case
def dirichlet_multinomial() -> Case:
    def loss(p: list[Array], x: Array, counts: Array) -> Array:
        alpha, lgamma = jnp.exp(x @ p[0]), special.gammaln
        total = alpha.sum(1)
        return (lgamma(total + counts.sum(1)) - lgamma(total) - (lgamma(counts + alpha) - lgamma(alpha)).sum(1)).sum()

    return loss, [weights(3, 4)], normal(50_000, 3), whole(10, 200_000).reshape(-1, 4) * 1.0


@case
def focal() -> Case:
    def loss(p: list[Array], x: Array, sign: Array) -> Array:
        margin = sign * (x @ p[0])
        return (special.expit(-margin) ** 2 * jax.nn.softplus(-margin)).sum()

    return loss, [weights(20)], normal(N, 20), whole(2, N) * 2.0 - 1


@case
def soft_kmeans() -> Case:
    def loss(p: list[Array], x: Array) -> Array:
        return -special.logsumexp(2 * x @ p[0].T - (x * x).sum(1)[:, None] - (p[0] ** 2).sum(1), 1).sum()

    return loss, [weights(12, 8)], normal(50_000, 8)


@case
def poisson_nmf() -> Case:
    def loss(p: list[Array], counts: Array) -> Array:
        mean = jnp.exp(p[0]) @ jnp.exp(p[1])
        return (mean - counts * jnp.log(mean)).sum()

    return loss, [weights(1000, 10), weights(10, 500)], whole(20, 500_000).reshape(1000, 500) * 1.0


@case
def contrastive() -> Case:
    def loss(p: list[Array], left: Array, right: Array) -> Array:
        a, b = left @ p[0], right @ p[1]
        return (special.logsumexp(a @ b.T, 1) - (a * b).sum(1)).sum()

    return loss, [weights(64, 32), weights(64, 32)], normal(1024, 64), normal(1024, 64)


@case
def autoencoder() -> Case:
    def loss(p: list[Array], x: Array) -> Array:
        return squared(special.expit(jnp.tanh(x @ p[0] + p[1]) @ p[2] + p[3]), x)

    return loss, [weights(100, 16), weights(16), weights(16, 100), weights(100)], uniform(4096, 100)


@case
def total_variation() -> Case:
    def loss(p: list[Array], y: Array) -> Array:
        return squared(p[0], y) + jnp.sqrt(jnp.diff(p[0]) ** 2 + 1e-4).sum()

    return loss, [weights(500_000)], normal(500_000)


@case
def tones() -> Case:
    def loss(p: list[Array], t: Array, y: Array) -> Array:
        return squared(jnp.sin(t[:, None] * p[0] + p[1]) @ p[2], y)

    return loss, [weights(6) for _ in range(3)], 100 * uniform(50_000), normal(50_000)


@case
def dose_response() -> Case:
    def loss(p: list[Array], plate: Array, dose: Array, y: Array) -> Array:
        return squared(p[1] + (p[2] - p[1]) / (1 + (dose / jnp.exp(p[0])[plate]) ** p[3]), y)

    return loss, [weights(500), 0.1, 1.0, 1.2], whole(500, N), positive(N), uniform(N)


@case
def autoregressive_errors() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        r = y - x @ p[0]
        return squared(r[1:-1] * p[1] + r[:-2] * p[2], r[2:])

    return loss, [weights(5), 0.5, 0.2], normal(N, 5), normal(N)


@case
def stochastic_volatility() -> Case:
    def loss(p: list[Array], squares: Array) -> Array:
        h, mean, sd, persistence = p
        shocks = (h[1:] - mean - (h[:-1] - mean) * persistence) / sd
        return (0.5 * shocks**2 + jnp.log(sd)).sum() + 0.5 * (h + squares * jnp.exp(-h)).sum()

    return loss, [weights(N), 0.1, 0.3, 0.9], positive(N)


@case
def random_walk_counts() -> Case:
    def loss(p: list[Array], y: Array) -> Array:
        level = jnp.cumsum(p[0]) * p[1] + p[2]
        return (jnp.exp(level) - y * level + 0.5 * p[0] ** 2).sum()

    return loss, [weights(N), 0.01, 1.0], whole(8, N) * 1.0


@case
def piecewise_hazard() -> Case:
    def loss(p: list[Array], x: Array, interval: Array, died: Array) -> Array:
        eta = x @ p[1]
        return (jnp.cumsum(jnp.exp(p[0]))[interval] * jnp.exp(eta) - died * (p[0][interval] + eta)).sum()

    return loss, [weights(50), weights(6)], normal(N, 6), whole(50, N), whole(2, N) * 1.0


@case
def pairwise_ranking() -> Case:
    def loss(p: list[Array], x: Array, worse: Array) -> Array:
        score = x @ p[0]
        return (worse * jax.nn.softplus(score[:, None] - score)).sum()

    return loss, [weights(20)], normal(1000, 20), whole(2, 1_000_000).reshape(1000, 1000) * 1.0


@case
def stress() -> Case:
    def loss(p: list[Array], distances: Array) -> Array:
        return squared(jnp.sqrt(sum((column[:, None] - column) ** 2 for column in p[0].T) + 1e-6), distances)

    return loss, [weights(1000, 2)], uniform(1000, 1000)


@case
def triplets() -> Case:
    def loss(p: list[Array], anchor: Array, near: Array, far: Array) -> Array:
        a = p[0][anchor]
        return jax.nn.relu(((a - p[0][near]) ** 2).sum(1) - ((a - p[0][far]) ** 2).sum(1) + 0.1).sum()

    return loss, [weights(5000, 8)], whole(5000, 100_000), whole(5000, 100_000), whole(5000, 100_000)


@case
def bivariate_normal() -> Case:
    def loss(p: list[Array], x: Array, first: Array, second: Array) -> Array:
        out = x @ p[0]
        u, v = (first - out[:, 0]) * jnp.exp(-out[:, 2]), (second - out[:, 1]) * jnp.exp(-out[:, 3])
        rho = jnp.tanh(out[:, 4])
        rest = 1 - rho**2
        return (out[:, 2] + out[:, 3] + 0.5 * (jnp.log(rest) + u**2 + (v - rho * u) ** 2 / rest)).sum()

    return loss, [weights(8, 5)], normal(100_000, 8), normal(100_000), normal(100_000)


@case
def image_denoising() -> Case:
    def loss(p: list[Array], y: Array) -> Array:
        return squared(p[0], y) + sum(jnp.sqrt(jnp.diff(p[0], axis=axis) ** 2 + 1e-4).sum() for axis in (0, 1))

    return loss, [weights(700, 700)], normal(700, 700)


@case
def conditional_logit() -> Case:
    return (lambda p, x, y: cross_entropy((x @ p[0]).reshape(-1, 4), y)), [weights(6)], normal(N, 6), whole(4, N // 4)


@case
def layer_norm() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        h = x @ p[0]
        centred = h - h.mean(1, keepdims=True)
        normed = centred / jnp.sqrt((centred**2).mean(1, keepdims=True) + 1e-5)
        return squared(jnp.tanh(normed * p[1] + p[2]) @ p[3], y)

    return loss, [weights(16, 32), weights(32), weights(32), weights(32)], normal(10_000, 16), normal(10_000)


@case
def shared_frailty() -> Case:
    def loss(p: list[Array], x: Array, time: Array, cluster: Array, events: Array, died: Array) -> Array:
        eta = x @ p[0]
        exposure = jax.ops.segment_sum(time * jnp.exp(eta), cluster, len(events))
        return ((events + 1 / p[1]) * jnp.log1p(p[1] * exposure)).sum() - died @ eta

    return loss, [weights(5), 0.5], normal(N, 5), positive(N), whole(5000, N), whole(20, 5000) * 1.0, whole(2, N) * 1.0


@case
def distributed_lag() -> Case:
    def loss(p: list[Array], spend: Array, y: Array) -> Array:
        x = jnp.tanh(spend * p[0])
        return squared(x * p[1] + sum(jnp.pad(x[:-lag], (lag, 0)) * p[1 + lag] for lag in (1, 2, 3)), y)

    return loss, [2.0, 0.5, 0.2, 0.2, 0.2], uniform(N), normal(N)


@case
def discrete_survival() -> Case:
    def loss(p: list[Array], x: Array, alive: Array) -> Array:
        return squared(jnp.exp(-jnp.cumsum(jax.nn.softplus(x @ p[0]), 1)), alive)

    return loss, [weights(6, 12)], normal(20_000, 6), uniform(20_000, 12)


@case
def attention() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        return squared(jax.nn.softmax((x @ p[0]) @ (x @ p[1]).T) @ (x @ p[2]), y)

    return loss, [weights(32, 32) for _ in range(3)], normal(512, 32), normal(512, 32)


@case
def graph_convolution() -> Case:
    def loss(p: list[Array], x: Array, ends: Array, strength: Array, y: Array) -> Array:
        messages = jnp.tanh(x @ p[0])[ends[0]] * strength[:, None]
        return cross_entropy(jax.ops.segment_sum(messages, ends[1], len(x)) @ p[1], y)

    nodes, edges = 10_000, 100_000
    ends = whole(nodes, 2 * edges).reshape(2, edges)
    return loss, [weights(16, 16), weights(16, 4)], normal(nodes, 16), ends, uniform(edges), whole(4, nodes)


@case
def multiclass_hinge() -> Case:
    def loss(p: list[Array], x: Array, truth: Array) -> Array:
        scores = x @ p[0]
        return ((scores + 1 - truth).max(1) - (scores * truth).sum(1)).sum()

    return loss, [weights(10, 8)], normal(50_000, 10), uniform(50_000, 8)


@case
def multivariate_normal() -> Case:
    def loss(p: list[Array], x: Array) -> Array:
        factor = jnp.linalg.cholesky(p[0] @ p[0].T + jnp.eye(6))
        white = jax.scipy.linalg.solve_triangular(factor, (x - p[1]).T, lower=True)
        return (white**2).sum() + 2 * len(x) * jnp.log(jnp.diag(factor)).sum()

    return loss, [weights(6, 6), weights(6)], normal(50_000, 6)


@case
def entropy_balancing() -> Case:
    return (lambda p, x: special.logsumexp(x @ p[0])), [weights(5)], normal(N, 5)


@case
def batch_norm() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        h = x @ p[0]
        centred = h - h.mean(0)
        return squared(jnp.tanh(centred / jnp.sqrt((centred**2).mean(0) + 1e-5)) @ p[1], y)

    return loss, [weights(16, 32), weights(32)], normal(10_000, 16), normal(10_000)


@case
def sinkhorn() -> Case:
    def loss(p: list[Array], target: Array, v: Array) -> Array:
        kernel = jnp.exp(-sum((a[:, None] - b) ** 2 for a, b in zip(p[0].T, target.T, strict=True)))
        for _ in range(5):
            u = 1 / (kernel @ v)
            v = 1 / (u @ kernel)
        return jnp.log(u).sum() + jnp.log(v).sum()

    return loss, [weights(500, 3)], normal(500, 3), uniform(500)


@case
def double_gamma() -> Case:
    def loss(p: list[Array], x: Array, y: Array, log_y: Array) -> Array:
        log_mean, log_shape = x @ p[0], x @ p[1]
        shape = jnp.exp(log_shape)
        return (special.gammaln(shape) - shape * (log_shape - log_mean + log_y - y * jnp.exp(-log_mean))).sum()

    y = positive(N)
    return loss, [weights(6), weights(6)], normal(N, 6), y, np.log(y)


@case
def gated_recurrence() -> Case:
    def loss(p: list[Array], h: Array, inputs: Array, y: Array) -> Array:
        for x in inputs:
            update = jax.nn.sigmoid(h @ p[1])
            h = (1 - update) * h + update * jnp.tanh(x @ p[0] + h @ p[2])
        return squared(h @ p[3], y)

    starts = [weights(4, 16), weights(16, 16), weights(16, 16), weights(16)]
    return loss, starts, normal(2000, 16), normal(6, 2000, 4), normal(2000)


@case
def mixture_of_experts() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        gate = x @ p[0]
        return (special.logsumexp(gate, 1) - special.logsumexp(gate - 0.5 * (y[:, None] - x @ p[1]) ** 2, 1)).sum()

    return loss, [weights(7, 3), weights(7, 3)], normal(100_000, 7), normal(100_000)


@case
def factorisation_machine() -> Case:
    def loss(p: list[Array], x: Array, squares: Array, y: Array) -> Array:
        logit = x @ p[1] + 0.5 * ((x @ p[0]) ** 2 - squares @ p[0] ** 2).sum(1)
        return (jax.nn.softplus(logit) - y * logit).sum()

    x = normal(50_000, 30)
    return loss, [weights(30, 6), weights(30)], x, x**2, whole(2, 50_000)


@case
def pseudo_voigt() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        square = ((x[:, None] - p[0]) / jnp.exp(p[1])) ** 2
        return squared((p[3] / (1 + square) + (1 - p[3]) * jnp.exp(-square)) @ p[2], y)

    return loss, [weights(9), weights(9), weights(9), 0.4], uniform(30_000), normal(30_000)


@case
def clayton_copula() -> Case:
    def loss(p: list[Array], u: Array, v: Array, log_product: Array) -> Array:
        total = u ** -p[0] + v ** -p[0] - 1
        return ((p[0] + 1) * log_product + (1 / p[0] + 2) * jnp.log(total) - jnp.log1p(p[0])).sum()

    u, v = uniform(N), uniform(N)
    return loss, [1.5], u, v, np.log(u * v)


@case
def hawkes() -> Case:
    def loss(p: list[Array], t: Array) -> Array:
        gaps = t[:, None] - t
        return -jnp.log(p[1] + p[2] * p[0] * jnp.where(gaps > 0, jnp.exp(-p[0] * gaps), 0).sum(1)).sum()

    return loss, [3.0, 1.0, 0.5], uniform(1000)


@case
def several_quantiles() -> Case:
    def loss(p: list[Array], x: Array, y: Array, level: Array) -> Array:
        residual = y[:, None] - x @ p[0]
        return jnp.maximum(residual * level, residual * (level - 1)).sum()

    return loss, [weights(10, 9)], normal(50_000, 10), normal(50_000), uniform(9)


@case
def matrix_completion() -> Case:
    def loss(p: list[Array], seen: Array, y: Array) -> Array:
        return (seen * (p[0] @ p[1].T - y) ** 2).sum()

    return loss, [weights(800, 5), weights(800, 5)], whole(2, 800 * 800).reshape(800, 800), normal(800, 800)


@case
def crps() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        sd = jax.nn.softplus(x @ p[0])
        z = (y - x @ p[1]) / sd
        return (sd * (z * (2 * special.ndtr(z) - 1) + 2 * jax.scipy.stats.norm.pdf(z) - np.pi**-0.5)).sum()

    return loss, [weights(4), weights(4)], normal(N, 4), normal(N)


@case
def full_covariance_mixture() -> Case:
    def loss(p: list[Array], x: Array) -> Array:
        parts = []
        for root, mean in zip(p[:3], p[3:], strict=True):
            factor, centred = jax.scipy.linalg.cho_factor(root @ root.T + jnp.eye(4)), x - mean
            distance = (centred * jax.scipy.linalg.cho_solve(factor, centred.T).T).sum(1)
            parts.append(-0.5 * distance - jnp.log(jnp.diag(factor[0])).sum())
        return -special.logsumexp(jnp.stack(parts, 1), 1).sum()

    return loss, [weights(4, 4) for _ in range(3)] + [weights(4) for _ in range(3)], normal(50_000, 4)


@case
def additive_splines() -> Case:
    def loss(p: list[Array], left: Array, share: Array, y: Array) -> Array:
        eta = p[3] + sum(h[i] + t * (h[i + 1] - h[i]) for h, i, t in zip(p[:3], left, share, strict=True))
        return (jax.nn.softplus(eta) - y * eta).sum()

    return (
        loss,
        [weights(21), weights(21), weights(21), 0.1],
        whole(20, 3 * N).reshape(3, N),
        uniform(3, N),
        whole(2, N),
    )


@case
def convolution() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        return squared(jnp.tanh(p[1] + sum(p[0][k] * x[k : N + k] for k in range(12))), y)

    return loss, [weights(12), 0.1], normal(N + 12), normal(N)


@case
def mixed_logit() -> Case:
    def loss(p: list[Array], x: Array, z: Array, draws: Array) -> Array:
        return -jnp.log(jax.nn.sigmoid((x @ p[0])[:, None] + z[:, None] * (draws * p[1])).sum(1)).sum()

    return loss, [weights(4), 0.5], normal(5000, 4), normal(5000), normal(100)


@case
def variational_regression() -> Case:
    def loss(p: list[Array], x: Array, y: Array, noise: Array) -> Array:
        sampled = p[0][:, None] + jnp.exp(p[1])[:, None] * noise
        return jax.nn.softplus(x @ sampled * y[:, None]).sum() + (0.5 * (jnp.exp(2 * p[1]) + p[0] ** 2) - p[1]).sum()

    return loss, [weights(20), weights(20)], normal(20_000, 20), normal(20_000), normal(20, 16)


@case
def kernel_smoother() -> Case:
    def loss(p: list[Array], x: Array, y: Array) -> Array:
        near = jnp.exp(-distances(x * jnp.exp(p[0])))
        return squared((near @ y - y) / (near.sum(1) - 0.999), y)

    return loss, [weights(4)], normal(1000, 4), normal(1000)


@case
def neighbour_embedding() -> Case:
    def loss(p: list[Array], affinity: Array) -> Array:
        near = 1 / (1 + distances(p[0]))
        return -(affinity * jnp.log(near / near.sum())).sum()

    return loss, [weights(800, 2)], uniform(800, 800)


def distances(x: Array) -> Array:
    """Squared, by way of a product, which is JAX's fastest."""
    norms = (x**2).sum(1)
    return norms[:, None] + norms - 2 * x @ x.T


@case
def latent_classes() -> Case:
    def loss(p: list[Array], yes: Array, no: Array) -> Array:
        chance = jax.nn.sigmoid(p[0])
        return -special.logsumexp(yes @ jnp.log(chance) + no @ jnp.log1p(-chance) + p[1], 1).sum()

    answers = whole(2, 50_000 * 12).reshape(-1, 12).astype(float)
    return loss, [weights(12, 4), weights(4)], answers, 1 - answers


@case
def barlow_twins() -> Case:
    def loss(p: list[Array], first: Array, second: Array) -> Array:
        a, b = (h / jnp.sqrt((h**2).sum(0)) for h in (first @ p[0], second @ p[0]))
        return squared(a.T @ b, jnp.eye(16))

    return loss, [weights(32, 16)], normal(8192, 32), normal(8192, 32)


@case
def collocation() -> Case:
    def loss(p: list[Array], t: Array, force: Array) -> Array:
        u, slope = jax.jvp(lambda t: jnp.tanh(t[:, None] * p[0] + p[1]) @ p[2], [t], [jnp.ones_like(t)])
        return squared(slope + u, force)

    t = uniform(10_000)
    return loss, [weights(32), weights(32), weights(32)], t, np.sin(t)
