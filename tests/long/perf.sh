# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Upstream perf works on the model, and whichever of us comes second is refused.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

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

check_perf_first "$nanoseconds"
contains "$(dmesg)" 'hwsampler cannot sample: the facility is in use by perf'

# perf second: it is refused, does us no harm, and has the facility as soon as we stop.
opcontrol --start
refused busy record -a -- true
contains "$(dmesg)" 'perf cannot sample: the facility is in use by hwsampler'
./program
opcontrol --stop
check_split HWSAMPLING
check_nothing_lost
record -a -- ./program 100 --yields 50000
check_perf "$nanoseconds"

# After a run of ours, nothing of us is left to hear perf's alerts.
opcontrol --start
opcontrol --deinit
modprobe -r oprofile_glue
record -- ./program 100
check_perf "$nanoseconds"
