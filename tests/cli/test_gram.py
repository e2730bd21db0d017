"""The space `gram`: its certificate, its files, its bad input and the worked example."""

import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import PROGRAM, ROOT
from plates import Plate, certified, line_matrices, write_market, write_petsc
from scipy import linalg, sparse


@pytest.fixture
def plate(sonde):
    return Plate()


def test_mu_converges_to_that_of_h1(sonde):
    Path("sites.csv").write_text("x\n-1\n-0.5\n0\n0.5\n1\n")
    Path("job.toml").write_text("""
        dictionary = {file = "nodes.npy"}
        space = {kind = "gram", file = "h1.mtx"}
        subspace = {kind = "file", file = "cubics.npy"}""")
    misses = []
    for cells in (16, 64, 256):
        nodes = np.linspace(-1, 1, cells + 1)
        np.save("nodes.npy", nodes[:, None])
        np.save("cubics.npy", np.vander(nodes, 4).T)
        write_market("h1.mtx", sum(line_matrices(nodes)) / 2)
        sonde("certify", "job.toml", "--design", "sites.csv", "-o", f"{cells}.h5")
        misses.append(abs(certified(f"{cells}.h5")[1] - 1.19985723105))
    assert misses[2] < 1e-4
    assert np.divide(misses[:2], misses[1:]) == pytest.approx(16, rel=0.1)


def test_designs_agree_with_a_dense_computation_on_any_rank_count(sonde, plate):
    designs = []
    for ranks in (1, 2, 3):
        sonde("design", "job.toml", "-o", f"{ranks}.h5", ranks=ranks)
        index, mu = certified(f"{ranks}.h5")
        assert mu == pytest.approx(plate.mu(plate.values[index]), rel=1e-7)
        designs.append(index.tolist())
    assert designs[0] == designs[1] == designs[2]


def test_every_format_gives_the_same_design(sonde, plate):
    write_market("general.mtx", plate.matrix, "general")
    write_market("dense.mtx", plate.matrix.toarray())
    write_petsc("narrow.bin", plate.matrix, ">i4")
    write_petsc("wide.bin", plate.matrix, ">i8")
    Path("dos.mtx").write_bytes(Path("h1.mtx").read_bytes().replace(b"\n", b"\r\n"))
    sonde("design", "job.toml", "-o", "plain.h5")
    index, mu = certified("plain.h5")
    for name in ("general.mtx", "dense.mtx", "narrow.bin", "wide.bin", "dos.mtx"):
        sonde("design", "job.toml", "--set", f"space.file={name}", "-o", f"{name}.h5")
        assert certified(f"{name}.h5")[0].tolist() == index.tolist()
        assert certified(f"{name}.h5")[1] == pytest.approx(mu, rel=1e-9)


def test_masked_cells_are_held_at_zero(sonde, plate):
    sonde("design", "job.toml", "--set", "dictionary.where=x > 0", "-o", "out.h5")
    index, mu = certified("out.h5")
    free = plate.nodes[:, 0] > 0
    plate.keep(free)
    assert mu == pytest.approx(plate.mu(plate.values[index][:, free]), rel=1e-7)


def test_eigen_takes_the_smoothest_modes(sonde, plate):
    Path("eigen.toml").write_text(Path("job.toml").read_text().replace(
        'kind = "pod", file = "snapshots.npy"', 'kind = "eigen"'))
    sonde("design", "eigen.toml", "-o", "out.h5", ranks=2)
    index, mu = certified("out.h5")
    plate.snapshots = linalg.eigh(plate.matrix.toarray())[1][:, :plate.dimension].T
    assert mu == pytest.approx(plate.mu(plate.values[index]), rel=1e-3)


def test_a_loose_iterative_solver_never_flatters(sonde, plate):
    for tolerance, slack in ((1e-12, 1e-6), (1e-5, 0.1)):
        sonde("design", "job.toml", "-o", f"{tolerance}.h5", "--",
              "-pc_type", "jacobi", "-ksp_rtol", tolerance, ranks=2)
        index, mu = certified(f"{tolerance}.h5")
        assert 0 <= mu / plate.mu(plate.values[index]) - 1 < slack


def test_snapshots_can_be_designed_for_in_the_norm(sonde, plate):
    sonde("design", "--snapshots", "snapshots.npy", "--coordinates", "nodes.npy", "--points", 8,
          "--set", "space.kind=gram", "--set", "space.file=h1.mtx",
          "--set", f"subspace.dimension={plate.dimension}", "-o", "out.h5")
    index, mu = certified("out.h5")
    plate.snapshots -= plate.snapshots.mean(axis=0)
    assert mu == pytest.approx(plate.mu(plate.values[index]), rel=1e-6)


def refusal(sonde, *options, ranks=1):
    done = sonde("design", "job.toml", "-o", "out.h5", *options, ranks=ranks, status=2)
    assert not list(Path().glob("out.h5*"))
    return done.stderr


@pytest.mark.parametrize("change, words", [
    (lambda m: m + sparse.eye(m.shape[0], k=1), "not symmetric"),
    (sparse.triu, "not symmetric"),
    (lambda m: -m, "not positive definite"),
    (lambda m: m - 0.5 * sparse.diags(m.diagonal()), "not positive definite"),
    (lambda m: m - sparse.diags(m @ np.ones(m.shape[0])), "not positive definite"),
    (lambda m: m[1:, 1:], "wrong size"),
    (lambda m: m[1:], "wrong size"),
    (lambda m: m * np.nan, "a finite number"),
])
def test_a_bad_matrix_is_named_for_what_it_is(sonde, plate, change, words):
    write_market("h1.mtx", change(plate.matrix), "general")
    message = refusal(sonde)
    assert words in message and "h1.mtx" in message


def test_a_bad_matrix_is_reported_once_by_three_ranks(sonde, plate):
    write_market("h1.mtx", plate.matrix - 0.5 * sparse.diags(plate.matrix.diagonal()))
    assert refusal(sonde, ranks=3).count("not positive definite") == 1


@pytest.mark.parametrize("options, words", [
    ("-pc_type jacobi -ksp_max_it 3", "did not converge"),
    ("-pc_type jacobi -ksp_max_it 3 -ksp_error_if_not_converged", "did not converge"),
    ("-pc_type jacobi -ksp_type preonly", "did not converge"),
    ("-pc_type nonesuch", "nonesuch"),
])
def test_a_failed_solve_certifies_nothing(sonde, plate, options, words):
    assert words in refusal(sonde, "--", *options.split())


def test_a_cut_file_is_refused(sonde, plate):
    Path("h1.mtx").write_text("".join(Path("h1.mtx").read_text().splitlines(True)[:-1]))
    assert "the file ends after" in refusal(sonde)
    write_petsc("h1.mtx", plate.matrix, ">i4")
    Path("h1.mtx").write_bytes(Path("h1.mtx").read_bytes()[:-8])
    assert "cut short" in refusal(sonde)


def test_the_worked_example_keeps_to_its_bound(sonde):
    example = ROOT / "jobs" / "diffusion"
    shutil.copy(example / "plate.toml", ".")
    subprocess.run([PROGRAM.parent / "examples" / "diffusion", "-cells", "18", "-snapshots", "40"],
                   check=True)
    sonde("design", "plate.toml", "-o", "design.h5")
    check = [sys.executable, example / "check.py", "design.h5", "fit.h5"]
    for estimator in ("pbdw", "projection"):
        sonde("fit", "design.h5", "--values", "unseen.npy", "--estimator", estimator,
              "-o", "fit.h5", "--force")
        subprocess.run(check, check=True)
    with h5py.File("fit.h5", "r+") as fit:
        fit["fit/field"][0] *= 1.2
    assert subprocess.run(check, check=False).returncode == 1
