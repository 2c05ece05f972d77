# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# What profiling adds to a short process and to a wide sample, on one CPU and on 128.
# vm: --cpus 1 --shared-cpus --memory 2048
# vm: --cpus 128 --shared-cpus --memory 2048
#
# The work stays on one CPU, since the emulator's CPUs share one count of instructions. A start and a
# stop make all of them wait for each other, and are left out. The top rate would take too long.

. /share/guest.sh

WIDE='taskset -c 0 workloads/wide 50 20000 4000'
row() { printf '%-52s %12s\n' "$1, on $(nproc) CPUs" "$2"; }
echo 0 >/proc/sys/kernel/randomize_va_space
# The kernel's names would only take time.
echo 2 >/proc/sys/kernel/kptr_restrict
fork=$(taskset -c 0 workloads/costs fork 21 10)

opcontrol --rate=31 --image-cache=0
opcontrol --start >/dev/null 2>&1
# This is the median of the processes, which leaves out the sweeps.
row "Added to a fork+exec itself" $(($(taskset -c 0 workloads/costs fork 21 10) - fork))

# measure HERTZ: sets $spent and $samples for the wide load, up to its files.
measure() {
	put enable 0
	put hwsampling/hw_interval $((CYCLES_10KHZ * 10000 / $1))
	put enable 1
	opcontrol --dump
	spent=$(workloads/meter sh -ec "$WIDE; opcontrol --dump")
	samples=$(stat_of sample_recorded)
	check_nothing_lost >/dev/null
}
measure 4000
low_spent=$spent low_samples=$samples
measure 64000
row "A wide sample, from 4 to 64 kHz" $(((spent - low_spent) / (samples - low_samples)))
row "Its run at 4 kHz, in millions" $((low_spent / 1000000))
