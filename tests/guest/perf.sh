# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Upstream perf works on the model, and it and we notice each other.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

perf_samples() {
	perf report -i /tmp/perf.data --stdio -n -q --sort symbol 2>/dev/null |
		awk -v symbol="$1" '$4 == symbol { print $2 }' | sum
}

# check_perf NANOSECONDS: the time that the profiled program ran for.
check_perf() {
	for pair in sixty_percent:60 thirty_percent:30 ten_percent:10; do
		within "perf's ${pair%:*}" "$(perf_samples "${pair%:*}") * 100 / ($1 / 1e5)" \
			"${pair#*:} - 1.5" "${pair#*:} + 1.5"
	done
}

record() { perf record -q -B -e cycles -c $CYCLES_10KHZ -o /tmp/perf.data "$@"; }

nanoseconds=$(./program 100 | sum)
for late in false true; do
	model late-full $late
	# System-wide, perf can name only tasks that are still there when it drains.
	record -a -- ./program 100 --yields 50000
	check_perf "$nanoseconds"
	# A competitor makes perf deactivate and rewind at every task switch.
	./program 120 &
	record -- ./program 100
	wait
	check_perf "$nanoseconds"
done
equal "illegal requests" "$(model errors)" 0
model late-full false

# perf first: we load, are refused, and do it no harm.
record -a -- sh -c '! opcontrol --no-vmlinux --start 2>/tmp/refusal && ./program 100 --yields 50000'
contains "$(cat /tmp/refusal)" 'in use, probably by perf'
check_perf "$nanoseconds"

# No sampler shows an event that has yet to run, but it holds the facility all the same.
record -a --delay=-1 -- sh -c 'model enabled; ! opcontrol --start' >/tmp/refusal 2>&1
contains "$(cat /tmp/refusal)" '^false$'
contains "$(cat /tmp/refusal)" 'in use, probably by perf'

# perf second: we report the gap, and leave its controls alone when we stop.
opcontrol --start
./program 10
record -a -- sh -c 'opcontrol --stop && ./program 100 --yields 50000'
check_perf "$nanoseconds"
contains "$(dmesg)" 'CPU 0: sampling stopped: another user'
contains "$(opreport 2>&1)" 'gaps of unknown size'

# After a run of ours, nothing of us is left to hear perf's alerts.
opcontrol --start
opcontrol --deinit
modprobe -r oprofile_glue
record -- ./program 100
check_perf "$nanoseconds"
