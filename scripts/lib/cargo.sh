# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# In the toolchain root: cargo's settings. Programs are static, so that they run outside the root.

HOST_TARGET=$(rustc --print host-tuple)

export CARGO_TARGET_DIR=/src/build/cargo

# cargo_static TARGET ARG...
cargo_static() {
	local flags="-C target-feature=+crt-static"
	[[ $1 == "$HOST_TARGET" ]] ||
		flags+=" --sysroot /cache/sysroot-s390x/usr -C linker=s390x-linux-gnu-gcc"
	RUSTFLAGS=$flags cargo build --manifest-path /src/tools/Cargo.toml --locked --release \
		--target "$@"
}
