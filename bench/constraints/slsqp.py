"""Solve optim's Hock-Schittkowski problems with SciPy's SLSQP, and print its time, error and violation.

gradfit's side is: go test ./optim -run '^$' -bench HockSchittkowski
"""

import json
import math
import time
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

PROBLEMS = Path(__file__).parents[2] / "optim/testdata/hock_schittkowski.json"


def function(text: str, size: int) -> Callable[[np.ndarray], float]:
    """Turn a formula in x1, x2 and so on into a function of a vector."""
    names = ", ".join(f"x{i + 1}" for i in range(size))
    unpacked = eval(f"lambda {names}: {text.replace('^', '**')}", vars(math).copy())
    return lambda x: unpacked(*x)


def main() -> None:
    """Solve each problem with the tolerance that asks for gradfit's accuracy."""
    for problem in json.loads(PROBLEMS.read_text()):
        start = problem["start"]
        zero, positive = ([function(text, len(start)) for text in problem.get(key, [])] for key in ("zero", "positive"))
        constraints = [{"type": "eq", "fun": f} for f in zero] + [{"type": "ineq", "fun": f} for f in positive]
        bounds = [pair[:2] for pair in zip_longest(problem.get("lower", []), problem.get("upper", []), start)]
        loss = function(problem["loss"], len(start))
        began = time.perf_counter()
        fit = minimize(loss, start, method="SLSQP", bounds=bounds, constraints=constraints, tol=1e-10)
        milliseconds = 1e3 * (time.perf_counter() - began)
        violation = max([abs(f(fit.x)) for f in zero] + [-f(fit.x) for f in positive] + [0])
        error = abs(fit.fun - problem["minimum"]) / max(abs(problem["minimum"]), 1e-2)
        solved = bool(error <= 1e-7 and violation <= 1e-8)
        print(f"{problem['number']:4} {milliseconds:6.2f} ms  error {error:.0e}  violation {violation:.0e}  {solved=}")


if __name__ == "__main__":
    main()
