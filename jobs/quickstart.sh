#!/bin/bash
# Sets up Debian 12, builds sonde, and runs two examples on NOAA data into build/quickstart/.
set -euo pipefail
cd "$(dirname "$0")/.."

SONDE_TARGETS=sonde jobs/build.sh ferret-datasets
data=/usr/share/ferret-vis/data
out=build/quickstart
mkdir -p $out

show_and_run() {
  printf '\n$ %s\n' "$*"
  "$@"
}

# Debian's Python packages serve Debian's Python, which may not be first on PATH.
PATH=/usr/bin:$PATH

show_and_run build/sonde design jobs/buoys.toml --force -o $out/buoys.h5
show_and_run build/sonde-plot $out/buoys.h5 -o $out/buoys.png

show_and_run build/sonde design --snapshots $data/monthly_navy_winds.cdf --variable UWND \
  --points 40 --force -o $out/winds.h5
show_and_run build/sonde-plot $out/winds.h5 -o $out/winds.png

printf '\nThe designs and their pictures are in %s.\n' $out
