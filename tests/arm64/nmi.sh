# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# In NMI, code that runs with interrupts off has its samples; and counters see callers.
# vm: --cpus 1

. /share/guest.sh

check_masked 47 53
equal delivery "$(cat $FS/counters/delivery)" nmi
equal "samples in NMI" "$(stat_of sample_in_nmi)" "$(stat_of sample_received)"
contains "$(opcontrol --status)" '^Delivery: NMI$'
contains "$(opreport 2>&1)" '^Samples were delivered by NMI$'
refused 'denied|Invalid' put counters/delivery 1

# A part is 40 million cycles, and so 100 samples.
opcontrol --event=CPU_CYCLES:400009 --callgraph=16 --stack-copy=0
profile_of workloads/calls 10
list_arcs >/tmp/arcs
check_call_graph

# At this rate, overflows keep coming in the middle of our own drain and our own probes.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
opcontrol --event=CPU_CYCLES:20011 --cpu-buffer-size=65536
storm() {
	workloads/calls 1 kernel
	for _ in $(seq 30); do /bin/true; done
}
profile_of storm
list_arcs >/tmp/arcs
for pair in 'main enter_kernel' 'enter_kernel el0t_64_sync' 'schedule __schedule'; do
	# shellcheck disable=SC2086 # Two words.
	within "$pair" "$(arc $pair)" 20 "$(stat_of sample_recorded)"
done
within "samples in the profiler" "$(reported oprofile)" 20 "$(stat_of sample_recorded) * 0.9"
# That is more than one CPU can carry, but all is accounted for.
check_counter_books
contains "$(opcontrol --check || echo failed)" '^NMI: yes'
