#!/bin/sh
# Runs a short test on Trino if the back end, the planner or the dialects have
# changed: since the commit $CI_BASE, or else since it last passed on this machine.
set -eu

paths="go.mod internal/mart internal/plan internal/load internal/sqltext internal/trino internal/source/trino internal/testkit/trinotest"
passed="${XDG_CACHE_HOME:-$HOME/.cache}/tidemark/trino-passed"
# shellcheck disable=SC2086
state=$(git ls-files -co --exclude-standard $paths | sort | xargs cat | git hash-object --stdin)
# shellcheck disable=SC2086
if { [ -n "${CI_BASE:-}" ] && git diff --quiet "$CI_BASE" -- $paths; } || [ "$(cat "$passed" 2>/dev/null)" = "$state" ]; then
	echo "nothing that the Trino mart depends on has changed"
	exit 0
fi
make test-trino RUN='TrinoContract|TrinoChinook'
mkdir -p "$(dirname "$passed")"
echo "$state" >"$passed"
