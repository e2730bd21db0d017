"""The baseline for `logdet`: SciPy's pivoted QR of the basis values, which picks d points.

usage: OPENBLAS_NUM_THREADS=1 pivoted_qr.py CLOUD.h5 DEGREE
"""

import json
import sys
import time

import h5py
import numpy as np
from greedy import basis
from scipy import linalg

if __name__ == "__main__":
    with h5py.File(sys.argv[1]) as file:
        values = np.asfortranarray(basis(file["points"][:], int(sys.argv[2])).T)
    start = time.perf_counter()
    pivots = linalg.qr(values, mode="raw", pivoting=True, overwrite_a=True, check_finite=False)[2]
    seconds = time.perf_counter() - start
    print(json.dumps({"index": pivots[: len(values)].tolist(), "seconds": seconds}))
