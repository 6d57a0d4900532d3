#!/bin/sh
# Usage: fuzz.sh TIME [REGEXP]. Runs the fuzz targets in turn, as go test takes one at a time.
status=0
for found in $(grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z0-9]+' internal | sed 's/func //' | grep -E "${2:-.}"); do
	echo "$found"
	go test "./$(dirname "$found")" -run '^$' -fuzz "^${found#*:}\$" -fuzztime "$1" -fuzzminimizetime 10x || status=1
done
exit $status
