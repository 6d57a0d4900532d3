#!/bin/sh
# Prints the licences and notices of all that is linked into the binary.
set -eu
show() {
	printf '\n======== %s\n' "$1"
	files=$(find "$2" -maxdepth 1 -type f ! -name '*.sh' ! -name '*.go' | grep -iE '/[^/]*(licen[cs]e|notice|copying|patents)[^/]*$' | sort)
	[ -n "$files" ] || { echo "$1 has no licence file" >&2; exit 1; }
	echo "$files" | while IFS= read -r file; do
		printf '\n-- %s\n\n' "${file##*/}"
		cat "$file"
	done
}

cat <<'TEXT'
Tidemark includes the software below. The source of each Go module can be had
with `go mod download NAME@VERSION`. go-sqlite3 includes SQLite, which is in the
public domain. DuckDB includes further libraries, whose licences are in the
folders third_party and extension of https://github.com/duckdb/duckdb.
TEXT
show "Go $(go env GOVERSION)" "$(go env GOROOT)"
modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/tidemark)
echo "$modules" | sort -u | while read -r module dir; do
	show "$module" "$dir"
done
