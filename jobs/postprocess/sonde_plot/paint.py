"""Colours a plane from values at the nodes of a grid, a lattice with gaps, or a cloud."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.tri import Triangulation
from numpy.typing import NDArray

from .results import Array

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

DOMAIN_COLOUR = "#cfe3f2"
DOMAIN_PIXELS = 500


@dataclass
class Surface:
    columns: list[Array]  # x and y, as lists or on a grid; NaN where there is no place
    flat: bool  # False if the places vary along further axes
    geographic: bool


def marker_area(count: int) -> float:
    return float(np.clip(2500 / max(count, 1), 3, 30))


def lattice_lines(x: Array) -> tuple[Array, Indices]:
    """The values that differ by more than rounding, and the position of each x among them."""
    ordered = np.sort(x)
    lines = ordered[np.diff(ordered, prepend=-np.inf) > 1e-6 * np.ptp(x)]
    # Empty lines keep the cells on either side of a continent from stretching across it.
    steps = np.diff(lines)
    usual = np.median(steps) if len(steps) else 0
    wide = steps > 1.9 * np.maximum(np.minimum(np.roll(steps, 1), np.roll(steps, -1)), usual)
    lines = np.union1d(lines, np.concatenate([lines[:-1][wide] + usual, lines[1:][wide] - usual]))
    return lines, np.searchsorted(lines, x, side="right") - 1


def grid_triangles(known: Flags) -> Indices:
    """Two for each quadrilateral of a grid, as far as their corners are known; counts those."""
    nodes = np.where(known, np.cumsum(known).reshape(known.shape) - 1, -1)
    a, b, c, d = nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return np.asarray(triangles[(triangles >= 0).all(axis=1)])


def cloud_triangles(x: Array, y: Array) -> Indices:
    """Leaves out the triangles that bridge a bay or a hole, which are long beside their like."""
    triangles = Triangulation(x, y).triangles
    corners = np.column_stack([x, y])[triangles]
    sides = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)
    nearby = np.zeros(len(x))
    np.add.at(nearby, triangles, np.median(sides, axis=1, keepdims=True))
    nearby /= np.maximum(np.bincount(triangles.ravel(), minlength=len(x)), 1)
    return np.asarray(triangles[sides.max(axis=1) <= 3 * nearby[triangles].min(axis=1)])


def paint(axes: Axes, surface: Surface, values: Array, colours: dict[str, Any]) -> Any:
    style = {**colours, "rasterized": True}
    known = np.isfinite(surface.columns[0] + surface.columns[1])
    x, y, values = (array[known] for array in (*surface.columns, values))
    (xs, across), (ys, up) = lattice_lines(x), lattice_lines(y)
    if surface.flat and len(xs) * len(ys) <= (2 if known.ndim == 2 else 8) * known.size:
        lattice = np.full((len(ys), len(xs)), np.nan)
        lattice[up, across] = values
        return axes.pcolormesh(xs, ys, lattice, shading="nearest", **style)
    triangles = np.empty((0, 3), dtype=np.intp)
    if known.ndim == 2:
        triangles = grid_triangles(known)
    elif surface.flat and len(x) >= 300 and abs(np.corrcoef(x, y)[0, 1]) < 0.9999:
        triangles = cloud_triangles(x, y)
    across_seam = surface.geographic & (np.ptp(x[triangles], axis=1) > 180)
    triangles = triangles[np.isfinite(values[triangles]).all(axis=1) & ~across_seam]
    if len(triangles) == 0:
        return axes.scatter(x, y, c=values, s=marker_area(len(x) // 12), linewidth=0, **style)
    axes.margins(0)
    return axes.tripcolor(Triangulation(x, y, triangles), values, shading="gouraud", **style)


def dilated(pixels: Flags, radius: float) -> Flags:
    """Wraps around, so the picture needs a margin."""
    grown = pixels.copy()
    steps = range(-int(radius), int(radius) + 1)
    for shift in ((i, j) for i in steps for j in steps if np.hypot(i, j) <= radius):
        grown |= np.roll(pixels, shift, axis=(0, 1))
    return grown


def shade_domain(axes: Axes, x: Array, y: Array) -> None:
    """From a sample of the candidates, whose gaps are closed up to a few times its spacing."""
    if len(x) < 1000 or min(np.ptp(x), np.ptp(y)) == 0:
        axes.scatter(x, y, s=30, color=DOMAIN_COLOUR, linewidth=0)
        return
    ratio = np.ptp(y) / np.ptp(x)
    stretch = np.sqrt(ratio) if 0.2 < ratio < 5 else 1
    bins = (round(DOMAIN_PIXELS / stretch), round(DOMAIN_PIXELS * stretch))
    counts, xs, ys = np.histogram2d(x, y, bins)
    radius = 1.5 * DOMAIN_PIXELS / np.sqrt(len(x))
    margin = int(radius) + 2
    pixels = ~dilated(~dilated(np.pad(counts.T > 0, margin), radius), 0.8 * radius)
    dx, dy = margin * (xs[1] - xs[0]), margin * (ys[1] - ys[0])
    axes.contourf(pixels, [0.5, 1.5], colors=DOMAIN_COLOUR, origin="lower",
                  extent=(xs[0] - dx, xs[-1] + dx, ys[0] - dy, ys[-1] + dy))
