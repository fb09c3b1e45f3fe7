#!/bin/sh
# Checks the policy in this folder, and prints a report on how it differs from the one on BASE.
# usage: check-limits.sh BASE
set -eu
old=$(mktemp)
trap 'rm -f "$old"' EXIT
git show "$1:./policy.json" >"$old"

tokenweir check policy.json >&2
tokenweir test policy.json policy.tests.json >&2
tokenweir diff "$old" policy.json typical-day.csv --format markdown \
  --max-newly-denied 1% --max-newly-allowed 1%
