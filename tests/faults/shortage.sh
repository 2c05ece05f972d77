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
opcontrol --dump || fail "$(cat $S/samples/oprofiled.log)"
fail_allocations 0
opcontrol --stop
at_least "failed allocations" "$(failed_allocations)" 20
# The 90 turns have 270 samples, and their processes as many again.
within "samples that are counted for that" "$(booked sample_lost_no_mm)" 1 540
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
about "samples after the kill" "$(samples_in sixty_percent)" 36 20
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

scenario M3 no two free pages lie side by side
prepare_injection
opcontrol --rate=1000
start_counted
fail_large_allocations 100
(cd workloads && ./lives-a crowd 200 ./lives-b && ./lives-a libraries 400 ./lives-b)
odd mappings 2000 >/tmp/large &
eventually grep -q ready /tmp/large
sleep 0.2
kill $!
opcontrol --dump
fail_large_allocations 0
opcontrol --stop
equal "samples lost" "$(sheet lost all)" 0
about "the twins' samples" "$(($(samples_in work_a) + $(samples_in work_b)))" 1800 15
check_books

scenario M4 very many mappings
while_spinning mappings 40000
# It has the CPU to itself for 0.6 s, at 1334 Hz.
within "samples in its loop" "$(samples_in main odd)" 760 "$(sheet taken all)"
equal "samples without an address space" "$(booked sample_lost_no_mm)" 0

scenario M5 an mmap lock that is always taken
while_spinning contention 4
# It is one of five threads.
within "samples in its loop" "$(samples_in main odd)" 10 "$(sheet taken all) / 2"
equal "samples without an address space" "$(booked sample_lost_no_mm)" 0

scenario M6 an mmap lock that is never given back
opcontrol --rate=1000
odd mappings 0 >/tmp/victim &
victim=$!
eventually grep -q ready /tmp/victim
insmod /share/external/mm_holder.ko pid=$victim &
holder=$!
eventually sh -c 'dmesg | grep -q "mm_holder: holding"'
start_counted
./program 20
opcontrol --shutdown
within "the victim's samples, counted as lost" "$(booked sample_lost_no_mm)" 36 "$(sheet taken all) - 36"
about "those of others" "$(samples_in sixty_percent)" 36 30
check_books
kill -KILL $holder $victim
wait
finish
