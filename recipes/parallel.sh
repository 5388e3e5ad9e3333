#!/usr/bin/env bash
# Spreads a run over GNU Parallel, a shard for each job, and prints the report of the whole.
#
#   recipes/parallel.sh SHARDS DIR INPUT... [OPTION...]
#
# To use other machines that have shirr and see the same folders:  PARALLEL='--sshlogin a,b --workdir .'
# Run it again to resume. More shards than cores keep every core busy to the end.
set -euo pipefail
if (($# < 3)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 SHARDS DIR INPUT... [OPTION...]" >&2
    exit 2
fi
shards=$1 out=$2
shift 2

# Parallel would read a name such as {} in the command as a placeholder, so the user's words come as arguments.
words=()
for word in --output "$out" "$@"; do
    words+=(::: "$word")
done
status=0
seq -f "--shard=%.0f/$shards" "$shards" | parallel shirr compile --jobs 1 :::: - "${words[@]}" >/dev/null || status=1
shirr report "$out"
exit "$status"
