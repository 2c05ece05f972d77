# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# CPUs come and go freely, and keep their samples.
# vm: --debug-kernel --icount --cpus 4 --memory 768 --monitor --append maxcpus=2

. /share/faults.sh

of_cpu() { cat "$FS/stats/cpu$1/$2"; }

scenario H2 online later
equal "CPUs at boot" "$(nproc)" 2
opcontrol --rate=1000 --separate=cpu
put hwsampling/hw_blocks 16
script_samples do_exit
set_cpu 3 1
start_counted
feed 7 --cpu 3
set_cpu 2 1
feed 9 --cpu 2
about intervals "$(model interval | sort -u)" 5508000 0.5
for _ in $(seq 50); do
	set_cpu 2 0
	set_cpu 2 1
	feed 1 --cpu 2
done
opcontrol --stop
equal "samples of CPUs 2 and 3" "$(reported cpu:2) $(reported cpu:3)" '59 7'
check_books
equal gaps "$(stat_of sampling_gaps)" 0

# A CPU whose ring cannot be had.
set_cpu 2 0
put hwsampling/hw_sdbt_blocks 16
start_counted
mkdir /tmp/filled
mount -t tmpfs -o size=100% tmpfs /tmp/filled
fallocate -l $(($(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo) * 1024 - 40000000)) /tmp/filled/file
set_cpu 2 1
umount /tmp/filled
equal samplers "$(nproc) $(model enabled | xargs)" '4 true true false true'
opcontrol --stop
contains "$(opcontrol --status)" '^Gap: at .* on CPU 2: .*no memory to sample it'
contains "$(opreport --books)" '^Gap: at .* on CPU 2: .*no memory to sample it'
check_sheet

scenario H1 offline while sampling
opcontrol --rate=1000 --separate=cpu
script_samples do_exit
start_counted
taskset -c 1 ./program 100000 &
busy=$!
feed 10 --cpu 1
set_cpu 1 0
opcontrol --dump
equal "samples of the CPU that has gone" "$(reported cpu:1) $(of_cpu 1 sample_recorded)" '10 10'
kill $busy
opcontrol --shutdown

model budget $UNLIMITED && model address 0
put hwsampling/hw_blocks 16
for hardware in 1 0; do
	put hwsampling/hwsampler $hardware
	start_counted
	rm -f /tmp/enough
	until [ -e /tmp/enough ]; do
		for cpu in 1 2 3; do set_cpu $cpu 0 && set_cpu $cpu 1 && echo; done
	done >/tmp/cycles &
	cycler=$!
	for _ in $(seq 6); do
		put enable 0 && put enable 1 && ./program 2 >/dev/null && put dump 1
	done
	touch /tmp/enough
	wait $cycler
	opcontrol --shutdown
	at_least "cycles of CPUs" "$(wc -l </tmp/cycles)" 3
	equal gaps "$(booked sampling_gaps)" 0
	[ $hardware = 0 ] || check_sheet
	equal "samples reported" "$(reported --merge=all)" "$(sheet recorded all)"
done
finish
