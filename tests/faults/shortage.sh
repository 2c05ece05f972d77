# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Memory runs short in mid-run, and processes are hard on the profiler.
# vm: --debug-kernel --icount --cpus 1 --memory 512 --monitor

. /share/faults.sh

scenario M2 allocations fail at random
prepare_injection
opcontrol --rate=1000
start_counted
fail_allocations 20
cd workloads
./lives-a crowd 60 ./lives-b
./lives-a libraries 30 ./lives-b
opcontrol --dump
fail_allocations 0
opcontrol --stop
within "failed allocations" "$(failed_allocations)" 20 1e6
within "samples that are counted for that" "$(booked sample_lost_no_mm)" 1 1e6
lacks "$(opreport -l 2>&1)" decoy
check_books

start_counted
sh -c 'echo 1000 >/proc/self/oom_score_adj; exec dd if=/dev/zero of=/dev/null bs=250M count=999' &
sh -c 'echo 1000 >/proc/self/oom_score_adj; exec dd if=/dev/zero of=/dev/null bs=250M count=999' &
eventually sh -c 'dmesg | grep -q "Killed process .*(dd)"'
killall dd || true
wait
./program 20
opcontrol --stop
within "samples after the kill" "$(samples_in sixty_percent)" 1 1e6
equal gaps "$(stat_of sampling_gaps)" 0
check_books

# while_spinning KIND COUNT: its samples are drained while it lives.
while_spinning() {
	odd "$@" >"/tmp/$1" &
	eventually grep -q ready "/tmp/$1"
	start_counted
	for _ in 1 2 3; do sleep 0.2 && opcontrol --dump; done
	opcontrol --stop
	kill $!
	check_books
}

scenario M4 more mappings than one allocation can describe
while_spinning mappings 40000
within "samples counted as lost" "$(booked sample_lost_no_mm)" 10 1e6

scenario M5 an mmap lock that is always taken
while_spinning contention 4
within "samples in its loop" "$(samples_in main odd)" 10 1e6
equal "samples without an address space" "$(booked sample_lost_no_mm)" 0

scenario M6 an mmap lock that is never given back
odd mappings 0 >/tmp/victim &
victim=$!
eventually grep -q ready /tmp/victim
insmod /share/external/mm_holder.ko pid=$victim &
holder=$!
eventually sh -c 'dmesg | grep -q "mm_holder: holding"'
start_counted
./program 20
opcontrol --shutdown
within "the victim's samples, counted as lost" "$(booked sample_lost_no_mm)" 1 1e6
within "those of others" "$(samples_in sixty_percent)" 1 1e6
check_books
kill -KILL $holder $victim
wait
finish
