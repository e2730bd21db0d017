"""sonde-plot, on real outputs of sonde. It runs in this process, since matplotlib loads slowly."""

import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT

sys.path.insert(0, str(ROOT / "jobs" / "postprocess"))
from sonde_plot import cli  # noqa: E402
from sonde_plot.results import Choices  # noqa: E402

DATA = Path("/usr/share/ferret-vis/data")
BOX = """
dictionary = {{generate = "{kind}", size = 900, axes = {axes}}}
space = {{kind = "h1"}}
subspace = {{kind = "polynomial", degree = 2}}
design = {{method = "eta", points = 12}}
"""


def made(sonde, command, job):
    Path("job.toml").write_text(job)
    sonde(command, "job.toml", "-o", "out.h5")


def panels(path, **choices):
    """The drawn axes, by the names of their panels."""
    with h5py.File(path) as file:
        page = cli.make_page(file, Choices(**choices))
        return dict(zip([panel.name for panel in page.panels], page.draw().axes))


def stored(path, name):
    with h5py.File(path) as file:
        return file[name][()]


@pytest.mark.parametrize("kind", ["grid", "uniform"])
def test_a_design_and_its_fit_are_drawn_where_they_lie(sonde, kind):
    made(sonde, "design", BOX.format(kind=kind, axes=2))
    points = stored("out.h5", "design/points")
    drawn = panels("out.h5")
    assert (drawn["points"].collections[-1].get_offsets() == points).all()
    assert drawn["mu"].lines[1].get_ydata()[-1] == stored("out.h5", "design/mu")[-1]

    np.save("values.npy", points.T)
    sonde("fit", "out.h5", "--values", "values.npy", "-o", "fit.h5")
    axes = panels("fit.h5", field="1")["field"]
    np.testing.assert_allclose([axes.get_xlim(), axes.get_ylim()], [[-1, 1]] * 2, atol=0.05)
    field = axes.collections[0]
    if kind == "grid":
        corners = field.get_coordinates()[..., 1]
        heights = (corners[1:, 1:] + corners[:-1, :-1]).ravel() / 2
    else:
        heights = stored("fit.h5", "fit/points")[1]
    np.testing.assert_allclose(field.get_array().ravel(), heights, atol=1e-9)


def test_a_line_shows_its_readings_and_the_truth(sonde):
    made(sonde, "design", BOX.format(kind="grid", axes=1))
    x = stored("out.h5", "design/points")[:, 0]
    np.save("values.npy", x**2)
    np.save("truth.npy", np.linspace(-1, 1, 900) ** 2 - 1)
    sonde("fit", "out.h5", "--values", "values.npy", "-o", "fit.h5")
    curve, readings = panels("fit.h5")["field"].lines
    np.testing.assert_allclose(curve.get_ydata(), curve.get_xdata() ** 2, atol=1e-9)
    assert (readings.get_xydata() == np.c_[x, x**2]).all()
    difference = panels("fit.h5", truth="truth.npy")["difference"].lines[0]
    np.testing.assert_allclose(difference.get_ydata(), 1, atol=1e-9)


def test_a_phase_diagram_shows_the_share_of_successes(sonde):
    made(sonde, "study", 'space = {kind = "h1"}\nsubspace = {kind = "polynomial"}\n[study]\n'
         'kind = "phase"\nmethods = ["sivs"]\ndimensions = [2, 4]\nmax_points = 9\ntrials = 20')
    shares = (stored("out.h5", "study/mu")[0] <= 2).mean(axis=1)
    assert (panels("out.h5")["sivs"].collections[0].get_array().ravel() == shares.T.ravel()).all()


def test_sensors_stand_on_the_map_of_their_snapshots(sonde):
    sonde("design", "--snapshots", DATA / "coads_climatology.cdf", "--variable", "SST",
          "--points", 4, "--set", "snapshots.holdout=0.2", "-o", "out.h5")
    drawn = panels("out.h5")
    assert set(drawn) == {"sensors", "error-map", "errors", "truth", "field", "difference"}
    np.testing.assert_allclose(drawn["sensors"].collections[1].get_offsets(),
                               stored("out.h5", "design/points"))


def test_the_command_writes_whole_files_and_spares_those_of_others(sonde, capsys):
    made(sonde, "design", BOX.format(kind="grid", axes=2))
    program = ROOT / "jobs" / "postprocess" / "sonde-plot"
    subprocess.run([program, "out.h5", "--title", "$x^$ <&>", "-o", "a.svg"], check=True)
    assert cli.main(["out.h5", "--panels", "points", "-o", "a.svg"]) == 0
    Path("mine.png").write_text("precious")
    for words, cause in [
        (["out.h5", "-o", "mine.png"], "--force"),
        (["out.h5", "-o", "b.jpg"], ".png"),
        (["job.toml", "-o", "b.png"], "not a results file"),
        (["out.h5", "--panels", "field", "-o", "b.png"], "points, mu"),
    ]:
        assert cli.main(words) == 2
        assert cause in capsys.readouterr().err
    assert Path("mine.png").read_text() == "precious" and not list(Path().glob("b.*"))
