# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/bench.sh
#
# What profiling adds to processes and mappings that come and go.
# vm: --cpus 1

. /share/bench.sh

# The layout of an address space moves the cost of a fork by more than a profiler does.
echo 0 >/proc/sys/kernel/randomize_va_space

overhead() {
	local command='lives-a crowd 500 /root/workloads/lives-b' base
	unprofiled 0 "$command"
	base=$spent
	"$1" 4000 "$command"
	calculate "($spent - $base) * 100 / $base" 2
}
row "500 processes of 3 ms at 4 kHz, whole overhead in %" "$(overhead ours)" "$(overhead theirs)" 1

# crowd COUNT: sets $added, the instructions that profiling adds to so many processes, and $files and $kib.
crowd() {
	local command="lives-a crowd $1 /root/workloads/lives-b" base
	unprofiled 0 "$command"
	base=$spent
	ours 1000 "$command"
	added=$((spent - base + $(meter opreport --by=process -o /dev/null 2>/dev/null)))
	files=$(find /var/lib/oprofile/samples/current -type f | wc -l)
	kib=$(du -k /var/lib/oprofile/samples/current/stats/log | cut -f 1)
}
crowd 2000
few=$added few_files=$files few_kib=$kib
crowd 20000
limit "20,000 processes against 2000, with a report" "$(calculate "$added / $few" 1)" 10
limit "  the size of the log" "$(calculate "$kib / $few_kib" 1)" 10
limit "  more files" $((files - few_files)) 5

# each WAY KIND TIMES MAPPINGS: the slope over TIMES, at the lowest rate.
each() {
	local few
	"$1" 31 "costs $2 $(($3 / 10)) $4"
	few=$spent
	"$1" 31 "costs $2 $3 $4"
	echo $(((spent - few) / ($3 - $3 / 10)))
}
# added WORK KIND TIMES
added() {
	local base
	for mappings in 10 1000; do
		base=$(each unprofiled "$2" "$3" $mappings)
		row "Added to $1, with $mappings mappings" $(($(each ours "$2" "$3" $mappings) - base)) \
			$(($(each theirs "$2" "$3" $mappings) - base)) 1/2
	done
}
added fork+exec fork 400
added 'mmap+munmap of data' data 100000
added 'mmap+munmap of code' code 20000
added 'that of scattered data' scattered-data 20000
added 'that of scattered code' scattered-code 20000

opcontrol --start >/dev/null
opcontrol --stop >/dev/null
stopped=$(each unprofiled data 20000 10)
opcontrol --deinit >/dev/null 2>&1
# The same call differs by that much from run to run.
limit "Added to mmap+munmap by a profiler that is stopped" \
	$((stopped - $(each unprofiled data 20000 10))) 5
