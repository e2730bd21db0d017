"""A design from snapshots: its sensors, and how well they did on snapshots held out."""

from dataclasses import replace
from functools import partial

import h5py
import numpy as np
from matplotlib.axes import Axes

from .comparison import comparison_panels, field_panel
from .page import BLUE, GREY, RED, Page, Panel, chart, log_y
from .places import Places, error_colours, field_colours, unit_of
from .results import Choices, choose, numbers, plain, read_design, text_attribute

CURVES = [
    ("random_errors", "random sensors", RED, "-"),
    ("errors", "chosen sensors", BLUE, "-"),
    ("projection_errors", "n modes of the whole field", GREY, "--"),
]


def draw_errors(validation: h5py.Group, axes: Axes) -> None:
    for name, label, colour, line in CURVES:
        errors = numbers(validation[name])
        known = np.flatnonzero(np.isfinite(errors))
        axes.plot(known + 1, errors[known], color=colour, linestyle=line,
                  label=label, linewidth=2 if name == "errors" else 1.2)
    chart(axes, "Error on held-out snapshots", "sensors n", "relative error")
    if axes.dataLim.ymax > 10 * axes.dataLim.ymin > 0:
        log_y(axes)
    axes.legend(fontsize=8.5)


def snapshots_page(file: h5py.File, choices: Choices) -> Page:
    group = file["snapshots"]
    variables = text_attribute(group, "variables").split(",")
    variable = variables[choose(choices.variable, variables, "--variable")]
    prefix = f"{variable}_" if len(variables) > 1 else ""
    design = read_design(file)
    stored = group[prefix + "mean"]
    places = Places(stored, stored.ndim, design, group["points"])
    unit = unit_of(stored)
    mean, std = places.read(stored), places.read(group[prefix + "std"])
    panels = [
        field_panel("sensors", "Sensors on the mean", places, mean, field_colours(mean), unit),
        field_panel("error-map", "Expected error", places, std, error_colours(std), unit),
    ]
    title = f"{len(design.points)} sensors"
    if variable != "field":
        title += f" for {plain(variable)}"
    validation = file["validation"]
    error = "estimated error" if validation.attrs["estimate"] else "held-out error"
    title += f": {error} {validation.attrs['error']:.3g}"
    # An estimate comes from other sensors, which were chosen without the held-out snapshots.
    tested = replace(design, points=numbers(validation["points"]))
    trial = Places(stored, stored.ndim, tested, group["points"])
    truth, fitted = (trial.read(validation[prefix + n]) for n in ("truth", "reconstruction"))
    panels += comparison_panels(trial, truth, fitted, "A held-out snapshot", unit)
    panels.append(Panel("errors", partial(draw_errors, validation)))
    return places.page(title, panels)
