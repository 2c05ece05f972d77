# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# Where things are, and how a build step runs. Sourced by every script.

set -euo pipefail

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$TOP/build
CACHE=$(realpath -m "${HWSAMPLER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hwsampler}")
# shellcheck source=scripts/versions
. "$TOP/scripts/versions"

say() { printf '%s\n' "$*" >&2; }

die() {
	say "${0##*/}: $*"
	exit "${FAILURE_STATUS:-1}"
}

# key PATH...: a short hash of the names and contents of the files under these project paths.
key() {
	(cd "$TOP" && find "$@" -name target -prune -o -type f -print0 | LC_ALL=C sort -z |
		xargs -0 sha256sum | sha256sum | cut -c1-12)
}

# Everything built in the cache depends on the toolchain, so it all lies under that one key.
WORK=$CACHE/$(key scripts/versions scripts/config/toolchain.packages)
# shellcheck disable=SC2034 # For those who source this.
ROOT=$WORK/root

is_current() { [[ -f $1 && $(<"$1") == "$2" ]]; }

# step STAMP INPUTS WHAT USUAL_TIME FUNCTION [ARG]
#
# Runs FUNCTION unless STAMP says that it has finished with these INPUTS. A step that was
# interrupted leaves no stamp, so each FUNCTION must be able to pick up its own remains.
step() {
	local stamp=$1 inputs=$2 what=$3 usual=$4 action=$5
	is_current "$stamp" "$inputs" && return

	mkdir -p "$WORK" "$BUILD/logs" "${stamp%/*}" ||
		die "cannot write to $CACHE; set HWSAMPLER_CACHE to a folder with 8 GB free"
	local log=$BUILD/logs/$action${6:+-$6}.log lock started status
	exec {lock}>"$WORK/lock"
	flock -n "$lock" || { say "Waiting for another build in $CACHE" && flock "$lock"; }

	if ! is_current "$stamp" "$inputs"; then
		printf '%s (usually %s) ... ' "$what" "$usual" >&2
		rm -f "$stamp"
		started=$SECONDS
		# Not in a condition: there, the shell would ignore errors inside the function.
		set +e
		(set -e && "$action" "${@:6}") </dev/null >"$log" 2>&1 {lock}>&-
		status=$?
		set -e
		((status == 0)) || explain_failure "$log"
		echo "$inputs" >"$stamp"
		say "$((SECONDS - started)) s"
	fi
	exec {lock}>&-
}

explain_failure() {
	local remedy="Mend the cause above"
	say failed
	tail -n 40 "$1" >&2
	if grep -q 'No space left on device' "$1"; then
		remedy="The disk is full. Free 8 GB, or set HWSAMPLER_CACHE to a folder on another disk"
	elif grep -qE 'NO_PUBKEY|Missing key' "$1"; then
		remedy="This machine lacks the keys of Debian $DEBIAN_SUITE. Set DEBIAN_KEYRING to a newer keyring"
	elif grep -qE 'Could not resolve|Temporary failure resolving|Failed to fetch' "$1"; then
		remedy="A download failed. Check the network and http_proxy, or set DEBIAN_MIRROR"
	fi
	die "$remedy, then repeat the command: it resumes here. Full log: $1"
}

# Runs a command with the toolchain. The checkout is /src there, and $WORK is /cache.
in_root() { "$TOP/scripts/in-root" "$@"; }
