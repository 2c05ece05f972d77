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
	slope ours 250000 'wide 500 200000 4000'
	row "Wide load of 500 processes and 200,000 addresses" "$slope"
	# Now each address has as many samples as in the wide load. Behind 500 busy processes, the
	# daemon needs seconds to write its files, and the default buffer would not last.
	opcontrol --buffer-size=4194304
	ours 4000 'wide 500 200000 40000'
	low_spent=$spent low_samples=$samples
	ours 250000 'wide 500 200000 40000'
	row "  with ten times the samples too" $(((spent - low_spent) / (samples - low_samples)))
fi
