"""What the figures read from a results file."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

FORMAT_VERSION = 1


class InputError(Exception):
    """The user can mend this."""


@dataclass
class Choices:
    """What the command line says to draw."""

    field: str | None = None
    variable: str | None = None
    truth: str | None = None


def open_results(path: Path) -> h5py.File:
    if not path.is_file():
        raise InputError("no such file")
    if not h5py.is_hdf5(path):
        raise InputError("not a results file of sonde")
    file = h5py.File(path, "r")
    version = file.attrs.get("format_version")
    if version != FORMAT_VERSION:
        file.close()
        if version is None:
            raise InputError("not a results file of sonde")
        raise InputError(f"has format version {version}; this release reads {FORMAT_VERSION}")
    return file


def numbers(dataset: Any) -> Array:
    return np.asarray(dataset, dtype=np.float64)


def texts(dataset: h5py.Dataset) -> list[str]:
    return list(dataset.asstr(errors="replace")[()])


def text_attribute(item: h5py.HLObject, name: str) -> str:
    return str(item.attrs.get(name, ""))


def plain(text: str) -> str:
    """A user's text, kept from matplotlib's formulas."""
    return text.replace("$", r"\$")


def bound(mu: float) -> str:
    """Rounded up, so that the printed bound holds too."""
    if not math.isfinite(mu):
        return "∞"
    unit = 10 ** (math.floor(math.log10(mu)) - 3)
    return f"{math.ceil(mu / unit) * unit:.4g}"


def choose(wanted: str | None, names: list[str], option: str) -> int:
    """The position of `wanted`, which is a name or a position; by default the first."""
    if wanted is None:
        return 0
    if wanted in names:
        return names.index(wanted)
    if wanted.isdecimal() and int(wanted) < len(names):
        return int(wanted)
    listed = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
    raise InputError(f"{option}: there is no '{wanted}'; choose from {listed}")


@dataclass
class Design:
    points: Array  # n x D
    axis_names: list[str]
    failed: tuple[int, ...] = ()  # the points that gave no reading

    @property
    def geographic(self) -> bool:
        return [name.lower() for name in self.axis_names] == ["lon", "lat"]


def read_design(file: h5py.File) -> Design:
    return Design(numbers(file["design/points"]), texts(file["design/axis"]))
