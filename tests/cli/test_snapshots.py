"""Designs from snapshots, and their fits, against dense NumPy."""

from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import scipy.linalg
import scipy.ndimage

WINDS = "/usr/share/ferret-vis/data/monthly_navy_winds.cdf"
COADS = "/usr/share/ferret-vis/data/coads_climatology.cdf"


def waves(count=40, cells=240, rank=12, noise=1e-3, seed=0):
    random = np.random.default_rng(seed)
    x = np.linspace(0, 1, cells)
    modes = np.array([0.7**k * np.cos(3 * k * x + k) for k in range(rank)])
    return (
        5 + random.normal(size=(count, rank)) @ modes + noise * random.normal(size=(count, cells))
    )


def read(path, name):
    with h5py.File(path) as file:
        return file[name][()] if isinstance(file[name], h5py.Dataset) else dict(file[name].attrs)


@pytest.fixture
def design(sonde):
    """design(snapshots, *words, table__key=value) writes d.h5, and returns the run."""

    def run(snapshots, *words, points=8, ranks=1, status=0, command="design", **keys):
        if isinstance(snapshots, np.ndarray):
            np.save("s.npy", snapshots)
            snapshots = "s.npy"
        words += ("--snapshots", snapshots) if snapshots else ()
        words += ("--points", points) if points else ()
        for key, value in keys.items():
            words += ("--set", f"{key.replace('__', '.')}={value}")
        return sonde(command, *words, "-fo", "d.h5", ranks=ranks, status=status)

    return run


@pytest.fixture
def fit(sonde):
    def run(readings, *words, **options):
        np.save("r.npy", readings)
        return sonde("fit", "d.h5", "--values", "r.npy", *words, "-fo", "f.h5", **options)

    return run


def taper(share, length):
    r = 3**0.5 * abs(np.subtract.outer(np.arange(240), np.arange(240))) / length
    return 1 - share + share * (1 + r) * np.exp(-r)


def dense_mu(kernel, vectors, sensors):
    whole = vectors.T @ np.linalg.solve(kernel, vectors)
    seen = vectors[sensors].T @ np.linalg.solve(kernel[np.ix_(sensors, sensors)], vectors[sensors])
    return scipy.linalg.eigh(seen, whole, eigvals_only=True)[0] ** -0.5


def test_certificate_fields_and_errors_match_dense_formulas(design, fit):
    snapshots = waves()
    design(
        snapshots,
        space__nugget=1e-3,
        subspace__dimension=5,
        design__estimator="interpolation",
        snapshots__holdout="4::5",
    )
    test, training = snapshots[4::5], np.delete(snapshots, np.s_[4::5], axis=0)
    sensors, mean = read("d.h5", "design/index"), training.mean(axis=0)
    covariance = np.cov(training.T, bias=True)
    kernel = covariance + 1e-3 * covariance.diagonal().mean() * np.eye(240)
    modes = np.linalg.svd(training - mean, full_matrices=False)[2].T
    assert (
        0 <= read("d.h5", "certificate")["mu"] / dense_mu(kernel, modes[:, :5], sensors) - 1 < 1e-6
    )

    gain = np.linalg.solve(kernel[np.ix_(sensors, sensors)], kernel[sensors])
    fields = mean + (test - mean)[:, sensors] @ gain
    fit(test[:, sensors], "--layout", "fields", ranks=2)
    np.testing.assert_allclose(read("f.h5", "fit/field"), fields, atol=1e-8)
    validation, size = read("d.h5", "validation"), np.linalg.norm(test - mean)
    assert validation["error"] == pytest.approx(np.linalg.norm(test - fields) / size)
    unseen = (test - mean) @ modes[:, :8] @ modes[:, :8].T - (test - mean)
    assert validation["projection_error"] == pytest.approx(np.linalg.norm(unseen) / size)
    assert validation["error"] < validation["random_error"] and not validation["estimate"]


def test_a_taper_spares_the_leading_modes(design):
    snapshots = waves()
    design(
        snapshots,
        space__nugget=0.01,
        space__taper=0.9,
        space__taper_length=50,
        space__taper_spares=3,
        subspace__dimension=3,
    )
    centred = (snapshots - snapshots.mean(axis=0)) / 40**0.5
    values, modes = np.linalg.svd(centred, full_matrices=False)[1:]
    covariance, leading = centred.T @ centred, modes[:3].T * values[:3] ** 2 @ modes[:3]
    kernel = (
        leading
        + (covariance - leading) * taper(0.9, 50)
        + 0.01 * covariance.diagonal().mean() * np.eye(240)
    )
    sensors = read("d.h5", "design/index")
    np.testing.assert_allclose(read("d.h5", "snapshots/kernel"), kernel[sensors], atol=1e-10)
    assert 1 <= read("d.h5", "certificate")["mu"] / dense_mu(kernel, modes[:3].T, sensors) < 1.1


def test_analogues_follow_a_travelling_pulse_and_not_gaussian_fields(design, fit):
    places = np.random.default_rng(0).uniform(0.2, 0.8, (80, 1))
    pulses = np.exp(-(((np.linspace(0, 1, 200) - places) / 0.12) ** 2))
    design(pulses, points=5, snapshots__holdout=0.2, snapshots__first_guess="mean")
    linear = read("d.h5", "validation")["error"]
    design(pulses, points=5, snapshots__holdout=0.2, ranks=2)
    error = read("d.h5", "validation")["error"]
    assert read("d.h5", "snapshots")["first_guess"] == "analogues" and error < linear / 4

    def error_of_fit(readings, *words):
        fit(readings, *words)
        return np.linalg.norm(read("f.h5", "fit/field") - pulses[64:]) / np.linalg.norm(
            pulses[64:] - pulses[:64].mean(axis=0)
        )

    readings = pulses[64:, read("d.h5", "design/index")]
    assert error_of_fit(readings) == pytest.approx(error, rel=1e-4)
    assert error_of_fit(readings, "--estimator", "interpolation") > 4 * error
    readings[::2, 1] = np.nan
    assert error < error_of_fit(readings) < linear
    design(waves(80), points=5)
    assert read("d.h5", "snapshots")["first_guess"] == "mean"


def test_sensors_spread_where_they_outnumber_the_snapshots(design):
    random = np.random.default_rng(0)
    fields = scipy.ndimage.gaussian_filter1d(
        random.normal(size=(40, 300)), 6, mode="wrap"
    ) * np.linspace(1, 2, 300)
    chosen = []
    for ranks in (3, 1):
        design(fields, points=24, snapshots__holdout=0.7, ranks=ranks)
        chosen.append(read("d.h5", "design/index").tolist())
    assert chosen[0] == chosen[1]
    validation = read("d.h5", "validation")
    assert validation["error"] < 0.8 * min(
        validation["random_error"], validation["projection_error"]
    )


def test_mu_under_a_taper_and_weights_errs_on_the_safe_side(design):
    snapshots, weights = waves(), np.linspace(1, 3, 240)
    design(
        snapshots,
        space__nugget=0.01,
        space__taper=0.3,
        space__taper_length=50,
        subspace__dimension=4,
        snapshots__weights="1 + 2 * x / 239",
    )
    centred = snapshots - snapshots.mean(axis=0)
    covariance = centred.T @ centred / 40
    kernel = covariance * taper(0.3, 50)
    kernel += 0.01 * np.average(covariance.diagonal(), weights=weights) * np.eye(240)
    mix = np.linalg.svd(centred * weights**0.5, full_matrices=False)[0][:, :4]
    true = dense_mu(kernel, centred.T @ mix, read("d.h5", "design/index"))
    assert true <= read("d.h5", "certificate")["mu"] <= 2 * true


@pytest.mark.parametrize("kind", ["identity", "snapshots"])
def test_a_basis_from_a_file_is_certified_in_the_space(design, kind):
    snapshots = waves()
    basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, 240), 3)
    np.save("basis.npy", basis)
    keys = {"space__nugget": 0.1} if kind == "snapshots" else {}
    design(snapshots, space__kind=kind, subspace__file="basis.npy", ranks=2, **keys)
    covariance = np.cov(snapshots.T, bias=True)
    kernel = np.eye(240)
    if kind == "snapshots":
        kernel = covariance + 0.1 * covariance.diagonal().mean() * kernel
    expected = dense_mu(kernel, basis, read("d.h5", "design/index"))
    assert read("d.h5", "certificate")["mu"] == pytest.approx(expected, rel=1e-6)


def test_matern_with_a_pod_basis_reports_the_mismatch(design):
    np.save("places.npy", np.arange(240.0)[:, None])
    run = design(
        waves(noise=0),
        "--coordinates",
        "places.npy",
        points=14,
        space__kind="matern",
        space__length=100,
        subspace__centres=80,
    )
    assert "misses" in run.stdout
    assert read("d.h5", "snapshots")["mismatch"] < 0.01
    assert read("d.h5", "validation")["error"] < 0.02


@pytest.mark.heavy
def test_winds_beat_pivoted_qr_with_the_same_sensors_on_any_rank_count(design, fit):
    chosen = []
    for ranks in (3, 2, 1):
        design(WINDS, "--variable", "UWND", points=10, ranks=ranks, snapshots__holdout=0.2)
        chosen.append(read("d.h5", "design/index").tolist())
    assert chosen[0] == chosen[1] == chosen[2]

    with netCDF4.Dataset(WINDS) as file:
        winds = np.array(file["UWND"][:], float).reshape(132, -1)
    mean = winds[:106].mean(axis=0)
    test = winds[106:] - mean
    modes = np.linalg.svd(winds[:106] - mean, full_matrices=False)[2][:10]
    pivots = scipy.linalg.qr(modes, pivoting=True, mode="r")[1][:10]
    theirs = np.linalg.norm(test[:, pivots] @ np.linalg.solve(modes[:, pivots], modes) - test)
    fit(winds[106:, chosen[0]])
    with netCDF4.Dataset("f.h5") as file:
        field = file["fit/field"]
        assert (field.units, field.dimensions[1:]) == ("M/S", ("FNOCY", "FNOCX"))
        assert file["fit/FNOCX"].units == "degrees_east"
        miss = np.array(field[:]).reshape(26, -1) - winds[106:]
        expected = np.array(file["fit/std"][:]).ravel()
    assert np.linalg.norm(miss) < 0.95 * theirs
    assert np.linalg.norm(miss) / np.linalg.norm(test) == pytest.approx(
        read("d.h5", "validation")["error"]
    )
    assert np.mean(miss**2) / np.mean(expected**2) == pytest.approx(1, abs=0.5)
    assert np.corrcoef(np.sqrt(np.mean(miss**2, axis=0)), expected)[0, 1] > 0.6


def test_held_out_snapshots_take_no_part(design):
    snapshots = waves()
    design(snapshots, snapshots__holdout=0.25)
    first = [read("d.h5", name) for name in ("design/index", "snapshots/kernel", "snapshots/std")]
    snapshots[30:] = waves(10, seed=1) * 3
    design(snapshots, snapshots__holdout=0.25)
    for name, values in zip(("design/index", "snapshots/kernel", "snapshots/std"), first):
        np.testing.assert_array_equal(read("d.h5", name), values)


def test_the_estimate_is_the_error_of_a_design_without_the_last_fifth(design):
    design(waves(), snapshots__holdout=0.2)
    held_out, mean = read("d.h5", "validation"), read("d.h5", "snapshots/mean")
    design(waves())
    assert read("d.h5", "validation")["error"] == pytest.approx(held_out["error"])
    assert not np.allclose(read("d.h5", "snapshots/mean"), mean)


def test_files_as_they_come_give_the_clean_files_design(design):
    packed = np.round(waves(24) * 1000).astype(np.int16)
    snapshots = packed / 1024
    snapshots[:, 7] = np.nan
    design(snapshots, points=5)
    expected = read("d.h5", "design/index").tolist()
    assert read("d.h5", "validation")["estimate"]

    def same(source, *words, **keys):
        design(source, *words, points=5, **keys)
        assert read("d.h5", "design/index").tolist() == expected

    with netCDF4.Dataset("packed.nc", "w") as file:
        for name, length in [("node", 240), ("member", 4), ("time", 6)]:
            file.createDimension(name, length)
        variable = file.createVariable("u", "i2", ("node", "member", "time"), fill_value=-1)
        variable.scale_factor = 1 / 1024
        variable.set_auto_maskandscale(False)
        packed[:, 7] = -1
        variable[:] = packed.T.reshape(240, 4, 6)
    same("packed.nc", ranks=2)
    lines = [",".join(['""', *(f'"V{i}"' for i in range(240))])]
    lines += [f'"{2000 + t}-01-01",' + ",".join(map(str, row)) for t, row in enumerate(snapshots)]
    Path("table.csv").write_text("\n".join(lines).replace("nan", "NA"))
    same("table.csv")
    np.save("early.npy", np.r_[snapshots[-2:] + 9, snapshots[:10]])
    np.save("late.npy", snapshots[10:])
    same(None, "--snapshots", "early.npy", "late.npy", snapshots__range="2:")
    np.savetxt("places.csv", np.arange(240), header="x", comments="")
    same(snapshots.T, "--coordinates", "places.csv")


def test_stations_in_another_order_are_refused(design):
    snapshots = waves(12, cells=3)
    np.savetxt("a.csv", snapshots, delimiter=",", header="north,south,west", comments="")
    np.savetxt("b.csv", snapshots, delimiter=",", header="north,west,south", comments="")
    Path("places.csv").write_text("station,x,y\nnorth,0,1\nsouth,0,-1\nwest,-1,0\n")
    design("a.csv", "--coordinates", "places.csv", points=2)
    assert "order" in design("b.csv", "--coordinates", "places.csv", points=2, status=2).stderr
    assert "order" in design(None, "--snapshots", "a.csv", "b.csv", points=2, status=2).stderr


def test_a_dry_run_says_what_to_ask_slurm_for(design):
    assert "#SBATCH --mem-per-cpu" in design(waves(), "--dry-run").stdout
    assert not Path("d.h5").exists()


def test_low_rank_data_with_constant_and_repeated_cells(design, fit):
    snapshots = np.tile(waves(cells=120, rank=3, noise=0), 3)
    snapshots[:, :20] = 2.5
    np.save("places.npy", np.tile(np.arange(120.0), 3)[:, None])
    chosen = []
    for ranks in (3, 1):
        design(snapshots, "--coordinates", "places.npy", ranks=ranks)
        chosen.append(read("d.h5", "design/index"))
    assert chosen[0].tolist() == chosen[1].tolist()
    assert len(set(chosen[0] % 120)) == 8
    fit(snapshots[:3, chosen[0]])
    np.testing.assert_allclose(read("f.h5", "fit/field"), snapshots[:3], atol=1e-5)
    assert read("f.h5", "fit/std")[:20].max() < 1e-9


def test_cells_with_gaps_get_no_sensor_and_are_reconstructed(design, fit):
    truth = waves(60)
    snapshots = truth[:50].copy()
    snapshots[::3, ::6] = snapshots[:, 100] = snapshots[17] = np.nan
    run = design(snapshots, points=12)
    sensors = read("d.h5", "design/index")
    assert (
        (sensors % 6).all()
        and "40 of them have gaps" in run.stdout
        and "had no values" in run.stdout
    )
    fit(truth[50:, sensors])
    miss = read("f.h5", "fit/field") - truth[50:]
    assert np.isnan(miss[:, 100]).all()
    assert miss[:, ::6].std() < 0.1 * truth.std()


def test_fit_copes_with_gaps_and_flags_strange_readings(design, fit):
    snapshots = waves(90, rank=6)
    design(snapshots[:80], points=10)
    readings = snapshots[80:86, read("d.h5", "design/index")]
    readings[1, :2] = readings[2] = np.nan
    readings[4, 3] += 1
    run = fit(readings)
    assert read("f.h5", "fit/outside").tolist() == [0, 0, 0, 0, 1, 0]
    assert "outside" in run.stdout and "no reading at all" in run.stdout
    fields, std = read("f.h5", "fit/field"), read("f.h5", "fit/std")
    np.testing.assert_allclose(fields[:2], snapshots[80:82], atol=0.05)
    np.testing.assert_allclose(fields[2], read("d.h5", "snapshots/mean"))
    assert std[0].mean() < std[1].mean() < std[2].mean()
    assert "r.npy" in fit(np.ones((3, 7)), status=2).stderr


@pytest.mark.heavy
def test_a_target_error_finds_few_sensors_or_is_missed(design):
    snapshots = waves(100)
    design(snapshots, points=None, design__error=0.1)
    count = len(read("d.h5", "design/index"))
    assert read("d.h5", "validation")["error"] <= 0.1
    design(snapshots, points=count - 2)
    assert read("d.h5", "validation")["error"] > 0.1
    design(snapshots, points=4, design__error=0.01, status=3)
    assert not read("d.h5", "certificate")["target_met"]


def test_a_target_for_mu_is_reached(design):
    design(waves(), "--mu", 1.01, points=None)
    assert read("d.h5", "certificate")["mu"] <= 1.01


@pytest.mark.heavy
def test_variables_are_scaled_and_need_not_be_measured(design, fit):
    both = waves(50, cells=400, rank=8)
    np.save("u.npy", both[:45, ::2])
    chosen = []
    for factor in (1, 1024):
        np.save("p.npy", factor * both[:45, 1::2])
        design(None, points=5, snapshots__file='{u = "u.npy", p = "p.npy"}', ranks=2)
        chosen.append(read("d.h5", "design/index"))
    assert chosen[0].tolist() == chosen[1].tolist()
    truth = np.stack([both[45:, ::2], 1024 * both[45:, 1::2]], axis=-1)
    fit(truth[:, chosen[0]])
    np.testing.assert_allclose(read("f.h5", "fit/p"), truth[..., 1], atol=0.1 * truth[..., 1].std())

    design(None, points=16, snapshots__file='{u = "u.npy", p = "p.npy"}', snapshots__observe="p")
    fit(truth[:, read("d.h5", "design/index"), 1])
    miss = read("f.h5", "fit/u") - truth[..., 0]
    assert miss.std() < 0.05 * truth[..., 0].std()
    assert read("f.h5", "fit/u_std").mean() < 10 * miss.std()


def test_noisy_sensors_are_not_interpolated(design, fit):
    snapshots = waves(70, rank=3)
    design(snapshots[:60], points=20, space__noise=0.3)
    sensors = read("d.h5", "design/index")
    fit(snapshots[60:, sensors] + 0.3 * np.random.default_rng(1).normal(size=(10, 20)))
    assert (read("f.h5", "fit/field") - snapshots[60:])[:, sensors].std() < 0.2


def test_constraints_and_certify_work_on_snapshots(design):
    snapshots = waves()
    design(
        snapshots,
        constraints__fixed="[3, 200]",
        constraints__allowed="x > 100",
        constraints__spacing=12,
    )
    sensors = read("d.h5", "design/index")
    assert sensors[:2].tolist() == [3, 200] and sensors[2:].min() > 100
    assert np.diff(np.sort(sensors)).min() >= 12
    Path("d.h5").rename("first.h5")
    design(snapshots, "--design", "first.h5", points=None, command="certify")
    assert read("d.h5", "design/index").tolist() == sensors.tolist()
    assert read("d.h5", "validation")["error"] < 0.5


@pytest.mark.heavy
def test_a_climatology_with_sea_ice_keeps_its_grid(design):
    design(
        COADS, "--variable", "SST", points=3, snapshots__weights="area", dictionary__where="lat > 0"
    )
    mean = read("d.h5", "snapshots/mean")
    assert mean.shape == (90, 180) and np.isnan(mean[:45]).all() and np.isfinite(mean).sum() > 3000


@pytest.mark.parametrize(
    "snapshots, keys, message",
    [
        (WINDS, {}, "--variable from: UWND, VWND"),
        (waves(3), {}, "too few snapshots"),
        (np.full((9, 20), np.nan), {}, "no usable cell"),
        (np.where(np.eye(9), np.nan, 1.0), {}, "no usable cell"),
        (np.ones((9, 20)), {}, "the same"),
        (waves(), {"snapshots__holdout": "1-5"}, "snapshots.holdout"),
        (waves(), {"snapshots__axis": 2}, "is no axis"),
        (waves(), {"snapshots__observe": "p"}, "is none of"),
        (waves(), {"space__length": 3}, "space.length"),
        (waves(), {"space__kind": "matern"}, "coordinates"),
    ],
)
def test_bad_input_is_named(design, snapshots, keys, message):
    assert message in design(snapshots, status=2, **keys).stderr
