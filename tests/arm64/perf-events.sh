# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Through perf's events, operf and opcontrol sample counters, and refuse groups by name.
# vm: --cpus 1

. /share/guest.sh

contains "$(operf --backend=perf ./program 20 2>&1)" '^operf: [0-9]+ samples of CPU_CYCLES, 0 lost$'
check_split CPU_CYCLES
about "samples in the books" "$(sheet taken all)" "$(sheet due all)" 1
lacks "$(opreport 2>&1)" 'delivered by'
# A part is 80 million cycles.
operf --backend=perf --callgraph --events=CPU_CYCLES:2000003 workloads/ordinary 20
check_unwinding 40
operf --backend=perf -e INST_RETIRED:100000:0:0:1,CPU_CYCLES:400009 workloads/calls 5
named leaf 500 event:INST_RETIRED
cp program /tmp
contains "$(as_user 'operf ./program 20' 2>&1)" 'a performance counter, in user mode only'
rm -r oprofile_data

refused 'weighted groups need the modules' opcontrol --backend=perf --group='CPU_CYCLES:500009;1;3'
# Each wake-up of the daemon can give the program a sample more, and short copies make those few.
opcontrol --backend=perf --event=INST_RETIRED:100000:0:0:1 --callgraph=8 --stack-copy=2048
profile_of workloads/calls 5
list_arcs >/tmp/arcs
about "calls of a leaf without a frame" "$(arc three_parts leaf)" 300 3
equal "calls that pass over its caller" "$(arc main leaf)" 0

perf record -q -e cycles -F 1000 --call-graph dwarf -o /tmp/perf.data workloads/ordinary 20
for name in checksum crowded_leaf; do
	equal "$name in perf.data" "$(samples_in $name perf:/tmp/perf.data)" "$(
		perf report -i /tmp/perf.data --stdio -n -q -g none --no-children --sort symbol | grep " $name" | cut -d% -f2 | sum)"
done
