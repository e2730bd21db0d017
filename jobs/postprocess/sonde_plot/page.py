"""The look that all figures share, and the arrangement of their panels."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from .results import InputError

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
BLUE, RED = COLOURS[:2]
GREY = "#6b7280"
PANEL_WIDTH = 4.8

STYLE = {
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.7,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.axisbelow": True,
    "figure.titlesize": 12.5,
    "figure.titleweight": "bold",
    "font.size": 9.5,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "savefig.dpi": 130,
    "xtick.color": "#374151",
    "ytick.color": "#374151",
}


@dataclass
class Panel:
    name: str
    draw: Callable[[Axes], None]
    width: float = 1  # relative to the others


@dataclass
class Page:
    title: str
    panels: list[Panel]
    columns: int = 3
    height: float = 3.7  # of a row, in inches

    def keep(self, names: list[str]) -> None:
        known = [panel.name for panel in self.panels]
        for name in names:
            if name not in known:
                raise InputError(f"--panels: there is no '{name}'; choose from {', '.join(known)}")
        self.panels = [self.panels[known.index(name)] for name in names]
        self.columns = 2 if len(names) == 4 else 3

    def draw(self) -> Figure:
        columns = min(self.columns, len(self.panels))
        rows = math.ceil(len(self.panels) / columns)
        ratios = [panel.width for panel in self.panels[:columns]]
        width = PANEL_WIDTH * max(sum(ratios), 1.5)
        figure = Figure(figsize=(width, rows * self.height + 0.4), layout="constrained")
        figure.suptitle(self.title, wrap=True)
        grid = figure.add_gridspec(rows, columns, width_ratios=ratios)
        for position, panel in enumerate(self.panels):
            panel.draw(figure.add_subplot(grid[position]))
        return figure


def chart(axes: Axes, title: str, x_label: str, y_label: str, counts: bool = True) -> None:
    """Dresses a panel that is not a map. `counts` says that x is a whole number."""
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y")
    if counts:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))


def log_y(axes: Axes) -> None:
    """Call it after plotting: a range of few decades gets plain numbers."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if high / low > 300:
        return
    within_decade = high / low < 5
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]) if within_decade else LogLocator(subs=(1, 2, 5))
    axes.yaxis.set_major_locator(ticks)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def level(axes: Axes, value: float, label: str) -> None:
    axes.axhline(value, color=GREY, linestyle="--", linewidth=0.9, label=label)
