#!/bin/bash
# Sets up Debian 12, builds sonde, and runs all tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
  ferret-datasets netcdf-bin dpkg-dev file git time
  python3-pytest python3-pytest-xdist python3-psutil python3-scipy python3-mpmath
  python3-netcdf4 python3-xarray
)
# The tests of the Slurm scripts start their own Slurm, which only root can.
((EUID != 0)) || packages+=(slurmctld slurmd slurm-client munge)
jobs/build.sh "${packages[@]}"

. tests/environment.sh
ctest --test-dir build --output-on-failure
/usr/bin/python3 -m pytest --numprocesses "$(nproc)" --maxprocesses 8 --dist loadfile -ra tests/cli "$@"
