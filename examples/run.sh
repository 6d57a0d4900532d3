#!/bin/sh
# Runs the commands of an example's README on a copy of it.
set -eu
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$1"/. "$copy"
cd "$copy"
sed -n 's/^\$ //p' README.md | while IFS= read -r command; do
	printf '\n$ %s\n' "$command"
	sh -c "$command" </dev/null
done
