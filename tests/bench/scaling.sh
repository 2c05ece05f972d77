# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/bench.sh
#
# Whether a sample costs more with more CPUs, processes or addresses.
# vm: --cpus 1
# vm: --cpus 8

. /share/bench.sh

# Where some CPUs wait for others, their idle samples cost as much as any.
ours_with_idle() {
	ours "$@"
	samples=$(sheet taken all)
}

cpus=$(nproc)
slope ours_with_idle 250000 "program $((1000 / cpus)) --threads $cpus"
row "Hot loops on $cpus CPUs, instructions a sample" "$slope"
# The CPUs share the instructions of one, and the daemon has only its CPU's part of those.
slope ours_with_idle $((250000 / cpus)) "$WIDE"
row "Wide load on $cpus CPUs" "$slope"
if [ "$cpus" = 1 ]; then
	slope ours 250000 "$WIDER"
	row "Wide load of 500 processes and 200,000 addresses" "$slope"
fi
