# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# In the toolchain root: cargo's settings. Unless $LINKING says otherwise, programs are static,
# so that they run outside the root.

# shellcheck source=scripts/lib/arch.sh
. /src/scripts/lib/arch.sh

export CARGO_TARGET_DIR=/src/build/cargo LIBRARY_PATH=/cache/libpfm-host

# cargo_release s390x|arm64|host ARG...: also sets $PROGRAMS, the folder of the results.
cargo_release() {
	use_arch "$1"
	local flags="${LINKING:--C target-feature=+crt-static} -L /cache/libpfm-$1" target=$MACHINE-unknown-linux-gnu
	[[ $1 == host ]] || flags+=" --sysroot /cache/sysroot-$1/usr -C linker=$CROSS-gcc"
	RUSTFLAGS=$flags cargo build --manifest-path /src/tools/Cargo.toml --locked --release \
		--features oprofile-tools/libpfm --target "$target" "${@:2}"
	# shellcheck disable=SC2034 # For those who source this.
	PROGRAMS=$CARGO_TARGET_DIR/$target/release
}
