#!/bin/sh
# Remakes the seven figures of Trunschke and Nouy in FOLDER, with sonde and sonde-plot from PATH.
# Run it again to resume: finished studies are kept.
#
#   jobs/paper/remake.sh FOLDER [OPTIONS OF sonde study]
#   LAUNCHER="mpirun -n 2" jobs/paper/remake.sh figures
set -eu
folder=${1:?usage: remake.sh FOLDER [OPTIONS OF sonde study]}
shift
mkdir -p "$folder"
for job in "$(dirname "$0")"/figure?.toml; do
  name=$folder/$(basename "$job" .toml)
  ${LAUNCHER:-} sonde study "$job" "$@" -o "$name.h5"
  sonde-plot "$name.h5" -o "$name.png"
done
