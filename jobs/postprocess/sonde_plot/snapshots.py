"""A design from snapshots: its sensors, and how well they did on snapshots held out."""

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
    ("errors", "these sensors", BLUE, "-"),
    ("projection_errors", "n modes of the whole field", GREY, "--"),
]


def draw_errors(validation: h5py.Group, axes: Axes) -> None:
    for name, label, colour, line in CURVES:
        if name in validation:
            errors = numbers(validation[name])
            axes.plot(np.arange(1, len(errors) + 1), errors, color=colour, linestyle=line,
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
    validation = file.get("validation")
    if validation is not None:
        title += f": held-out error {validation.attrs['error']:.3g}"
    if validation is not None and prefix + "truth" in validation:
        truth, fitted = (places.read(validation[prefix + n]) for n in ("truth", "reconstruction"))
        panels += comparison_panels(places, truth, fitted, "A held-out snapshot", unit)
    if validation is not None:
        panels.append(Panel("errors", partial(draw_errors, validation)))
    return places.page(title, panels)
