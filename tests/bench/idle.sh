# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/bench.sh
#
# The interrupts that the profiler adds to an idle machine, apart from the facility's alerts.
# vm: --cpus 4

. /share/bench.sh

SECONDS_IDLE=300
# Timers and signals between CPUs.
wake_ups() { awk '$1 ~ /^(CLK|EXC|EMS):/ { print $2 + $3 + $4 + $5 }' /proc/interrupts | sum; }
while_idle() {
	local before
	sleep 20
	before=$(wake_ups)
	sleep $SECONDS_IDLE
	echo $(($(wake_ups) - before))
}

# A kernel that has just booted has timers of its own, which would flatter us.
sleep 200
base=$(while_idle)
opcontrol --start >/dev/null
limit "Wake-ups a second per idle CPU, beyond the alerts" \
	"$(calculate "($(while_idle) - $base) / $SECONDS_IDLE / 4" 2)" 1
