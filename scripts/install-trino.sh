#!/bin/sh
# Installs conda-forge's Trino and SeaweedFS, which the tests of the Trino mart
# and source start, into $TRINO_ENV or the user's cache, if they are missing.
set -eu

case "$(uname)" in
Darwin) cache="$HOME/Library/Caches" ;;
*) cache="${XDG_CACHE_HOME:-$HOME/.cache}" ;;
esac
home="${TRINO_ENV:-$cache/tidemark/trino}"
[ -d "$home/opt/trino-server" ] && [ -x "$home/bin/weed" ] && exit 0
if ! command -v micromamba >/dev/null; then
	echo "the Trino tests need micromamba, to install trino-server and seaweedfs from conda-forge" >&2
	exit 1
fi
micromamba create --quiet --yes --prefix "$home" --override-channels --channel conda-forge trino-server=434 seaweedfs
