"""A fit: one field with its error map, or the coefficients and Sobol indices of a surrogate."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np
from matplotlib.axes import Axes

from .comparison import comparison_panels, field_panel
from .page import BLUE, GREY, RED, Page, Panel, chart, log_y
from .places import Places, error_colours, field_colours, unit_of
from .results import Array, Choices, InputError, bound, choose, numbers, plain, read_design, texts

MOST_SOBOL_BARS = 20
# The first of these that a fit has is drawn.
ERROR_TITLES = {"std": "Expected error", "error_map": "Error map"}


def read_truth(source: str, places: Places, field: int, fields: int) -> Array:
    """From FILE.npy or FILE:DATASET, which holds one field or as many as the fit."""
    path, _, name = (source, "", "") if Path(source).exists() else source.rpartition(":")
    try:
        stored = h5py.File(path, "r")[name] if name and path else np.load(source, mmap_mode="r")
        shape = stored.shape
    except (OSError, KeyError, ValueError, AttributeError) as error:
        raise InputError(f"--truth {source}: expected FILE.npy or FILE.h5:DATASET") from error
    if shape not in (places.shape, (fields, *places.shape)):
        raise InputError(f"--truth {source}: expected shape {(fields, *places.shape)} or "
                         f"{places.shape}, found {shape}")
    return places.read(stored, field)


def draw_line(file: h5py.File, places: Places, values: Array, field: int, axes: Axes) -> None:
    places.curve(axes, values, color=BLUE, label="reconstruction")
    readings = file.get("readings/values")
    if readings is not None and readings.ndim == 2:
        axes.plot(*places.frame.coordinates(), readings[field], "o", color=RED, markersize=4,
                  label="readings")
    chart(axes, "", "", "", counts=False)
    places.frame.label(axes, "Reconstruction")
    axes.legend()


def field_panels(file: h5py.File, choices: Choices, field: int) -> tuple[list[Panel], Places]:
    group = file["fit"]
    suffix = "_std"
    variables = [name.removesuffix(suffix) for name in group if name.endswith(suffix)] or ["field"]
    variable = variables[choose(choices.variable, variables, "--variable")]
    prefix = "" if variable == "field" else f"{variable}_"
    stored = group[variable]
    design = read_design(file)
    readings = numbers(file["readings/values"][field]).reshape(len(design.points), -1)
    design.failed = tuple(np.flatnonzero(np.isnan(readings).all(axis=1)))
    places = Places(stored, stored.ndim - 1, design, group.get("points"))
    values, unit = places.read(stored, field), unit_of(stored)
    if choices.truth is not None:
        truth = read_truth(choices.truth, places, field, len(stored))
        panels = comparison_panels(places, truth, values, "Truth", unit)
    elif places.is_line:
        panels = [Panel("field", partial(draw_line, file, places, values, field))]
    else:
        colours = field_colours(values)
        panels = [field_panel("field", "Reconstruction", places, values, colours, unit)]
    for name, title in ERROR_TITLES.items():
        if prefix + name in group:
            errors = places.read(group[prefix + name], field)
            panels.append(field_panel("error-map", title, places, errors, error_colours(errors),
                                      unit if name == "std" else ""))
            break
    return panels, places


def draw_coefficients(group: h5py.Group, field: int, axes: Axes) -> None:
    sizes = np.abs(numbers(group["coefficients"][field]))
    axes.plot(np.arange(len(sizes)), sizes, "o", color=BLUE, markersize=3)
    chart(axes, "Coefficients", "basis function", "absolute value")
    if (sizes > 0).any():
        log_y(axes)


def draw_sobol(group: h5py.Group, field: int, axes: Axes) -> None:
    first, total = (numbers(group[name][field]) for name in ("sobol_first", "sobol_total"))
    shown = np.sort(np.argsort(-total)[:MOST_SOBOL_BARS])
    names = texts(group["axis"])
    positions = np.arange(len(shown))
    axes.bar(positions - 0.2, first[shown], 0.4, color=BLUE, label="alone")
    axes.bar(positions + 0.2, total[shown], 0.4, color=GREY, label="with its interactions")
    axes.set_xticks(positions, [plain(names[axis]) for axis in shown],
                    rotation=90 if len(shown) > 8 else 0)
    chart(axes, "Sobol indices", "", "share of the variance", counts=False)
    axes.margins(y=0.25)
    axes.legend(ncols=2, loc="upper right")


def fit_page(file: h5py.File, choices: Choices) -> Page:
    group = file["fit"]
    labels = texts(group["label"])
    field = choose(choices.field, labels, "--field")
    title = f"Field {plain(labels[field])}, from {len(file['design/points'])} points"
    if "mu" in group:
        title += f": μ = {bound(group['mu'][field])}"
    panels: list[Panel] = []
    places = None
    if "field" in group and group["field"].ndim > 1 or any(n.endswith("_std") for n in group):
        panels, places = field_panels(file, choices, field)
    if "multi_index" in group or not panels:
        panels.append(Panel("coefficients", partial(draw_coefficients, group, field)))
    if "sobol_first" in group:
        panels.append(Panel("sobol", partial(draw_sobol, group, field)))
    return places.page(title, panels) if places else Page(title, panels)
