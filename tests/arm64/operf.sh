# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# operf unwinds from a counter's NMI, and puts every group back as it was.
# vm: --cpus 1

. /share/guest.sh

settings() {
	all_knobs
	for group in 1 2; do put groups/selected $group && all_knobs; done
}
opcontrol --group='CPU_CYCLES:500009,INST_RETIRED:500009;1;3' --group='CPU_CYCLES:700001;1;2'
put groups/selected 2
before=$(settings | md5sum)

# A part is 80 million cycles.
operf --callgraph --events=CPU_CYCLES:2000003 workloads/ordinary 20
check_unwinding 40
within "stacks cut short" "$(booked backtrace_cut_short) + $(booked backtrace_unknown_frame) + $(booked backtrace_aborted)" \
	0 "$(reported 'lib-image:*vdso*') + 8"
equal "samples in NMI" "$(stat_of sample_in_nmi)" "$(stat_of sample_received)"
contains "$(operf ./program 20 2>&1)" '^operf: [0-9]+ samples of CPU_CYCLES, 0 lost$'
check_split CPU_CYCLES
at_least "the program's samples" "$(by thread 'program +program +sixty_percent')" 100
equal "the sum of the steps" "$(by time .)" "$(reported)"
contains "$(opreport --by=time 2>&1)" '^Times are good to [0-9] ms'
operf -e INST_RETIRED:100000:0:0:1,CPU_CYCLES:400009 workloads/calls 5
named leaf 500 event:INST_RETIRED
contains "$(operf --rate=1000 ./program 5 2>&1)" 'samples of TIMER'
refused 'TIMER cannot be sampled along with a counter' operf -e TIMER,CPU_CYCLES true
equal settings "$(settings | md5sum)" "$before"
