# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The modules and perf's events give the same shares, and operf takes the second beside the first.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

contains "$(operf --rate=10000 ./program 30 2>&1)" '^operf: Sampling the sampling facility at [0-9]+ Hz, through the modules.$'
operf --backend=perf --rate=10000 ./program 30
for pair in sixty_percent:537 thirty_percent:269 ten_percent:90; do
	named "${pair%:*}" "${pair#*:}"
	named "${pair%:*}" "${pair#*:}" session:previous
done
contains "$(opreport --books)" "^Back end: .* perf's events$"
lacks "$(opreport --books session:previous)" '^Back end'

echo "== The daemon keeps the facility, and loses no sample"
opcontrol --rate=4000
start_counted
contains "$(operf workloads/lives-a alone 10 2>&1)" 'CPU clock .* because another profile is being taken with the modules'
about "operf's samples" "$(samples_in work_a)" 120 5
refused 'leave out --backend' operf --backend=modules true
operf rm -r oprofile_data || true
equal "the daemon's sampling, after a command has removed operf's session" "$(cat $FS/enable)" 1
rm -rf oprofile_data
opcontrol --shutdown
about "the daemon's samples" "$(samples_in work_a)" 120 5
check_books

opcontrol --reset
contains "$(opcontrol --backend=perf --mode=timer --start)" "perf's events, because --backend asks"
equal "the modules' sampling" "$(cat $FS/enable)" 0
workloads/lives-b alone 10
opcontrol --shutdown
about work_b "$(samples_in work_b)" 120 5
