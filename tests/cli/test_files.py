"""Files as other programs write them, and results as other programs read them."""

import csv
import io
import subprocess
import xml.etree.ElementTree as xml
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray

POINTS = np.random.default_rng(0).permutation(400)[:300].reshape(-1, 2) - 200.0
LON = np.arange(0.0, 360, 30)
LAT = np.arange(-60.0, 61, 20)
LAND = np.random.default_rng(1).random((len(LAT), len(LON))) < 0.4


def write_job(dictionary, points=8, length=100):
    Path("job.toml").write_text(
        f"[dictionary]\n{dictionary}\n[space]\nkind = 'matern'\nlength = {length}\n"
        f"[subspace]\nkind = 'eigen'\ndimension = 3\n[design]\nmethod = 'eta'\npoints = {points}\n"
    )


def design(sonde, dictionary, ranks=1, **job):
    write_job(dictionary, **job)
    sonde("design", "job.toml", "-o", "out.h5", "--force", ranks=ranks)
    with h5py.File("out.h5") as file:
        return file["design/index"][:], file["design/points"][:]


def refusal(sonde, dictionary, ranks=1):
    write_job(dictionary)
    message = sonde("design", "job.toml", "-o", "out.h5", ranks=ranks, status=2).stderr
    assert not list(Path().glob("out.h5*"))
    return message


def write_globe(name, form="NETCDF4", curvilinear=False):
    """Packed depths over two time steps, with a fill value on land."""
    with netCDF4.Dataset(name, "w", format=form) as file:
        for axis, length in [("time", None), ("j", len(LAT)), ("i", len(LON))]:
            file.createDimension(axis, length)
        east, north = np.meshgrid(LON, LAT)
        for plain, curved, values, units in [
            ("i", "TX", east + north / 10 if curvilinear else LON, "degrees_east"),
            ("j", "TY", north if curvilinear else LAT, "degrees_north"),
        ]:
            axes = ("j", "i") if curvilinear else (plain,)
            angle = file.createVariable(curved if curvilinear else plain, "f8", axes)
            angle[:], angle.units = values, units
        depth = file.createVariable("depth", "i2", ("j", "i"), fill_value=-1)
        depth.scale_factor, depth.add_offset = 0.5, 1000.0
        depth[:] = np.ma.array(1100 + east, mask=LAND)
        heat = file.createVariable("heat", "f4", ("time", "j", "i"))
        heat.missing_value = np.float32(-99.9)
        heat[:2] = np.ma.array([north, north], mask=[LAND & False, LAND])
        if curvilinear:
            depth.coordinates = "TX TY"


@pytest.mark.parametrize("kind", ["<f2", ">f4", ">f8", "<i2", ">i8"])
def test_npy_of_any_real_type_in_fortran_order(sonde, kind):
    np.save("p.npy", np.asfortranarray(POINTS.astype(kind)))
    index, points = design(sonde, "file = 'p.npy'")
    assert (points == POINTS[index]).all()


def test_hdf5_csv_and_npy_give_one_design_on_any_ranks(sonde):
    np.save("p.npy", POINTS)
    np.savetxt("p.txt", POINTS[:, ::-1], header="y x")
    with h5py.File("p.h5", "w") as file:
        file.create_dataset("mesh/nodes", data=POINTS.astype(">f4"), compression="gzip")
        file["names"] = np.array([b"ab", b"cd"])
    expected, _ = design(sonde, "file = 'p.npy'")
    assert (design(sonde, "file = 'p.txt'", ranks=2)[0] == expected).all()
    assert (design(sonde, "file = 'p.h5'", ranks=3)[0] == expected).all()


@pytest.mark.parametrize("curvilinear", [False, True])
def test_cells_of_a_packed_grid(sonde, curvilinear):
    write_globe("g.nc", curvilinear=curvilinear)
    expected = np.flatnonzero(~LAND & (LON < 150))
    keys = "file = 'g.nc'\ngrid = 'depth'\nwhere = 'depth < 1250'"
    index, points = design(sonde, keys, ranks=3, points=len(expected), length=1000)
    assert sorted(index) == list(expected)
    row, col = np.unravel_index(index, LAND.shape)
    assert (points == np.c_[LON[col] + curvilinear * LAT[row] / 10, LAT[row]]).all()


def test_a_cell_must_have_a_value_at_every_time(sonde):
    write_globe("g.nc", "NETCDF3_CLASSIC")
    index, _ = design(sonde, "file = 'g.nc'\ngrid = 'heat'", points=(~LAND).sum(), length=1000)
    assert sorted(index) == list(np.flatnonzero(~LAND))


@pytest.mark.parametrize(
    "form", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"]
)
def test_truncated_netcdf_is_named(sonde, form):
    write_globe("g.nc", form)
    design(sonde, "file = 'g.nc'\ngrid = 'depth'", length=3000)
    Path("out.h5").unlink()
    Path("cut.nc").write_bytes(Path("g.nc").read_bytes()[:-1])
    assert "truncated" in refusal(sonde, "file = 'cut.nc'\ngrid = 'depth'")


@pytest.mark.parametrize(
    "value, cause", [(np.nan, "NaN"), (np.inf, "inf"), (-9999, "fill"), (1e20, "fill")]
)
def test_a_bad_value_is_named_once_by_its_row(sonde, value, cause):
    points = POINTS.astype("f4")
    points[140, 1] = value
    np.save("p.npy", points)
    message = refusal(sonde, "file = 'p.npy'", ranks=2)
    assert message.count("p.npy[140, 1]") == 1 and cause in message


def test_the_wrong_array_is_named(sonde):
    write_globe("g.nc")
    with h5py.File("p.h5", "w") as file:
        file["turned"], file["names"] = POINTS.T, np.array([b"ab", b"cd"])
    assert "transposed" in refusal(sonde, "file = 'p.h5'")
    assert "text" in refusal(sonde, "file = 'p.h5'\nvariable = 'names'")
    assert "depth, heat" in refusal(sonde, "file = 'g.nc'")
    assert "`grid`" in refusal(sonde, "file = 'g.nc'\nvariable = 'depth'")


def test_named_columns_of_snapshots_must_follow_their_coordinates(sonde):
    values = np.random.default_rng(2).random((12, 3))
    np.savetxt("u.csv", values, delimiter=",", header="hill,lake,town", comments="")
    words = ["design", "--snapshots", "u.csv", "--coordinates", "p.csv", "--points=2", "-o", "a.h5"]
    Path("p.csv").write_text("name,x,y\nhill,0,0\ntown,1,0\nlake,0,1\n")
    assert "has lake where" in sonde(*words, status=2).stderr
    Path("p.csv").write_text("name,x,y\nhill,0,0\nlake,0,1\ntown,1,0\n")
    sonde(*words)


def test_show_lists_a_design_that_fit_reads_back(sonde):
    np.save("p.npy", POINTS / 7)
    Path("old.csv").write_text('name,x,y\n=1+1,0.1,0.2\n"a, ""b""",5,6\n')
    write_job("file = 'p.npy'", length=20)
    made = sonde("design", "job.toml", "--set", "constraints.fixed=old.csv", "-o", "out.h5")
    assert sonde("show", "out.h5").stdout == made.stdout
    rows = list(csv.DictReader(io.StringIO(sonde("show", "out.h5", "--csv").stdout)))
    assert [row["id"] for row in rows[:2]] == ["'=1+1", 'a, "b"']
    with h5py.File("out.h5") as file:
        assert [[float(row[a]) for a in "xy"] for row in rows] == file["design/points"][:].tolist()
    assert sonde("show", "out.h5", "--csv", "--new").stdout.count("\n") == 1 + len(rows) - 2

    with open("read.csv", "w", newline="") as table:
        writer = csv.DictWriter(table, [*rows[0], "heat"])
        writer.writeheader()
        writer.writerows({**row, "heat": row["index"]} for row in reversed(rows))
    sonde("fit", "out.h5", "--values", "read.csv", "--xdmf", "-o", "a<&b.h5", ranks=2)
    with h5py.File("a<&b.h5") as file:
        index = [int(row["index"]) for row in rows[2:]]
        np.testing.assert_allclose(file["fit/field"][0][index], index, atol=1e-6)
        stored = xml.parse("a<&b.xdmf").findall(".//DataItem[@Format='HDF']")
        assert "a<&b.h5:/fit/field" in [item.text for item in stored]
        for item in stored:
            shape = file[item.text.split(":")[1]].shape
            assert item.get("Dimensions") == " ".join(map(str, shape))
        assert (file["xdmf/points"][:] == np.c_[POINTS / 7, 0 * POINTS[:, 0]]).all()


def test_netcdf_tools_open_fields_with_their_coordinates(sonde):
    write_globe("g.nc", curvilinear=True)
    design(sonde, "file = 'g.nc'\ngrid = 'depth'", length=3000)
    np.save("values.npy", np.ones((2, 8)))
    sonde("fit", "out.h5", "--values", "values.npy", "-o", "fit.h5", ranks=3)
    for name in ["out.h5", "fit.h5"]:
        header = subprocess.run(["ncdump", "-h", name], capture_output=True, text=True, check=True)
        assert "phony" not in header.stdout
    with netCDF4.Dataset("fit.h5") as file, netCDF4.Dataset("g.nc") as source:
        field = file["fit/field"]
        assert field.dimensions[1:] == ("j", "i") and field.coordinates == "TX TY"
        assert (field[1].mask == LAND).all()
        assert (file["fit/TX"][:] == source["TX"][:]).all()
        assert file["fit/TX"].units == "degrees_east"
    with xarray.open_dataset("fit.h5", group="fit", engine="netcdf4") as fit:
        assert set(fit["field"].coords) >= {"TX", "TY"}
        assert (fit["field"].isnull() == LAND).all() and list(fit["label"]) == ["0", "1"]
    with xarray.open_dataset("out.h5", group="design", engine="netcdf4") as points:
        assert points["points"].sel(axis="lat").sizes == {"point": 8}


def test_whole_fields_and_places_may_come_on_grids(sonde):
    write_globe("g.nc")
    design(sonde, "file = 'g.nc'\ngrid = 'depth'", length=3000)
    fit = ["fit", "out.h5", "--variable", "depth", "--force", "-o", "fit.h5", "--values"]
    sonde(*fit, "g.nc")
    with h5py.File("fit.h5") as file:
        expected = file["fit/field"][:]
    with xarray.open_dataset("g.nc") as source:
        source[["depth"]].isel(j=slice(None, None, -1)).to_netcdf("turned.nc")
    sonde(*fit, "g.nc", "--at", "turned.nc")
    with h5py.File("fit.h5") as file:
        np.testing.assert_array_equal(file["fit/field"][:][:, ::-1], expected)
    assert "another grid" in sonde(*fit, "turned.nc", status=2).stderr


@pytest.mark.parametrize("command, job", [
    ("design", "space = {kind = 'l2', measure = ['uniform', 'uniform']}\nsubspace.degree = 1\n"
               "design.points = 5"),
    ("design", "snapshots = {file = 'u.npy', coordinates = 'p.npy'}\ndesign.points = 3"),
    ("study", "space.kind = 'h1'\nstudy = {kind = 'phase', dimensions = [2], trials = 3}"),
])
def test_xarray_opens_every_group_of_the_other_results(sonde, command, job):
    np.save("p.npy", POINTS)
    np.save("u.npy", np.sin(np.outer(np.arange(20), POINTS[:, 0]) / 500))
    Path("job.toml").write_text(job)
    sonde(command, "job.toml", "-o", "out.h5")
    with netCDF4.Dataset("out.h5") as file:
        groups = list(file.groups)
    assert command in groups
    for group in groups:
        dimensions = xarray.load_dataset("out.h5", group=group, engine="netcdf4").dims
        assert not any(name.startswith("phony") for name in dimensions)
