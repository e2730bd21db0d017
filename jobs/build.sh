#!/bin/bash
# Installs the Debian packages that are missing, as root or through sudo, and builds into build/.
#
#     jobs/build.sh [FURTHER_PACKAGE...]
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
  g++ cmake ninja-build pkg-config
  libopenmpi-dev libslepc-real-dev libhdf5-openmpi-dev libnetcdf-mpi-dev
  libopenblas-dev liblapacke-dev libsuitesparse-dev libhwy-dev libboost-dev libnanoflann-dev
  libcli11-dev libfmt-dev libmuparser-dev libtomlplusplus-dev libxxhash-dev libgtest-dev
  python3-h5py python3-matplotlib
  "$@"
)

missing=()
for package in "${packages[@]}"; do
  state=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $state == installed* ]] || missing+=("$package")
done
if ((${#missing[@]})); then
  echo "Installing ${missing[*]}"
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}"
fi

read -ra options <<<"${SONDE_CMAKE_OPTIONS:-}"
[[ -f build/CMakeCache.txt ]] || options=(-G Ninja -DSONDE_UNITY=ON "${options[@]}")
cmake -B build --log-level=WARNING "${options[@]}"
# shellcheck disable=SC2086  # a list of words
cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target ${SONDE_TARGETS:-all}
