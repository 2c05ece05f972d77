# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The daemon unwinds programs without a back chain, and counts the stacks that it cannot finish.
# vm: --icount --cpus 1

. /share/guest.sh

# A part is 20 million instructions, and so 40 samples.
operf --callgraph -e TIMER --rate=2000 workloads/ordinary 20
check_unwinding 40
within "samples in the vDSO" "$(stacks '_start;.*;main;read_clock;.*__kernel_clock_gettime')" 3 "$(stacks ';read_clock')"
# An exec has no stack to copy.
within "stacks cut short" "$(stacks ';.cut: ')" 0 2
list_arcs >/tmp/arcs
within "parse > crowded_leaf" "$(arc parse crowded_leaf)" 114 126
equal "samples lost" "$(sheet lost all)" 0

# The timer's period varies, so a part can have a sample less than is due.
contains "$(operf -g -e TIMER --rate=2000 --stack-copy=16384 workloads/ordinary 20 deep 2>&1)" ', (3[89]|4[0-6]) stacks cut short$'
contains "$(opreport -c 2>&1)" '^warning: (3[89]|4[0-6]) stacks were cut short where their copy ends'
opreport --format=folded >/tmp/stacks
# The clock runs on while a stack is copied.
within "samples of what the copy holds" "$(stacks '^ordinary;.cut: beyond the copy.(;descend){13,16};checksum')" 38 46
operf -g -e TIMER --rate=2000 workloads/ordinary 20 deep
opreport --format=folded >/tmp/stacks
within "samples of the whole" "$(stacks ';main(;descend){41};checksum')" 38 52

operf -g -e TIMER --rate=2000 workloads/calls-unchained 20 roomy
opreport --format=folded >/tmp/stacks
within "samples under untouched pages" "$(stacks ';fresh_stack;roomy;leaf$')" 38 46
within "samples beyond untouched pages" "$(stacks ';fresh_stack;roomy;shallow;leaf$')" 38 46

# Through the kernel, from opcontrol, and from a program that has gone before its samples are read.
cp workloads/calls-unchained workloads/gone
opcontrol --no-vmlinux --mode=timer --rate=2000 --callgraph=64 --stack-copy=4096 --session-dir=/tmp/s \
	--buffer-size=1000000 --cpu-buffer-size=100000 --start
paused sh -c 'workloads/gone 3 kernel && rm workloads/gone'
opcontrol --shutdown
opreport --session-dir=/tmp/s --format=folded >/tmp/stacks
within "samples through the kernel" "$(stacks ';main;enter_kernel;system_call;.*__schedule$')" 5 "$(stacks ';main;enter_kernel')"

# Where a queue has no room for stacks, the samples stay.
opcontrol --reset
opcontrol --cpu-buffer-size=60 --start
workloads/ordinary 20
opcontrol --shutdown
named checksum 160 --session-dir=/tmp/s
# A sample that loses both its kernel callers and its stack counts once.
within "stacks left out" "$(stat_of backtrace_aborted)" 280 "$(stat_of sample_recorded)"
