#!/bin/bash
# A design or study of any length: ten minutes before the time limit it saves its state, and goes
# back into the queue.
#
#     sbatch [SBATCH_OPTION...] requeue.sbatch design JOB.toml -o OUT.h5
#
# Export SONDE_LAUNCHER=mpirun where srun cannot start your MPI.

#SBATCH --account=ACCOUNT
#SBATCH --partition=PARTITION
#SBATCH --job-name=sonde
#SBATCH --ntasks=256
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@600
#SBATCH --requeue
#SBATCH --open-mode=append

read -ra launcher <<<"${SONDE_LAUNCHER:-srun --mpi=pmix}"
"${launcher[@]}" sonde "$@" &
run=$!

# Both launchers pass USR1 on to the ranks.
warned=false
trap 'warned=true; kill -USR1 $run' USR1

# The signal ends `wait` early.
while kill -0 $run 2>/dev/null; do wait $run; done
wait $run
status=$?

# A cancelled job stops with 75 too, and must stay cancelled.
if $warned && ((status == 75)); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
