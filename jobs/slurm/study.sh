#!/bin/bash
# A study as an array of PARTS jobs, and a job that then merges them. Run it, not sbatch:
#
#     ./study.sh JOB.toml OUT.h5 PARTS [SBATCH_OPTION...]
#
# To repeat some parts, add --array=3,7. Finished parts are left alone, and stopped ones resume.
# Export SONDE_LAUNCHER=mpirun where srun cannot start your MPI.

#SBATCH --account=ACCOUNT
#SBATCH --partition=PARTITION
#SBATCH --ntasks=16
#SBATCH --mem-per-cpu=2G
#SBATCH --time=01:00:00
#SBATCH --open-mode=append

set -euo pipefail
if (($# < 3)) || [[ ! $3 =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 JOB.toml OUT.h5 PARTS [SBATCH_OPTION...]" >&2
  exit 2
fi
job=$1 out=$2 parts=$3
shift 3
folder=${out%.h5}-parts
read -ra launcher <<<"${SONDE_LAUNCHER:-srun --mpi=pmix}"

case ${1:-} in
  part)
    k=$SLURM_ARRAY_TASK_ID
    exec "${launcher[@]}" sonde study "$job" --part "$k/$parts" -o "$folder/$k-of-$parts.h5"
    ;;
  merge)
    exec "${launcher[@]}" sonde merge "$folder"/*-of-"$parts".h5 -o "$out"
    ;;
esac

array=--array=0-$((parts - 1))
options=(--parsable --job-name="sonde-$(realpath -m -- "$out" | cksum | cut -d' ' -f1)")
for option in "$@"; do
  if [[ $option == --array=* ]]; then array=$option; else options+=("$option"); fi
done
mkdir -p -- "$folder"
logs=${folder//%/%%}

array_id=$(sbatch --output="$logs/%a.log" "${options[@]}" "$array" "$0" "$job" "$out" "$parts" part)
# Jobs of one output share a name, so `singleton` also waits for the parts of earlier submissions.
merge_id=$(sbatch --output="$logs/merge.log" "${options[@]}" --nodes=1 --ntasks=1 \
  --dependency="afterany:${array_id%%;*},singleton" "$0" "$job" "$out" "$parts" merge)
echo "Parts: job $array_id. Merge: job $merge_id. Logs: $folder"
