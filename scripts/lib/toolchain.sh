# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# The Debian root that holds the compilers. Its packages are unpacked and never configured,
# which is quick, needs no privilege and installs nothing on the host.

check_host() {
	local program namespaces=(--mount)
	for program in apt-get dpkg-deb flock mount perl timeout unshare; do
		command -v "$program" >/dev/null ||
			die "$program is missing; set-up needs a Debian or Ubuntu machine"
	done
	((EUID == 0)) || namespaces+=(--map-root-user)
	unshare "${namespaces[@]}" mount -t tmpfs none /tmp 2>/dev/null ||
		die "the toolchain runs in a mount namespace, which this user may not create." \
			"On Ubuntu, allow it with" \
			"'sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0', or run as root." \
			"A container needs CAP_SYS_ADMIN."
}

# Unpacks mmdebstrap, Debian's keys and whatever of their dependencies the host lacks into $1.
fetch_mmdebstrap() {
	local dir=$1 deb
	local apt=(apt-get -o "Dir::State::lists=$dir/lists" -o "Dir::Cache=$dir/cache"
		-o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
	mkdir -p "$dir/lists/partial" "$dir/cache/archives/partial"
	# An unrelated source that is down must not stop us; the download shows what matters.
	"${apt[@]}" -o Acquire::Retries=0 -o Acquire::Languages=none update || true
	"${apt[@]}" install --download-only --yes --no-install-recommends mmdebstrap
	(cd "$dir/cache/archives" && "${apt[@]}" download mmdebstrap debian-archive-keyring)
	for deb in "$dir"/cache/archives/*.deb; do
		dpkg-deb -x "$deb" "$dir"
	done
}

# Makes the few links and files that the packages' installation scripts would have made.
configure_root() {
	local mirror
	ln -s gcc "$ROOT/usr/bin/cc"
	ln -s g++ "$ROOT/usr/bin/c++"
	ln -s which.debianutils "$ROOT/usr/bin/which"
	touch "$ROOT/var/lib/dpkg/status"
	cat "$ROOT"/usr/share/ca-certificates/mozilla/*.crt >"$ROOT/etc/ssl/certs/ca-certificates.crt"

	mirror=$(grep -m1 -oE '[a-z+]+://[^ ]+' "$ROOT/etc/apt/sources.list")
	sed -i 's/\[signed-by=[^]]*\] //' "$ROOT/etc/apt/sources.list"
	cat >>"$ROOT/etc/apt/sources.list" <<-END
		deb $mirror $DEBIAN_SUITE-backports main
		deb-src $mirror $DEBIAN_SUITE main
	END
	cat >"$ROOT/etc/apt/apt.conf.d/50hwsampler" <<-END
		APT::Sandbox::User "root";
		Acquire::Languages "none";
		Acquire::Retries "3";
	END
}

# make_root FOLDER NAME [OPTION...]: unpacks the packages in scripts/config/NAME.packages there.
make_root() {
	local helper=$WORK/mmdebstrap packages modules
	rm -rf "$1" "$helper"
	fetch_mmdebstrap "$helper"
	packages=$(sed 's/#.*//' "$TOP/scripts/config/$2.packages" | xargs)
	modules=$(printf '%s:' "$helper"/usr/share/perl/* "$helper"/usr/lib/*/perl/*)
	PATH=$PATH:/usr/sbin:$helper/usr/bin PERL5LIB=$modules$helper/usr/share/perl5 \
		"$helper/usr/bin/mmdebstrap" --mode=chrootless --variant=extract \
		--skip=check/chrootless --include="$packages" "${@:3}" \
		--keyring="${DEBIAN_KEYRING:-$helper/usr/share/keyrings/debian-archive-keyring.gpg}" \
		"$DEBIAN_SUITE" "$1" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
	rm -rf "$helper"
	mkdir -p "$1"/{cache,src,etc/ssl/certs} "$WORK/home"
	[[ ! -e $1/usr/bin/mawk ]] || ln -s mawk "$1/usr/bin/awk"
	touch "$1"/etc/{hosts,resolv.conf,ssl/certs/ca-certificates.crt}
	echo 'root:x:0:0::/cache/home:/bin/bash' >"$1/etc/passwd"
}

make_toolchain() {
	make_root "$ROOT" toolchain
	configure_root
}

make_other_root() { make_root "$WORK/$1" "$@"; }

download_sources() { in_root scripts/steps/download; }

need_toolchain() {
	[[ -f $WORK/toolchain.stamp ]] || check_host
	step "$WORK/toolchain.stamp" made "Making the Debian toolchain" "1 min" make_toolchain
	step "$WORK/download.stamp" "$(key scripts/steps/download)" \
		"Downloading Linux, QEMU and the guest's libraries" "15 s" download_sources
}

# need_root NAME CONTENTS [OPTION...]
need_root() {
	need_toolchain
	step "$WORK/$1.stamp" "$(key "scripts/config/$1.packages")" \
		"Downloading $2 for the tests" "1 min" make_other_root "$1" "${@:3}"
}

need_viewers() { need_root viewers "Chromium, Go, tmux and Sphinx"; }
need_lintian() { need_root lintian lintian; }
need_programs() {
	DEBIAN_SUITE=$PROGRAMS_SUITE need_root programs "Debian's s390x programs" --architectures=s390x
}
need_debian() { need_root debian "an arm64 guest with systemd" --architectures=arm64; }
