"""sonde design and sonde certify, from the job to the results."""

import re
import resource
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest

from conftest import ROOT, command_line
from designs import OCEAN, RELIEF, cloud, design, h1_gramian, h1_mu, job, read, refusal
from runs import assert_same_results

ETA = {"method": "eta", "points": 12}


def test_the_results_agree_with_a_dense_computation(sonde):
    candidates = cloud()
    result = design(sonde, design=ETA)
    points = candidates[result.index]
    np.testing.assert_array_equal(result.points, points)
    prefixes = [points[:n] for n in range(1, 13)]
    np.testing.assert_allclose(result.mu, [h1_mu(p) for p in prefixes], rtol=1e-7)
    np.testing.assert_allclose(result.eta, [np.trace(h1_gramian(p, 2)) for p in prefixes])
    without = [h1_mu(np.delete(points, i, axis=0)) for i in range(12)]
    np.testing.assert_allclose(result.mu_without, without, rtol=1e-7)
    certificate = result.certificate
    assert (certificate.mu, certificate.eta) == (result.mu[-1], result.eta[-1])
    assert certificate.dimension == 6 and certificate.target_met
    assert result.id == [f"p{i}" for i in range(1, 13)] and result.axis == ["x", "y"]
    printed = float(re.search(r"mu = ([\d.]+)", result.summary)[1])
    assert certificate.mu <= printed <= certificate.mu * 1.0001


def test_the_recorded_job_gives_the_same_design_and_aims_at_mu_2_by_default(sonde):
    cloud()
    first = design(sonde)
    assert first.method == "auto" and h1_mu(first.points) <= 2
    with h5py.File("out.h5") as file:
        Path("again.toml").write_text(file.attrs["job"])
        assert set(file["timing"].attrs) == {"setup", "select", "total"}
    sonde("design", "again.toml", "-o", "again.h5")
    assert_same_results("again.h5", "out.h5")


@pytest.mark.parametrize("tables", [
    {"dictionary": {"generate": "grid", "size": 441, "axes": 2}, "design": ETA},
    {**OCEAN, "design": {"points": 9}},
], ids=["ties", "ocean"])
def test_any_rank_count_gives_the_same_results(sonde, tables):
    for ranks in 1, 2, 3:
        design(sonde, output=f"{ranks}.h5", ranks=ranks, **tables)
    assert_same_results("2.h5", "1.h5")
    assert_same_results("3.h5", "1.h5")


def test_indices_count_the_masked_cells_of_a_grid(sonde):
    result = design(sonde, **OCEAN, design=ETA)
    with netCDF4.Dataset(RELIEF["file"]) as file:
        relief = file["ROSE"]
        lat, lon = (file[name][:] for name in relief.dimensions)
        row, col = np.unravel_index(result.index, relief.shape)
        assert (relief[:][row, col] < 0).all()
    np.testing.assert_array_equal(result.points, np.column_stack([lon[col], lat[row]]))
    assert result.geographic and result.axis == ["lon", "lat"]


def test_little_memory_takes_the_low_memory_path_to_the_same_points(sonde):
    tables = {"dictionary": {"generate": "sobol", "size": 20000, "axes": 2},
              "design": {"method": "eta", "points": 30}}
    stored = design(sonde, **tables)
    low = design(sonde, "--set", "run.memory=4M", **tables)
    assert (stored.path, low.path) == ("stored", "low-memory")
    np.testing.assert_array_equal(low.index, stored.index)


def test_a_dry_run_sizes_a_job_that_is_too_large_for_this_machine(sonde):
    name = job(dictionary={"generate": "uniform", "size": 1e8, "axes": 2}, design=ETA)
    text = sonde("design", name, "--dry-run", "--set", "run.memory=1G").stdout
    ranks, megabytes = (int(re.search(rf"#SBATCH --{option}=(\d+)", text)[1])
                        for option in ("ntasks", "mem-per-cpu"))
    assert ranks * megabytes * 2**20 > 16e8 and megabytes < 1200
    assert "low-memory" in text and re.search(r"#SBATCH --time=\d+:\d\d:00", text)
    assert [path.name for path in Path().iterdir()] == [name]


def test_duplicates_and_zeros_of_the_kernel_are_never_picked(sonde):
    np.save("cloud.npy", np.tile([-1, -0.5, 0.1, 0.6, 1], 3)[:, None])
    result = design(sonde, status=3, space={"kind": "h10"}, design={"points": 6})
    assert sorted(result.points[:, 0]) == [-0.5, 0.1, 0.6]
    assert 1 <= result.certificate.mu < np.inf and "short of 6 points" in result.summary


def test_there_may_be_more_ranks_than_candidates(sonde):
    np.save("cloud.npy", [[-0.5], [0.5]])
    result = design(sonde, ranks=3, subspace={"kind": "polynomial", "degree": 1},
                    design={"points": 2})
    assert result.certificate.mu == pytest.approx(h1_mu(np.array([[-0.5], [0.5]]), 1))


@pytest.mark.parametrize("method", ["eta", "auto"])
def test_a_gaussian_kernel_may_run_out_of_rank(sonde, method):
    result = design(sonde, status=3, dictionary={"generate": "grid", "size": 300, "axes": 1},
                    space={"kind": "gaussian", "length": 1},
                    subspace={"kind": "eigen", "dimension": 4},
                    design={"method": method, "points": 60})
    assert 4 <= len(set(result.index)) == len(result.index) < 60
    assert (result.mu >= 1).all() and (result.mu_without >= 1).all() and result.eta.max() <= 4


def test_a_target_out_of_reach_leaves_the_best_design_and_the_reason(sonde):
    cloud()
    result = design(sonde, status=3, design={"points": 7, "mu": 1.01})
    assert len(result.index) == 7 and not result.certificate.target_met
    assert re.search(r"is missed: .*design\.points", result.summary)


def test_certify_takes_points_where_they_stand(sonde):
    Path("sites.csv").write_text("name,x\na,-1\nb,-0.5\nc,0\nd,0.5\ne,1\n")
    name = job(dictionary={"generate": "uniform", "size": 50, "axes": 1},
               subspace={"kind": "polynomial", "dimension": 4})
    sonde("certify", name, "--design", "sites.csv", "--mu", 1.1, "-o", "out.h5", status=3)
    result = read("out.h5")
    assert result.certificate.mu == pytest.approx(1.19985723105, rel=1e-7)
    assert result.id == list("abcde") and (result.index == -1).all()
    supported = sum(h1_mu(result.points, degree) <= 1.1 for degree in range(4))
    assert 0 < supported == result.certificate.supported_dimension < 4


def test_certify_confirms_a_design_from_its_file_and_from_its_table(sonde):
    chosen = design(sonde, **OCEAN, design=ETA)
    Path("sites.csv").write_text(sonde("show", "out.h5", "--csv").stdout)
    for source in "out.h5", "sites.csv":
        sonde("certify", "job.toml", "--design", source, "-o", "given.h5", "--force")
        given = read("given.h5")
        assert given.id == chosen.id and (given.index == chosen.index).all()
        assert given.certificate.mu == pytest.approx(chosen.certificate.mu, rel=1e-10)


def spoil(row, value):
    points = cloud()
    points[row, 1] = value
    np.save("cloud.npy", points)


def truncate():
    Path("cloud.npy").write_bytes(Path("cloud.npy").read_bytes()[:-100])


BAD_INPUT = {
    "missing": (lambda: Path("cloud.npy").unlink(), [], r"cloud\.npy"),
    "truncated": (truncate, [], r"cloud\.npy.*truncated"),
    "shape": (lambda: np.save("cloud.npy", np.zeros((9, 2, 2))), [], r"cloud\.npy.*9.*2.*2"),
    "nan": (lambda: spoil(390, np.nan), [], r"cloud\.npy.*390"),
    "outside": (lambda: spoil(390, 1.5), [], r"cloud\.npy.*390.*space\.domain"),
    "unknown key": (cloud, ["--set", "design.pionts=3"], r"job\.toml.*pionts.*design\.points"),
    "idle key": (cloud, ["--set", "space.length=3"], r"job\.toml: space\.length.*no effect"),
    "unwritable": (cloud, ["-o", "absent/out.h5"], r"absent/out\.h5"),
}


@pytest.mark.parametrize("case", BAD_INPUT)
def test_bad_input_gets_one_message_and_leaves_nothing(sonde, case):
    prepare, options, expected = BAD_INPUT[case]
    cloud()
    prepare()
    assert re.search(expected, refusal(sonde, "design", job(design=ETA), *options, ranks=3))


@pytest.mark.parametrize("assignment, expected", [
    ("dictionary.axes=101", r"dictionary\.axes.*100"),
    ("subspace.degree=5000", r"subspace\.degree.*20000"),
    ("design.points=20001", r"design\.points.*20000"),
    ("constraints.allowed=x" + "+x" * 5000, r"constraints\.allowed.*10000"),
    ("dictionary.size=1e13", r"needs? .*iB a rank"),
    ("design.points=20000", r"needs? .*iB a rank"),
], ids=lambda value: value[:20])
def test_input_past_a_limit_is_refused_at_once(tmp_path, monkeypatch, assignment, expected):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    monkeypatch.chdir(tmp_path)
    name = job(dictionary={"generate": "uniform", "size": 30000, "axes": 2}, design=ETA,
               run={"memory": "1G"})
    done = subprocess.run(command_line("design", name, "--set", assignment, "-o", "bad.h5"),
                          capture_output=True, text=True, preexec_fn=cap, timeout=300)
    assert done.returncode == 2 and re.search(expected, done.stderr), done.stderr


def test_the_manual_lists_every_job_key():
    source = "".join(path.read_text() for path in ROOT.glob("src/**/*.cpp"))
    declarations = "".join(re.findall(r"const JobKeys \w+[({][^;]*;", source))
    keys = set(re.findall(r'"([\w.]+)"', declarations))
    manual = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    # A page on one table may leave its name out.
    quoted = set(re.findall(r"`([\w.]+)[` ]", manual))
    assert "design.points" in keys
    assert sorted(key for key in keys if not quoted & {key, key.split(".")[-1]}) == []
