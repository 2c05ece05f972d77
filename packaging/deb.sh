# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# What the packages share. Each is put together in $stage.

set -euo pipefail
umask 022

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$top/tools/Cargo.toml")
maintainer="The hwsampler authors <${DEBEMAIL:-hwsampler@example.org}>"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
chmod 755 "$stage"
mkdir "$stage/DEBIAN"

# architecture_of ELF_FILE: as Debian calls it.
architecture_of() {
	case $(readelf -h "$1") in
	*S/390*) echo s390x ;;
	*AArch64*) echo arm64 ;;
	*X86-64*) echo amd64 ;;
	*) dpkg --print-architecture ;;
	esac
}

# pack NAME ARCHITECTURE FOLDER: the other fields of the control file are on standard input.
pack() {
	install -Dm644 -t "$stage/usr/share/doc/$1" "$top/packaging/copyright"
	printf '%s\n' "hwsampler ($version) unstable; urgency=medium" '' "  * Version $version." '' \
		" -- $maintainer  $(date -Ru -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")" |
		gzip -9n >"$stage/usr/share/doc/$1/changelog.gz"
	printf '%s\n' "Package: $1" "Source: hwsampler" "Version: $version" "Architecture: $2" \
		"Maintainer: $maintainer" "Priority: optional" \
		"Installed-Size: $(du -sk --apparent-size "$stage/usr" | cut -f1)" >"$stage/DEBIAN/control"
	cat >>"$stage/DEBIAN/control"
	(cd "$stage" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
	mkdir -p "$3"
	dpkg-deb --root-owner-group -Zxz -z1 --build "$stage" "$3"
}
