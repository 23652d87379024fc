"""How a feature is registered, as a job in memory and as a script."""

from __future__ import annotations

import importlib
import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import Generator
from workloads import workload

if TYPE_CHECKING:
    from pandas import DataFrame
    from workloads import Peers

Columns = dict[str, np.ndarray]
Data = Callable[[Generator, int], Columns]
warnings.simplefilter("ignore")


class Feature(NamedTuple):
    write: Callable[[Path], None]
    config: str
    who: str
    script: Callable[[Path], float]


FEATURES: dict[str, Feature] = {}


def feature(size: int, data: Data, who: str, config: str) -> Callable[[Callable[[Columns], float]], None]:
    """A fit, which as a job starts from columns in memory."""

    def register(peer: Callable[[Columns], float]) -> None:
        def peers(rng: Generator, n: int) -> Peers:
            columns = data(rng, n)
            return {who: lambda: lambda: peer(columns)}

        def write(n: int, folder: Path) -> None:
            pandas().DataFrame(data(np.random.default_rng(0), n)).to_csv(folder / "data.csv", index=False)

        def script(folder: Path) -> float:
            return peer({name: column.to_numpy() for name, column in pandas().read_csv(folder / "data.csv").items()})

        for n in size, 10 * size:
            name = f"feature_{peer.__name__}_{n}"
            FEATURES[name] = Feature(partial(write, n), config, who, script)
            workload(name, n=n)(peers)

    return register


def reading(
    size: int, write: Callable[[int, Path], None], who: str, config: str, fit: Callable[[DataFrame], float]
) -> Callable[[Callable[[Path], DataFrame]], None]:
    """A format. The job reads every column, and the script goes on to a plain fit."""

    def register(read: Callable[[Path], DataFrame]) -> None:
        def peers(_: Generator) -> Peers:
            return {who: lambda: lambda: len(read(Path(os.environ["GRADFIT_FEATURE"])))}

        for n in size, 10 * size:
            name = f"feature_{read.__name__}_{n}"
            FEATURES[name] = Feature(partial(write, n), config, who, lambda folder: fit(read(folder)))
            workload(name)(peers)

    return register


def pandas() -> ModuleType:
    """A job that needs no pandas should not count its memory."""
    return importlib.import_module("pandas")
