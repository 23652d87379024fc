"""Print arguments and true values of the vector functions, from mpmath.

    python reference.py 100 > reference.csv

A row has the routine, its arguments, the nearest float64, and what that misses in ulp.
"""

import math
import random
import sys
from collections.abc import Callable

import mpmath as mp

mp.mp.prec = 160
Draw = Callable[[], float]


def between(low: float, high: float) -> Draw:
    return lambda: random.uniform(low, high)


def magnitude(low: int, high: int) -> Draw:
    return lambda: math.ldexp(random.uniform(1, 2), random.randrange(low, high))


def signed(draw: Draw) -> Draw:
    return lambda: random.choice((-1, 1)) * draw()


def near(*points: float) -> Draw:
    return lambda: random.choice(points) * (1 + signed(magnitude(-50, -2))())


def normal_log_cdf(x: float) -> mp.mpf:
    return mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x))


def trigamma(x: float) -> mp.mpf:
    return mp.psi(1, x) if x > 0 else (mp.pi / mp.sinpi(x)) ** 2 - mp.psi(1, 1 - mp.mpf(x))


small, tiny, anything = signed(magnitude(-60, 0)), signed(magnitude(-1074, -60)), signed(magnitude(-1074, 1023))
exponents = [small, tiny, between(-2, 2), between(-45, 45), signed(between(700, 710.4))]
positive = [magnitude(-1074, 1023), magnitude(-2, 2), near(1)]
sines = [small, tiny, between(-1, 1), signed(lambda: 1 - magnitude(-53, -2)())]
scores = [small, between(-2, 2), between(-8, 8), between(-39, 39)]
lower_tail = [*scores, lambda: -magnitude(5, 30)()]
gammas = [small, tiny, between(0, 3), between(0, 12), between(-12, 0), between(-185, 172), near(1, 2, -1, -3, -20)]
CASES: dict[str, tuple[Callable[..., mp.mpf], list[Draw]]] = {
    "Expm1": (mp.expm1, exponents),
    "Sinh": (mp.sinh, exponents),
    "Cosh": (mp.cosh, exponents),
    "Log2": (lambda x: mp.log(x, 2), positive),
    "Log10": (mp.log10, positive),
    "Tan": (mp.tan, [anything, between(-7, 7), near(math.pi / 2, math.pi)]),
    "Asin": (mp.asin, sines),
    "Acos": (mp.acos, sines),
    "Atan": (mp.atan, [anything, small, between(-4, 4)]),
    "Atan2": (mp.atan2, [anything, between(-4, 4), signed(magnitude(-1074, -1068)), signed(magnitude(1020, 1024))]),
    "Erf": (mp.erf, [tiny, *scores]),
    "Erfc": (mp.erfc, scores),
    "NormalCDF": (mp.ncdf, scores),
    "NormalLogCDF": (normal_log_cdf, lower_tail),
    "InverseMills": (lambda x: mp.npdf(x) / mp.ncdf(x), lower_tail),
    "Gamma": (mp.gamma, gammas),
    "Lgamma": (lambda x: mp.loggamma(x).real, [*gammas, magnitude(3, 1000)]),
    "Digamma": (mp.digamma, [*gammas, magnitude(3, 1000)]),
    "Trigamma": (trigamma, [*gammas, magnitude(3, 1000)]),
}

random.seed(1)
for name, (function, draws) in CASES.items():
    for row in range(int(sys.argv[1])):
        arguments = [draws[row % len(draws)]() for _ in range(2 if name == "Atan2" else 1)]
        true = function(*arguments)
        if math.isfinite(nearest := float(true)):
            print(name, *arguments, nearest, f"{float((true - nearest) / math.ulp(nearest)):.2f}", sep=",")
