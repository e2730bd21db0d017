"""Repeated trials: phase diagrams, violins and convergence."""

from collections.abc import Iterator
from functools import partial

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .page import COLOURS, Page, Panel, chart, level, log_y
from .results import Array, Choices, InputError, numbers, plain, text_attribute, texts

SYMBOLS = {"mu": "μ", "eta": "η", "condition": "condition number", "normaliser": "normaliser Z"}
MOST_VIOLINS = 40


class Study:
    def __init__(self, group: h5py.Group):
        self.group = group
        self.methods = texts(group["method"])
        self.dimensions = numbers(group["dimension"])
        self.counts = numbers(group["n"])
        self.trials = len(group["trial"])
        self.measure = text_attribute(group, "measure")
        self.runs = f"{self.trials} trials in {plain(text_attribute(group, 'space'))}"
        self.target = float(group.attrs.get("target", np.nan))

    def values(self, name: str, method: int, dimension: int) -> Array:
        """trial x n"""
        return numbers(self.group[name][method, dimension])

    def cases(self) -> Iterator[tuple[int, int, str]]:
        for method, name in enumerate(self.methods):
            for dimension, size in enumerate(self.dimensions):
                yield method, dimension, f"{plain(name)}, d = {size:g}"


def success_rates(study: Study, method: int) -> Array:
    """dimension x n; NaN where nothing was run."""
    rates = np.full((len(study.dimensions), len(study.counts)), np.nan)
    for dimension, size in enumerate(study.dimensions):
        values = study.values(study.measure, method, dimension)
        run = (~np.isnan(values)).sum(axis=0)
        np.divide((values <= study.target).sum(axis=0), run, out=rates[dimension], where=run > 0)
        rates[dimension, (run == 0) & (study.counts < size)] = 0
    return rates


def median_counts(study: Study, rates: Array) -> Array:
    """For each dimension, the first n at which half of the trials succeed."""
    reached = rates >= 0.5
    return np.where(reached.any(axis=1), study.counts[reached.argmax(axis=1)], np.nan)


def cell_edges(centres: Array) -> Array:
    steps = np.diff(centres) if len(centres) > 1 else np.ones(1)
    inner = centres[:-1] + steps[:len(centres) - 1] / 2
    return np.concatenate([[centres[0] - steps[0] / 2], inner, [centres[-1] + steps[-1] / 2]])


def draw_phase(study: Study, method: int, axes: Axes) -> None:
    order = np.argsort(study.dimensions)
    sizes, rates = study.dimensions[order], success_rates(study, method)[order]
    mesh = axes.pcolormesh(cell_edges(sizes), cell_edges(study.counts), rates.T, vmin=0, vmax=1,
                           cmap="viridis", rasterized=True)
    medians = median_counts(study, rates)
    axes.plot(sizes, medians, "o-", color="white", markeredgecolor="black", markersize=4.5,
              markeredgewidth=0.7, linewidth=1.4)
    known = np.isfinite(medians)
    title = plain(study.methods[method])
    if known.any():
        size, median = sizes[known][-1], medians[known][-1]
        title += f": n = {median:g} at d = {size:g}"
    axes.set(title=title, xlabel="dimension d", ylabel="points n")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if len(sizes) <= 8:
        axes.set_xticks(sizes)
    if method == len(study.methods) - 1:
        axes.figure.colorbar(mesh, cax=axes.inset_axes([1.03, 0, 0.04, 1]), label="share of trials")


def phase_page(study: Study) -> Page:
    panels = [Panel(name, partial(draw_phase, study, i)) for i, name in enumerate(study.methods)]
    symbol = SYMBOLS.get(study.measure, study.measure)
    title = f"How often {symbol} ≤ {study.target:g}, of {study.runs}; the line marks half"
    return Page(title, panels, columns=2 if len(panels) == 4 else 3, height=4.2)


def draw_violins(axes: Axes, counts: Array, values: Array, colour: str) -> None:
    """One for each column of `values`, which may hold NaN, with its median."""
    filled = np.flatnonzero(np.isfinite(values).any(axis=0))
    step = max(-(-len(filled) // MOST_VIOLINS), 1)
    columns = [column[np.isfinite(column)] for column in values.T[filled[::step]]]
    positions = counts[filled[::step]]
    spread = [i for i, column in enumerate(columns) if np.ptp(column) > 1e-9]
    if spread:
        parts = axes.violinplot([columns[i] for i in spread], positions[spread], widths=0.85 * step,
                                showextrema=False)
        for body in parts["bodies"]:
            body.set(facecolor=colour, edgecolor=colour, alpha=0.45, linewidth=0.6)
    axes.plot(positions, [np.median(column) for column in columns], "o-", color=colour,
              markersize=3.2, linewidth=0.9, label="median")


def draw_distribution(study: Study, name: str, case: tuple[int, int, str], axes: Axes) -> None:
    method, dimension, label = case
    values = study.values(name, method, dimension)
    logarithmic = name != "eta"
    if logarithmic:  # The violins' densities must be those of the logarithm.
        values = np.log10(np.where(values > 0, values, np.nan))
    draw_violins(axes, study.counts, values, COLOURS[0 if logarithmic else 2])
    symbol = SYMBOLS[name]
    chart(axes, label, "step n" if name == "normaliser" else "points n", symbol)
    if name == "eta":
        level(axes, study.dimensions[dimension], "d")
    elif name == "mu":
        axes.set_ylim(bottom=0)
        if study.target > 0:
            level(axes, np.log10(study.target), f"μ = {study.target:g}")
    if logarithmic:
        label_logarithms(axes)
    axes.legend()


def label_logarithms(axes: Axes) -> None:
    low, high = axes.get_ylim()
    if high - low > 2.5:
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        within = (1, 2, 5) if high - low > 1 else (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8)
        ticks = np.add.outer(np.arange(np.floor(low), high + 1), np.log10(within)).ravel()
        axes.set_yticks(ticks[(low <= ticks) & (ticks <= high)])
    axes.yaxis.set_major_formatter(FuncFormatter(lambda power, _: f"{10**power:.3g}"))


def violin_page(study: Study, names: list[str], title: str) -> Page:
    panels = [
        Panel(name, partial(draw_distribution, study, name, case))
        for case in study.cases()
        for name in names
    ]
    return Page(f"{title}: {study.runs}", panels, columns=2)


def draw_convergence(study: Study, name: str, axes: Axes) -> None:
    for method, dimension, label in study.cases():
        values = study.values(name, method, dimension)
        run = ~np.isnan(values).all(axis=0)
        if not run.any():
            continue
        quantiles = np.nanquantile(values[:, run], [0.1, 0.5, 0.9], axis=0, method="nearest")
        low, median, high = np.where(np.isfinite(quantiles), quantiles, np.nan)
        colour = COLOURS[method % len(COLOURS)]
        line = ["-", "--", ":", "-."][dimension % 4]
        axes.fill_between(study.counts[run], low, high, color=colour, alpha=0.15, linewidth=0)
        axes.plot(study.counts[run], median, color=colour, linestyle=line, label=label)
    symbol = SYMBOLS.get(name, name)
    chart(axes, symbol.capitalize() if len(symbol) > 1 else symbol, "points n", "")
    log_y(axes)
    axes.legend()


def convergence_page(study: Study) -> Page:
    names = [name for name in ("condition", "error", "mu") if name in study.group]
    panels = [Panel(name, partial(draw_convergence, study, name)) for name in names]
    return Page(f"Median of {study.runs}, and the middle 80%", panels, height=4.0)


def study_page(file: h5py.File, _: Choices) -> Page:
    study = Study(file["study"])
    kind = text_attribute(study.group, "kind")
    if study.trials == 0:
        raise InputError("this part of a study holds no trials")
    if kind == "phase":
        return phase_page(study)
    if kind == "subsampling":
        pool = study.group.attrs["pool"]
        return violin_page(study, ["eta", "mu"], f"Greedy picks from {pool} draws")
    if kind == "normalisers":
        return violin_page(study, ["normaliser"], "The sampler's normalising constants")
    return convergence_page(study)
