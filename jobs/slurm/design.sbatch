#!/bin/bash
# A design on many nodes. `sonde design JOB.toml --dry-run` tells what to ask for.
#
#     sbatch [SBATCH_OPTION...] design.sbatch JOB.toml -o OUT.h5
#
# Submit it again after a time-out, and it resumes; after success, and it does nothing.
# Export SONDE_LAUNCHER=mpirun where srun cannot start your MPI.

#SBATCH --account=ACCOUNT
#SBATCH --partition=PARTITION
#SBATCH --job-name=sonde-design
#SBATCH --ntasks=256
#SBATCH --mem-per-cpu=2G
#SBATCH --time=01:00:00
#SBATCH --open-mode=append

read -ra launcher <<<"${SONDE_LAUNCHER:-srun --mpi=pmix}"
exec "${launcher[@]}" sonde design "$@"
