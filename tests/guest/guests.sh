# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# A KVM guest's samples are shown by machine, virtual CPU and mode, and never as the host's code.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

# The model has no guests, but can mark the host's entries as a guest's, in its kernel if need be.
GUEST=0xc000 PROBLEM_STATE=0x80000

mkfifo /run/in
opcontrol --rate=10000 --no-vmlinux
start_counted
for flags in $GUEST $((GUEST | PROBLEM_STATE)); do
	model flip-flags $((flags))
	workloads/lives-a vcpu 10 -name guest=web1,debug-threads=on </run/in &
	exec 4>/run/in
	sleep 1
	model flip-flags 0
	opcontrol --dump
	exec 4>&-
	wait
done
opcontrol --shutdown

for mode in user kernel; do
	within "$mode mode" "$(opreport -l -n lives-a | grep " guest:web1:vcpu3:$mode (tgid:" | sum)" 294 327
done
equal "samples under the host's symbol" "$(samples_in work_a)" 0
check_books
check_nothing_lost

# OProfile's own daemon would not know what to do with them.
exec 3<$FS/buffer
put enable 1
model flip-flags $((GUEST))
workloads/lives-a alone 10
model flip-flags 0
put enable 0
# The program has 300, and the rest are of the commands around it.
within "samples kept from it" "$(stat_of sample_guest)" 294 396
