"""[sensors]: averages, functionals, gradients and kinds, from the design to the fitted field."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from plates import Plate, certified, write_market
from scipy import sparse

KINDS = """[sensors]
    kinds = ["probe", "pad"]
    radius = {pad = 0.15}
    noise = {probe = 0.3, pad = 0.05}
    cost = {pad = 3}
    """
SMOOTH = """
    dictionary = {file = "nodes.npy"}
    space = {kind = "matern", smoothness = 2.5, length = 0.4}
    subspace = {kind = "eigen", dimension = 6}
    design = {points = 8}
    """


@pytest.fixture
def plate(sonde):
    return Plate()


def add_to_job(text):
    Path("job.toml").write_text(Path("job.toml").read_text() + text)


def fitted(sonde, data, *options, ranks=1):
    np.save("data.npy", data)
    sonde("fit", "out.h5", "--values", "data.npy", *options, "-o", "fit.h5", "--force", ranks=ranks)
    with h5py.File("fit.h5") as file:
        return file["fit/field"][:]


def check_against_dense(sonde, plate, mu, readings, noise=0, each=1):
    assert mu == pytest.approx(plate.mu(readings, noise), rel=1e-7)
    data = plate.snapshots[:3] @ readings.T
    found = fitted(sonde, data.reshape(3, -1, each) if each > 1 else data)
    assert found == pytest.approx(plate.pbdw(readings, data, noise), abs=1e-6)


def labels(name):
    with h5py.File("out.h5") as file:
        return file["design"][name].asstr()[:]


def test_averages(sonde, plate):
    sonde("design", "job.toml", "--set", "sensors.radius=0.15", "-o", "out.h5")
    index, mu = certified("out.h5")
    check_against_dense(sonde, plate, mu, plate.averages(0.15)[index])


def test_a_pitch_offers_one_cell_of_each_box(sonde, plate):
    add_to_job("sensors = {radius = 0.15, pitch = 0.23}")
    sonde("design", "job.toml", "-o", "out.h5", ranks=3)
    index, mu = certified("out.h5")
    boxes = np.round(plate.nodes / 0.23)
    offsets = np.linalg.norm(plate.nodes / 0.23 - boxes, axis=1)
    for cell in index:
        assert offsets[cell] == offsets[(boxes == boxes[cell]).all(axis=1)].min()
    assert mu == pytest.approx(plate.mu(plate.averages(0.15)[index]), rel=1e-7)


def test_sites_with_a_row_from_each_of_two_matrices(sonde, plate):
    rows = [sparse.random(40, len(plate.nodes), 0.04, random_state=seed) for seed in (1, 2)]
    write_market("a.mtx", rows[0], "general")
    write_market("b.mtx", rows[1], "general")
    add_to_job('sensors = {matrix = ["a.mtx", "b.mtx"], noise = [0.1, 0.4]}')
    sonde("design", "job.toml", "-o", "out.h5", ranks=2)
    index, mu = certified("out.h5")
    readings = np.hstack([part.toarray()[index] for part in rows]).reshape(16, -1)
    check_against_dense(sonde, plate, mu, readings, np.tile([0.1, 0.4], 8), each=2)


def readings_of_kinds(plate, cells, pads):
    return np.where(pads[:, None], plate.averages(0.15)[cells], plate.values[cells])


def test_kinds_share_a_budget(sonde, plate):
    add_to_job(KINDS + "[constraints]\nbudget = 14")
    sonde("design", "job.toml", "-o", "out.h5")
    index, mu = certified("out.h5")
    pads = labels("kind") == "pad"
    assert 0 < pads.sum() < len(pads) and np.where(pads, 3, 1).sum() <= 14
    assert (index == 2 * labels("cell").astype(int) + pads).all()
    check_against_dense(sonde, plate, mu, readings_of_kinds(plate, index // 2, pads),
                        np.where(pads, 0.05, 0.3))


def test_rows_of_a_matrix_mix_with_the_points_of_a_masked_mesh(sonde, plate):
    free = plate.nodes[:, 1] > 0
    rows = sparse.random(250, free.sum(), 0.01, random_state=3)
    write_market("rows.mtx", rows, "general")
    add_to_job('sensors = {kinds = ["probe", "row"], matrix = {row = "rows.mtx"}}')
    sonde("design", "job.toml", "--set", "dictionary.where=y > 0", "-o", "out.h5", ranks=3)
    index, mu = certified("out.h5")
    assert set(labels("kind")) == {"probe", "row"}
    readings = [rows.toarray()[i // 2] if i % 2 else plate.values[i // 2, free] for i in index]
    plate.keep(free)
    assert mu == pytest.approx(plate.mu(np.array(readings)), rel=1e-7)


def test_given_sensors_name_their_kind(sonde, plate):
    add_to_job(KINDS)
    cells, pads = np.array([3, 3, 50, 99, 140, 181, 220]), np.arange(7) % 2 == 1
    kinds = np.where(pads, "pad", "probe")
    lines = [f"{x + 1e-3},{y},{kind}" for (x, y), kind in zip(plate.nodes[cells], kinds)]
    Path("sites.csv").write_text("\n".join(["x,y,kind", *lines]))
    sonde("certify", "job.toml", "--design", "sites.csv", "-o", "out.h5")
    expected = plate.mu(readings_of_kinds(plate, cells, pads), np.where(pads, 0.05, 0.3))
    assert certified("out.h5")[1] == pytest.approx(expected, rel=1e-7)

    np.save("sites.npy", plate.nodes[cells])
    assert "kind" in sonde("certify", "job.toml", "--design", "sites.npy", "-o", "no.h5",
                           status=2).stderr


def test_formulas_see_the_cell_of_each_kind(sonde, plate):
    dry = np.arange(len(plate.nodes)) % 3 == 0
    np.savetxt("nodes.csv", np.c_[plate.nodes, dry], delimiter=",", header="x,y,dry", comments="")
    add_to_job(KINDS + '[constraints]\nallowed = "dry > 0"')
    sonde("design", "job.toml", "--set", "dictionary.file=nodes.csv", "-o", "out.h5")
    assert dry[labels("cell").astype(int)].all()


def test_averages_in_a_kernel_space_are_fitted_off_the_mesh(sonde, plate):
    Path("job.toml").write_text(SMOOTH + "sensors = {radius = 0.15}")
    sonde("design", "job.toml", "-o", "out.h5")
    readings = plate.averages(0.15)[certified("out.h5")[0]]
    data = plate.snapshots[:2] @ readings.T
    fields = fitted(sonde, data)
    assert fields @ readings.T == pytest.approx(data, abs=1e-7)
    np.save("places.npy", plate.nodes[::-7])
    assert fitted(sonde, data, "--at", "places.npy") == pytest.approx(fields[:, ::-7], abs=1e-9)


def test_a_fit_has_the_gradients_that_were_read(sonde, plate):
    Path("job.toml").write_text(SMOOTH + "sensors = {gradient = true}")
    sonde("design", "job.toml", "--points", 3, "-o", "out.h5")
    index, mu = certified("out.h5")
    assert len(index) == 3 and mu < 3
    steps = 1e-5 * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])
    np.save("places.npy", (plate.nodes[index, None] + steps).reshape(-1, 2))
    data = np.random.default_rng(1).normal(size=(2, 3, 3))
    near = fitted(sonde, data, "--at", "places.npy").reshape(2, 3, 5)
    assert near[..., 0] == pytest.approx(data[..., 0], abs=1e-8)
    assert (near[..., 1:3] - near[..., 3:]) / 2e-5 == pytest.approx(data[..., 1:], abs=1e-5)


def test_a_gradient_site_off_the_mesh_keeps_its_noise(sonde, plate):
    Path("job.toml").write_text(SMOOTH.replace('"eigen"', '"pod", file = "snapshots.npy"')
                                + "sensors = {gradient = true, noise = [0.2, 1, 1]}")
    mus = []
    for shift in (0, 1e-9):
        np.save("sites.npy", plate.nodes[[20, 70, 140, 200]] + [[0], [0], [shift], [shift]])
        sonde("certify", "job.toml", "--design", "sites.npy", "-o", "out.h5", "--force")
        index, mu = certified("out.h5")
        mus.append(mu)
    assert index.tolist() == [20, 70, -1, -1]
    assert mus[1] == pytest.approx(mus[0], rel=1e-6)


@pytest.mark.parametrize("table, words", [
    ("gradient = true", "smooth enough"),
    ("radius = -1", "sensors.radius"),
    ("pitch = 0.1", "needs sensors.radius"),
    ("noise = [1, 2]", "has 2 values"),
    ('kinds = ["a", "a"]', "comes twice"),
    ('kinds = ["a", "b"], cost = {c = 2}', '"c" is not among'),
    ('matrix = "short.mtx"', "wrong size"),
])
def test_bad_sensors_are_refused(sonde, plate, table, words):
    write_market("short.mtx", sparse.eye(7), "general")
    add_to_job(f"sensors = {{{table}}}")
    assert words in sonde("design", "job.toml", "-o", "out.h5", status=2).stderr
    assert not Path("out.h5").exists()
