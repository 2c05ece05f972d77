# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The timer records who has called, in programs, libraries and the kernel, and invents no call.
# vm: --icount --cpus 1

. /share/guest.sh

profile() {
	opcontrol --reset
	opcontrol --start
	"$@"
	opcontrol --shutdown
	list_arcs >/tmp/arcs
	equal "samples reported" "$(reported)" "$(stat_of sample_recorded)"
}

# A part is 10 million instructions, and so 100 samples.
opcontrol --vmlinux=/boot/vmlinux --mode=timer --rate=10000 --callgraph=16
profile workloads/calls-unchained 10
check_call_graph
# Of some 50 samples in the kernel, about one hits a function that is making its frame.
within "stacks left out" "$(stat_of backtrace_aborted)" 0 7
equal "the buffers' sizes afterwards" "$(cat $FS/buffer_size $FS/cpu_buffer_size | xargs)" '131072 8192'

opcontrol --stack-copy=0
profile workloads/calls 10
check_call_graph
within "traces cut, of 800" $(($(stat_of backtrace_aborted) + $(stat_of bt_lost_no_mapping))) 0 7

opcontrol --callgraph=2
profile workloads/calls 10
within "recursion at depth 2" "$(arc recurse recurse)" 98 108
equal "its caller" "$(arc main recurse)" 0

opcontrol --callgraph=16
profile workloads/calls 3 kernel
for pair in 'main enter_kernel' 'enter_kernel system_call' 'system_call __do_syscall' \
	'schedule __schedule'; do
	# The first arc also has the samples of the program's own loop around the call.
	# shellcheck disable=SC2086 # Two words.
	within "$pair" "$(arc $pair)" "$(reported vmlinux) / 10" "$(reported vmlinux) * 1.1"
done
equal "__schedule's calls of itself" "$(arc __schedule __schedule)" 0

# Without a back chain, only a function without a frame has a known caller.
profile workloads/calls-unchained 10
for due in 'three_parts leaf 300' 'two_parts leaf 100' 'recurse leaf 100' 'library_entry library_leaf 200'; do
	# shellcheck disable=SC2086 # Two words.
	about "${due% *}" "$(arc ${due% *})" "${due##* } * 1.025" 3
done
equal "arcs into its leaves" "$(calls_into '.*leaf')" 4

profile workloads/calls 10 forged
within "traces that lead out of the code" "$(stat_of bt_lost_no_mapping)" 98 108
within "what comes before that" "$(arc forged leaf)" 98 108

# A queue without room for callers still keeps the samples.
opcontrol --cpu-buffer-size=2
profile workloads/calls 10
within "traces cut" "$(stat_of backtrace_aborted)" 800 "$(stat_of sample_recorded)"
equal "second callers" "$(arc main three_parts)" 0
# Each sample wakes the drain, which takes time, so some more are due.
within "samples kept" "$(samples_in leaf)" 500 "500 * 1.3"

# A queue that has room for a sample, but not for its time as well, asks to be drained.
opcontrol --callgraph=0
profile workloads/calls 10
within "samples kept without callers" "$(samples_in leaf)" 500 "500 * 1.3"
