"""Jobs for design and certify, their results, and a plain dense certificate to check them by."""

import itertools
import json
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
from numpy.polynomial import legendre

EARTH_KM = 6371.0088
RELIEF = {"file": "/usr/share/ferret-vis/data/etopo120.cdf", "grid": "ROSE", "where": "ROSE < 0"}
OCEAN = {"dictionary": RELIEF, "space": {"kind": "matern", "length": 3000},
         "subspace": {"kind": "eigen", "dimension": 6, "landmarks": 120}}


def job(**tables):
    """Writes job.toml. Tables that are left out are those of quadratics on cloud.npy."""
    tables = {"dictionary": {"file": "cloud.npy"}, "space": {"kind": "h1"},
              "subspace": {"kind": "polynomial", "degree": 2}, **tables}
    lines = []
    for name, keys in tables.items():
        lines += [f"[{name}]"] + [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    Path("job.toml").write_text("\n".join(lines) + "\n")
    return "job.toml"


def cloud(size=400, seed=0):
    points = np.random.default_rng(seed).uniform(-1, 1, (size, 2))
    np.save("cloud.npy", points)
    return points


def read(path):
    """The datasets and attributes of /design, with those of /certificate as `certificate`."""
    with h5py.File(path) as file:
        columns = {name: item.asstr()[()].tolist() if h5py.check_string_dtype(item.dtype)
                   else item[()] for name, item in file["design"].items()}
        return SimpleNamespace(**columns, **file["design"].attrs,
                               certificate=SimpleNamespace(**file["certificate"].attrs))


def design(sonde, *options, output="out.h5", ranks=1, status=0, **tables):
    done = sonde("design", job(**tables), *options, "-o", output, "--force", ranks=ranks,
                 status=status)
    result = read(output)
    result.summary = done.stdout
    return result


def refusal(sonde, *arguments, ranks=1):
    """The one message of a run that exits 2 and leaves no file behind."""
    before = set(Path().iterdir())
    done = sonde(*arguments, *(() if "-o" in arguments else ("-o", "bad.h5")), ranks=ranks,
                 status=2)
    messages = [line for line in done.stderr.splitlines() if line.startswith("sonde:")]
    assert len(messages) == 1 and done.stdout == "", done.stderr
    assert set(Path().iterdir()) == before
    return messages[0]


def h1_gramian(points, degree):
    """G = B'K^+ B for polynomials of a total degree in h1 on [-1, 1]^D."""
    nodes, weights = legendre.leggauss(degree + 1)
    values = legendre.legvander(nodes, degree)
    slopes = legendre.legval(nodes, legendre.legder(np.eye(degree + 1))).T
    gram = (values.T * weights / 2) @ values + (slopes.T * weights / 2) @ slopes
    factors = [np.linalg.solve(np.linalg.cholesky(gram), legendre.legvander(x, degree).T)
               for x in points.T]
    basis = np.array([np.prod([f[j] for f, j in zip(factors, powers)], axis=0)
                      for powers in itertools.product(range(degree + 1), repeat=len(factors))
                      if sum(powers) <= degree]).T
    low, high = np.minimum(points[:, None], points), np.maximum(points[:, None], points)
    kernel = (2 * np.cosh(1 + low) * np.cosh(1 - high) / np.sinh(2)).prod(axis=2)
    return basis.T @ np.linalg.pinv(kernel, 1e-13, hermitian=True) @ basis


def h1_mu(points, degree=2):
    least = np.linalg.eigvalsh(h1_gramian(points, degree))[0]
    return least**-0.5 if least > 1e-12 else np.inf


def kilometres(a, b):
    """Along the surface, between rows of (lon, lat)."""
    a, b = np.radians(a), np.radians(b)
    halves = np.sin((a - b) / 2) ** 2
    across = np.cos(a[..., 1]) * np.cos(b[..., 1])
    return 2 * EARTH_KM * np.arcsin(np.sqrt(halves[..., 1] + across * halves[..., 0]))
