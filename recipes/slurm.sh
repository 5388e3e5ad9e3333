#!/usr/bin/env bash
# One task of a Slurm job array, which compiles one shard of a run. The array must count from 1.
#
#   job=$(sbatch --parsable --array=1-64 recipes/slurm.sh 64 DIR INPUT... [OPTION...])
#   sbatch --dependency="afterany:${job%%;*}" --wrap 'shirr report DIR'
#
# Each shard has a folder of its own under DIR, so the file system needs no locks between nodes. To finish the shards
# that the report names as missing, submit those alone with the same arguments, as in --array=7,12.
#
#SBATCH --job-name=shirr
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=4:00:00
#SBATCH --requeue
set -euo pipefail
if (($# < 3)) || [[ -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
    echo "usage: sbatch --array=1-SHARDS $0 SHARDS DIR INPUT... [OPTION...]" >&2
    exit 2
fi
shards=$1 out=$2
shift 2

exec shirr compile --shard "$SLURM_ARRAY_TASK_ID/$shards" --jobs "${SLURM_CPUS_PER_TASK:-1}" \
    --output "$out/$SLURM_ARRAY_TASK_ID" "$@"
