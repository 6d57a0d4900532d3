#!/bin/sh
# Packs a binary for this machine, with its manual, into an archive and a .deb.
# Run it from the repository's root, as: package.sh BINARY FOLDER
set -eu
umask 022
binary=$1 out=$2
version=$("$binary" version)
version=${version##* }
case $version in
v[0-9]*) version=${version#v} ;;
*) echo "the binary's version is $version; outside a git checkout, give one: make dist VERSION=v1.2.3" >&2 && exit 1 ;;
esac
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# put MODE FILE copies standard input.
put() { mkdir -p "$(dirname "$2")" && cat >"$2" && chmod "$1" "$2"; }

# The archive is laid out as a prefix, such as /usr/local.
name=tidemark-$version-$(go env GOOS)-$(go env GOARCH)
tree=$work/$name
put 755 "$tree/bin/tidemark" <"$binary"
"$binary" completion bash | put 644 "$tree/share/bash-completion/completions/tidemark"
"$binary" completion zsh | put 644 "$tree/share/zsh/site-functions/_tidemark"
"$binary" completion fish | put 644 "$tree/share/fish/vendor_completions.d/tidemark.fish"
mkdir -p "$tree/share/man/man1" "$tree/share/doc/tidemark"
go run ./internal/manual/generate -man "$tree/share/man/man1" -version "v$version"
gzip -9n "$tree"/share/man/man1/*
cp -R README.md CHANGELOG.md LICENSE docs examples "$tree/share/doc/tidemark"
sh packaging/notices.sh >"$tree/share/doc/tidemark/NOTICES"
sed 's,/usr/bin/,/usr/local/bin/,' packaging/systemd/tidemark.service | put 644 "$tree/lib/systemd/system/tidemark.service"
put 644 "$tree/lib/sysusers.d/tidemark.conf" <packaging/systemd/sysusers.conf
put 644 "$tree/lib/tmpfiles.d/tidemark.conf" <packaging/systemd/tmpfiles.conf
chmod -R u+w,go=u-w "$tree"
mkdir -p "$out"
tar -C "$work" --owner=0 --group=0 --numeric-owner -czf "$out/$name.tar.gz" "$name"
echo "$out/$name.tar.gz"

if ! command -v dpkg-shlibdeps >/dev/null; then
	echo "no .deb, which needs Debian's package dpkg-dev" >&2
	exit 0
fi
root=$work/root
mkdir "$root"
mv "$tree" "$root/usr"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
put 644 "$root/usr/lib/systemd/system/tidemark.service" <packaging/systemd/tidemark.service
cat LICENSE "$root/usr/share/doc/tidemark/NOTICES" | put 644 "$root/usr/share/doc/tidemark/copyright"
version=$(echo "$version" | tr - '~') # so that a build before a release sorts before it
arch=$(dpkg --print-architecture)
put 644 "$work/debian/control" </dev/null # dpkg-shlibdeps wants one
depends=$(cd "$work" && dpkg-shlibdeps -O root/usr/bin/tidemark 2>/dev/null)
put 644 "$root/DEBIAN/control" <<CONTROL
$(cat packaging/debian/control)
Version: $version
Architecture: $arch
Maintainer: ${MAINTAINER:-Tidemark maintainers}
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${depends#shlibs:Depends=}
CONTROL
put 755 "$root/DEBIAN/postinst" <packaging/debian/postinst
put 755 "$root/DEBIAN/prerm" <packaging/debian/prerm
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$out/tidemark_${version}_$arch.deb" >/dev/null
echo "$out/tidemark_${version}_$arch.deb"
