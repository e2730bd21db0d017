"""[constraints] and design.extend."""

import csv
import re
from pathlib import Path

import netCDF4
import numpy as np
import pytest

from designs import OCEAN, RELIEF, cloud, design, h1_mu, job, kilometres, refusal
from runs import assert_same_results, datasets

CONSTRAINTS = {"fixed": [7, 300], "allowed": "x > -0.7", "forbidden": "x^2 + y^2 < 0.2",
               "spacing": 0.3, "cost": "2 + y", "budget": 30}


def assert_constraints_hold(result, candidates):
    np.testing.assert_array_equal(result.points, candidates[result.index])
    assert list(result.index[:2]) == [7, 300] and list(result.campaign[:3]) == [0, 0, 1]
    x, y = result.points[2:].T
    assert (x > -0.7).all() and (x**2 + y**2 >= 0.2).all()
    distances = np.linalg.norm(result.points[2:, None] - result.points, axis=2)
    assert (np.sort(distances)[:, 1] >= 0.3).all()
    assert result.spent == pytest.approx((2 + y).sum()) and result.spent <= 30
    assert result.certificate.mu == pytest.approx(h1_mu(result.points), rel=1e-7)


@pytest.mark.parametrize("seed, method", enumerate(["eta", "logdet", "worst-case", "sivs"]))
def test_each_method_keeps_all_constraints(sonde, seed, method):
    candidates = cloud(seed=seed)
    result = design(sonde, design={"method": method, "points": 11}, constraints=CONSTRAINTS)
    assert_constraints_hold(result, candidates)


def test_auto_keeps_them_alike_on_any_rank_count(sonde):
    candidates = cloud()
    for ranks in 1, 2, 3:
        result = design(sonde, output=f"{ranks}.h5", ranks=ranks, design={"points": 11},
                        constraints=CONSTRAINTS)
    assert_constraints_hold(result, candidates)
    assert_same_results("2.h5", "1.h5")
    assert_same_results("3.h5", "1.h5")


def test_a_budget_alone_is_spent(sonde):
    candidates = cloud()
    result = design(sonde, constraints={"cost": "2 + y", "budget": 20})
    cheapest_left = 2 + np.delete(candidates, result.index, axis=0)[:, 1].min()
    assert 20 - cheapest_left < result.spent <= 20 and result.certificate.target_met


@pytest.mark.parametrize("key, value", [("spacing", 1.2), ("budget", 5), ("allowed", "x > 0.98")])
def test_the_constraint_that_binds_is_named(sonde, key, value):
    cloud()
    result = design(sonde, status=3, design={"points": 12}, constraints={key: value})
    assert 0 < len(result.index) < 12 and f"constraints.{key}" in result.summary


def test_a_constraint_that_excludes_nothing_is_pointed_out(sonde):
    result = design(sonde, **OCEAN, design={"points": 6},
                    constraints={"forbidden": "lon < -120", "allowed": "ROSE < -3000"})
    assert "constraints.forbidden excludes no candidate" in result.summary
    assert "constraints.allowed" not in result.summary


def test_existing_sensors_snap_to_the_nearest_ocean_cell(sonde):
    sites = np.array([[-155.3, 0.4], [19.9, -45.2], [2.1, 86.1], [-71.6, -33.1]])
    rows = [f"{lat},s{i},{lon}" for i, (lon, lat) in enumerate(sites)]
    Path("sites.csv").write_text("\n".join(["Latitude,name,Longitude", *rows]))
    result = design(sonde, ranks=2, **OCEAN, design={"points": 8},
                    constraints={"fixed": "sites.csv", "allowed": "lat > 5"})
    with netCDF4.Dataset(RELIEF["file"]) as file:
        lat, lon = (np.array(file[name]) for name in file["ROSE"].dimensions)
        land = np.array(file["ROSE"]).ravel() >= 0
    cells = np.stack(np.meshgrid(lon, lat), axis=-1).reshape(-1, 2)
    distances = np.where(land, np.inf, kilometres(sites[:, None], cells))
    np.testing.assert_array_equal(result.index[:4], distances.argmin(axis=1))
    np.testing.assert_allclose(result.snap_distance, [*distances.min(axis=1), 0, 0, 0, 0])
    assert result.id[:5] == ["s0", "s1", "s2", "s3", "p5"]
    assert f"{distances.min(axis=1).max():.4g} km" in result.summary


def test_a_sensor_far_from_every_cell_is_named_unless_snap_allows_it(sonde):
    Path("sites.csv").write_text("name,lon,lat\nsea,-150,0\nsahara,10,23\n")
    tables = {**OCEAN, "design": {"points": 8}, "constraints": {"fixed": "sites.csv"}}
    message = refusal(sonde, "design", job(**tables), ranks=2)
    assert re.search(r"sites\.csv.*sahara.* km.*constraints\.snap", message)
    assert design(sonde, "--set", "constraints.snap=2000", **tables).snap_distance[1] > 1000
    standing = design(sonde, "--set", "constraints.snap=false", **tables)
    assert list(standing.index[:2]) == [-1, -1] and list(standing.points[1]) == [10, 23]


def test_an_extension_keeps_points_ids_and_order(sonde):
    cloud()
    Path("sites.csv").write_text("name,x,y\nP4,0.25,0.5\nmast,-0.5,-0.125\n")
    constraints = {"fixed": "sites.csv"}
    first = design(sonde, output="first.h5", design={"mu": 2}, constraints=constraints)
    count = len(first.id)
    assert list(first.index[:2]) == [-1, -1] and "p4" not in first.id

    tables = {"subspace": {"kind": "polynomial", "degree": 3}, "constraints": constraints}
    second = design(sonde, output="second.h5", design={"mu": 2, "extend": "first.h5"}, **tables)
    np.testing.assert_array_equal(second.points[:count], first.points)
    assert second.id[:count] == first.id and len(set(second.id)) == len(second.id) > count
    assert list(second.campaign) == [*first.campaign] + [2] * (len(second.id) - count)
    assert h1_mu(second.points, 3) <= 2 < h1_mu(second.points[:-1], 3)
    added = csv.DictReader(sonde("show", "second.h5", "--csv", "--new").stdout.splitlines())
    assert [row["id"] for row in added] == second.id[count:]

    third = design(sonde, design={"mu": 2, "extend": "second.h5"}, **tables)
    assert third.id == second.id
    assert len(sonde("show", "out.h5", "--csv", "--new").stdout.splitlines()) == 1


def test_a_robust_design_meets_its_target_without_any_one_point(sonde):
    cloud()
    points = design(sonde, design={"mu": 2, "robust": True}).points
    assert max(h1_mu(np.delete(points, i, axis=0)) for i in range(len(points))) <= 2


@pytest.mark.parametrize("constraints, sites, expected", [
    ({"fixed": [3, 400]}, "", r"constraints\.fixed.*400"),
    ({"fixed": list(range(9))}, "", r"design\.points.*9 fixed"),
    ({"fixed": "sites.csv"}, "x,y\n0,0\n0,1.5\n", r"sites\.csv.*1\.5.*space\.domain"),
    ({"fixed": "sites.csv"}, "name,x,y\na,0,0\na,0,1\n", r'two points are named "a"'),
    ({"allowed": "x > 2"}, "", r"constraints\.allowed.*none"),
    ({"cost": "x", "budget": 9}, "", r"constraints\.cost.*positive.*index"),
    ({"budget": 0.5}, "", r"no point can be placed.*constraints\.budget"),
], ids=["index", "count", "outside", "names", "nowhere", "cost", "budget"])
def test_bad_constraints_are_named(sonde, constraints, sites, expected):
    cloud()
    Path("sites.csv").write_text(sites)
    name = job(design={"points": 8}, constraints=constraints)
    assert re.search(expected, refusal(sonde, "design", name))


def test_a_fit_uses_fixed_points_between_the_candidates(sonde):
    candidates = cloud()
    Path("sites.csv").write_text("x,y\n0.25,0.5\n-0.5,-0.125\n")
    result = design(sonde, design={"points": 6}, constraints={"fixed": "sites.csv"})
    np.save("values.npy", 1 + result.points.prod(axis=1)[None])
    sonde("fit", "out.h5", "--values", "values.npy", "-o", "fit.h5")
    np.testing.assert_allclose(datasets("fit.h5")["fit/field"][0], 1 + candidates.prod(axis=1),
                               atol=1e-9)
