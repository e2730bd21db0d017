"""A design: its points on their domain, and what they certify."""

from functools import partial

import h5py
import numpy as np
from matplotlib.axes import Axes

from .page import BLUE, COLOURS, GREY, RED, Page, Panel, chart, log_y
from .paint import marker_area, shade_domain
from .places import NO_DATA, Frame, varying_axes
from .results import Array, Choices, bound, numbers, plain, read_design, texts


def point_groups(file: h5py.File) -> list[str]:
    """What the colours tell apart: kinds of sensor if there are several, or else campaigns."""
    kinds = texts(file["design/kind"]) if "design/kind" in file else []
    if len(set(kinds)) > 1:
        return [plain(kind) for kind in kinds]
    return [f"campaign {number}" if number else "given" for number in file["design/campaign"]]


def draw_points(file: h5py.File, heights: Array, height_label: str, axes: Axes) -> None:
    """On one axis, each point stands as high as its entry of `heights`."""
    design = read_design(file)
    sample = numbers(file.get("dictionary/points", design.points))
    varying = varying_axes(list(np.vstack([sample, design.points]).T))
    west = min(sample[:, 0].min(), design.points[:, 0].min()) if design.geographic else None
    frame = Frame(design, varying[:2], west)
    columns = frame.coordinates()
    if len(columns) == 1:
        columns.append(np.where(np.isfinite(heights), heights, 0))
        if np.isfinite(heights).any():
            axes.vlines(columns[0], 0, columns[1], color=NO_DATA, linewidth=1)
        chart(axes, "", "", "", counts=False)
    elif "dictionary/points" in file:
        shade_domain(axes, *(sample[:, axis] for axis in frame.shown))
    groups = point_groups(file)
    names = list(dict.fromkeys(groups))
    for position, name in enumerate(names):
        axes.scatter(
            *(x[np.array(groups) == name] for x in columns), s=marker_area(len(groups)),
            color=COLOURS[(position + 1) % len(COLOURS)], edgecolor="white", linewidth=0.4,
            zorder=3, label=name,
        )
    if len(names) > 1:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0,
                    handletextpad=0, columnspacing=0.5)
    frame.label(axes, "Points" + (f", along 2 of {len(varying)} axes" if len(varying) > 2 else ""))
    if len(frame.shown) == 1 and np.isfinite(heights).any():
        axes.set_ylabel(height_label)
    elif len(frame.shown) == 1:
        axes.set_yticks([])


def draw_history(file: h5py.File, axes: Axes) -> None:
    mu = numbers(file["design/mu"])
    counts = np.arange(1, len(mu) + 1)
    dimension = int(file["certificate"].attrs["dimension"])
    axes.axvline(dimension, color=GREY, linestyle=":", label=f"n = d = {dimension}")
    axes.plot(counts, np.where(np.isfinite(mu), mu, np.nan), color=BLUE,
              marker="o" if len(mu) <= 120 else "", markersize=3.5, label="μ")
    # No design has less than this: the least eigenvalue is at most the mean one.
    eta = numbers(file["design/eta"])
    axes.plot(counts[eta > 0], np.sqrt(dimension / eta[eta > 0]), color=RED, linewidth=1,
              label="√(d/η), a lower bound")
    chart(axes, "μ of the first n points", "points n", "μ")
    axes.set_ylim(bottom=1)
    log_y(axes)
    axes.legend()


def draw_weights(weights: Array, axes: Axes) -> None:
    axes.plot(np.arange(1, len(weights) + 1), np.sort(weights)[::-1], color=BLUE)
    chart(axes, "Weights", "points, by falling weight", "weight")
    axes.set_ylim(bottom=0)


def design_page(file: h5py.File, _: Choices) -> Page:
    certificate = file["certificate"].attrs
    size = f"{len(file['design/points'])} points for {certificate['dimension']} dimensions"
    if "design/mu" in file:
        without = numbers(file.get("design/mu_without", np.inf * file["design/mu"][()]))
        points = partial(draw_points, file, without, "μ if the point fails")
        other = Panel("mu", partial(draw_history, file))
        title = f"{size}: μ = {bound(certificate['mu'])}"
    else:
        weights = numbers(file["design/weight"])
        points = partial(draw_points, file, weights, "weight")
        other = Panel("weights", partial(draw_weights, weights))
        title = f"{size}: condition number {bound(certificate['condition'])}"
    width = 1.6 if read_design(file).geographic else 1
    return Page(title, [Panel("points", points, width), other], height=4.1)
