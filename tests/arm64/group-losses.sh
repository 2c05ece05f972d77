# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# No sample lands in another group, however reads and losses cut the stream, or CPUs come and go.
# vm: --cpus 2

. /share/guest.sh

# Programs can have samples in the first group only, and the kernel in the second only.
opcontrol '--group=CPU_CYCLES:50021:0:0:1;1;7' '--group=CPU_CYCLES:50021:0:1:0;1;5' \
	--group-timeout=4 --buffer-size=256 --cpu-buffer-size=16
busy() {
	./program 5 --yields 20000 &
	./program 5 --yields 20000
	wait
}
load() {
	busy
	paused busy
	echo 0 >/sys/devices/system/cpu/cpu1/online
	busy
	echo 1 >/sys/devices/system/cpu/cpu1/online
	opcontrol --dump
	before=$(cat $FS/stats/cpu1/sample_received)
	taskset -c 1 ./program 5
}
profile_of load
taken=$(stat_of sample_received)
within "samples lost" "$(($(stat_of sample_lost_overflow) + $(stat_of event_lost_overflow)))" 100 "$taken - 400"
within "programs' samples in group 1" "$(reported program group:1)" 200 "$(sheet recorded all | cut -d' ' -f1)"
within "the kernel's in group 2" "$(reported no-vmlinux group:2)" 200 "$(sheet recorded all | cut -d' ' -f2)"
equal "the kernel's in group 1" "$(reported no-vmlinux group:1)" 0
equal "programs' in group 2" "$(reported program group:2)" 0
within "samples of the CPU that came back" "$(cat $FS/stats/cpu1/sample_received) - $before" 50 "$taken / 4"
equal gaps "$(stat_of sampling_gaps)" 0
equal "samples in the books" "$(sheet taken all | xargs -n 1 | sum)" "$(stat_of sample_received)"

# A CPU that waits for the emulator misses overflows, so only one alone takes all that are due.
echo 0 >/sys/devices/system/cpu/cpu1/online
profile_of paused busy
within "samples lost" "$(sheet lost all | xargs -n 1 | sum)" 10 "$(stat_of sample_received)"
check_counter_books
