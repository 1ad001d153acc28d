#!/bin/sh
# Check the raker in rake.awk through files. The exit status is the verdict.
# `sh check.sh 3` stops the raker after three sweeps, which is caught.
set -e
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

cvxmatch cases "$work/cases" --kind entropy
for case in "$work"/cases/*/; do
    awk -v sweeps="$1" -f "$(dirname "$0")/rake.awk" "$case/targets.csv" "$case/codes.csv" > "$case/answer.csv"
done
cvxmatch verify --cases "$work/cases"
