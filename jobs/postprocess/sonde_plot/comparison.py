"""Panels of fields."""

from typing import Any

from .page import Panel
from .places import Places, field_colours, signed_colours
from .results import Array


def field_panel(
    name: str, title: str, places: Places, values: Array, colours: dict[str, Any], unit: str
) -> Panel:
    return Panel(name, lambda axes: places.draw(axes, values, title, colours, unit))


def comparison_panels(
    places: Places, truth: Array, fitted: Array, truth_title: str, unit: str
) -> list[Panel]:
    """The truth and its reconstruction on one scale, and their difference."""
    colours = field_colours(truth, fitted)
    error = fitted - truth
    return [
        field_panel("truth", truth_title, places, truth, colours, unit),
        field_panel("field", "Reconstruction", places, fitted, colours, unit),
        field_panel("difference", "Reconstruction − truth", places, error, signed_colours(error),
                    unit),
    ]
