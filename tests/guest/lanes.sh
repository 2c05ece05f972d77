# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# With nine CPUs the event buffer has two lanes, which reach the reader as one stream in order.
# vm: --icount --cpus 9 --shared-cpus --memory 512 --monitor

. /share/guest.sh

# The even CPUs have one lane, and the odd ones the other.
on_both() { taskset -c 2 "$@" && taskset -c 3 "$@"; }
take_turns() {
	for module in spinner twirler; do
		taskset -c "$1" insmod /share/external/$module.ko
		taskset -c "$1" rmmod $module
	done
}

echo "== Each CPU has its own books"
opcontrol --no-vmlinux --event=HWSAMPLING:123457
start_counted
on_both ./program 20 --rounds 97
opcontrol --shutdown
check_split HWSAMPLING
check_books
equal "the size of the buffer afterwards" "$(cat $FS/buffer_size)" 131072

echo "== Modules that take turns at one address, within one read, keep their samples"
start_counted
paused eval 'take_turns 3; take_turns 2'
opcontrol --shutdown
spun=$(reported spinner cpu:2)
within "spinner's in the first lane" "$spun" 1000 3000
for which in 'spinner cpu:3' 'twirler cpu:2' 'twirler cpu:3'; do
	# shellcheck disable=SC2086 # Two words.
	about "$which" "$(reported $which)" "$spun" 10
done

echo "== The hardware's samples do not pass for callers in the other lane's stack"
operf -g sh -c 'taskset -c 2 workloads/arcs shares 200; taskset -c 3 workloads/arcs shares 200'
opreport --format=folded >/tmp/stacks
about "samples under their callers" "$(stacks ';from_[a-z_]+;leaf$')" "400 * 4.9" 5
equal "samples in stacks" "$(stacks .)" "$(sheet recorded all)"
equal "samples taken" "$(sheet taken all)" "$(stat_of sample_received)"

echo "== Each lane has its share of the buffer"
put buffer_size 262144
put hwsampling/hw_interval $CYCLES_250KHZ
exec 3<$FS/buffer
put enable 1
taskset -c 3 ./program 120
taskset -c 2 ./program 10
put enable 0
# OProfile's own stream has two words for a sample.
within "samples in the full lane" "$(cat $FS/stats/cpu[1357]/sample_recorded | sum)" 60000 65536
about "samples in the other" "$(cat $FS/stats/cpu2/sample_recorded)" 7500 20
