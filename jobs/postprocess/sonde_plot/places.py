"""Fields and points on a line, a grid or a cloud of places."""

import re
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .page import BLUE, PANEL_WIDTH, RED, Page, Panel
from .paint import Surface, marker_area, paint
from .results import Array, Design, InputError, numbers, plain, text_attribute

# More than these would not show in a picture.
MOST_ALONG_GRID = 1000
MOST_IN_CLOUD = 40_000
NO_DATA = "#d9dce1"


@dataclass
class Frame:
    """The one or two axes of a design that a picture shows."""

    design: Design
    shown: list[int]
    west: float | None = None  # where the longitudes start

    def coordinates(self) -> list[Array]:
        columns = [self.design.points[:, axis] for axis in self.shown]
        if self.west is not None:
            columns[0] = (columns[0] - self.west + 1e-6) % 360 + self.west - 1e-6
        return columns

    def label(self, axes: Axes, title: str) -> None:
        axes.set_title(title)
        names = [plain(self.design.axis_names[axis]) for axis in self.shown]
        if self.design.geographic and len(names) == 2:
            axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 1.5, 3, 6, 9, 10]))
            axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 1.5, 3, 6, 9, 10]))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: degrees(x, "W", "E")))
            axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: degrees(y, "S", "N")))
        else:
            axes.set(xlabel=names[0], ylabel=names[1] if len(names) > 1 else "")
        if len(names) == 2:
            axes.set_box_aspect(box_aspect(np.ptp(axes.get_xlim()), np.ptp(axes.get_ylim())))

    def mark(self, axes: Axes) -> None:
        style = dict(color="white", edgecolor="black", linewidth=0.9, zorder=3, clip_on=False)
        points = np.array(self.coordinates())
        # Only those in view: a point far off the places would squeeze the panel to make room.
        low, high = np.sort([axes.get_xlim(), axes.get_ylim()]).T[:, :, None]
        seen = (np.abs(points - (low + high) / 2) <= 0.52 * (high - low)).all(axis=0)
        failed = np.isin(np.arange(len(seen)), self.design.failed)
        axes.scatter(*points[:, seen & ~failed], s=marker_area(len(seen)), **style)
        axes.scatter(*points[:, seen & failed], s=70, marker="X", **style)


def degrees(angle: float, negative: str, positive: str) -> str:
    angle = (angle + 180) % 360 - 180
    side = "" if angle in (0, -180) else negative if angle < 0 else positive
    return f"{abs(angle):g}°{side}"


def box_aspect(width: float, height: float) -> float:
    """True to scale, unless the axes differ so much that their units must differ."""
    ratio = height / width if width > 0 else 1.0
    return float(np.clip(ratio, 0.25, 1.3)) if 0.02 < ratio < 5 else 0.8


def varying_axes(columns: list[Array]) -> list[int]:
    spread = [axis for axis, x in enumerate(columns) if np.nanmax(x) > np.nanmin(x)]
    return spread or [0]


def thinning(shape: tuple[int, ...]) -> tuple[Any, ...]:
    """Picks what is drawn of an array: the middle slice of a volume, and not every cell."""
    long_axes = [axis for axis, length in enumerate(shape) if length > 1][-2:] or [len(shape) - 1]
    most = MOST_ALONG_GRID if len(long_axes) == 2 else MOST_IN_CLOUD
    return tuple(
        slice(None, None, -(-length // most)) if axis in long_axes else length // 2
        for axis, length in enumerate(shape)
    )


def axis_of(scale: h5py.Dataset, design: Design) -> str:
    """The design's name for the axis that a dimension scale labels."""
    name: str = scale.name.rsplit("/", 1)[-1]
    if not design.geographic:
        return name
    words = " ".join([name, *(text_attribute(scale, key) for key in ("units", "standard_name"))])
    return design.axis_names[1 if re.search(r"lat|degrees?_n", words, re.IGNORECASE) else 0]


def grid_coordinates(dataset: h5py.Dataset, rank: int, design: Design) -> list[Array]:
    """From the dimension scales, in the order of the design's axes."""
    scales = [dimension[0] for dimension in list(dataset.dims)[-rank:]]
    picks = thinning(dataset.shape[-rank:])
    lines = [np.atleast_1d(numbers(scale[pick])) for scale, pick in zip(scales, picks)]
    grids = [np.squeeze(grid) for grid in np.meshgrid(*lines, indexing="ij")]
    names = [axis_of(scale, design) for scale in scales]
    if set(design.axis_names) <= set(names):
        return [grids[names.index(name)] for name in design.axis_names]
    raise InputError(f"{dataset.name} has no coordinates")


class Places:
    """Where the fields of one group stand."""

    def __init__(self, like: h5py.Dataset, rank: int, design: Design, points: h5py.Dataset | None):
        self.shape: tuple[int, ...] = like.shape[-rank:]
        self.picks = thinning(self.shape)
        if points is None:
            columns = grid_coordinates(like, rank, design)
        else:
            columns = [numbers(points[(axis, *self.picks)]) for axis in range(len(points))]
        varying = varying_axes(columns)
        self.flat = len(varying) <= 2 or columns[0].ndim == 2
        self.columns = [columns[axis] for axis in varying[:2]]
        west = float(np.nanmin(columns[0])) if design.geographic and varying[0] == 0 else None
        self.frame = Frame(design, varying[:2], west)

    @property
    def is_line(self) -> bool:
        return len(self.columns) == 1

    def page(self, title: str, panels: list[Panel]) -> Page:
        """Wide maps get wide panels, two to a row."""
        if self.is_line:
            return Page(title, panels, columns=2 if len(panels) == 4 else 3, height=3.4)
        aspect = box_aspect(*(float(np.nanmax(x) - np.nanmin(x)) for x in self.columns))
        width = 1.45 if aspect < 0.6 else 1
        for panel in panels:
            panel.width = width
        return Page(title, panels, columns=2 if width > 1 or len(panels) == 4 else 3,
                    height=max(0.78 * width * PANEL_WIDTH * aspect + 0.7, 2.4))

    def read(self, dataset: Any, field: int = 0) -> Array:
        leading = (field,) if dataset.ndim > len(self.shape) else ()
        return numbers(dataset[(*leading, *self.picks)])

    def curve(self, axes: Axes, values: Array, **style: Any) -> None:
        order = np.argsort(self.columns[0].ravel())
        axes.plot(self.columns[0].ravel()[order], values.ravel()[order], **style)

    def draw(
        self, axes: Axes, values: Array, title: str, colours: dict[str, Any], unit: str = ""
    ) -> None:
        """Draws a field with the design's points on it."""
        if self.is_line:
            self.curve(axes, values, color=BLUE)
            axes.plot(*self.frame.coordinates(), np.zeros(len(self.frame.design.points)), "|",
                      color=RED, markersize=12, transform=axes.get_xaxis_transform())
            self.frame.label(axes, title)
            axes.set_ylabel(unit)
            return
        axes.set_facecolor(NO_DATA)
        surface = Surface(self.columns, self.flat, self.frame.design.geographic)
        painted = paint(axes, surface, values, colours)
        axes.autoscale_view()
        axes.autoscale(False)
        self.frame.mark(axes)
        self.frame.label(axes, title)
        axes.figure.colorbar(painted, cax=axes.inset_axes([1.025, 0, 0.03, 1]), label=unit)


def finite_range(*fields: Array) -> tuple[float, float]:
    values = np.concatenate([field[np.isfinite(field)] for field in fields])
    return (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)


def signed_colours(*fields: Array) -> dict[str, Any]:
    low, high = finite_range(*fields)
    reach = max(-low, high) or 1.0
    return {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}


def field_colours(*fields: Array) -> dict[str, Any]:
    """One scale for all the fields, centred on zero if they lie well to both sides of it."""
    low, high = finite_range(*fields)
    if min(-low, high) > 0.15 * (high - low):
        return signed_colours(*fields)
    return {"cmap": "viridis", "vmin": low, "vmax": high}


def error_colours(field: Array) -> dict[str, Any]:
    return {"cmap": "magma_r", "vmin": 0, "vmax": finite_range(field)[1] or 1.0}


def unit_of(dataset: h5py.Dataset) -> str:
    return plain(text_attribute(dataset, "units"))
