# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/bench.sh
#
# What a short process and a sample cost on 128 CPUs, and on one.
# vm: --cpus 1 --shared-cpus
# vm: --cpus 128 --shared-cpus --memory 4096

. /share/bench.sh

cpus=$(nproc)
echo 0 >/proc/sys/kernel/randomize_va_space
# The work stays on one CPU, since all share one clock. The others wait, and take no samples.
taskset -p 1 $$ >/dev/null

each_process() {
	local few
	"$1" 31 'costs fork 200 10'
	few=$spent
	"$1" 31 'costs fork 2000 10'
	echo $(((spent - few) / 1800))
}
ours 31 'costs fork 10 10'
row "Added to fork+exec on $cpus CPUs" $(($(each_process ours) - $(each_process unprofiled)))
slope ours 250000 "$WIDE"
row "A sample of the wide load on $cpus CPUs" "$slope"
