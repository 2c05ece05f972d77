# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Samples keep their program across exit, exec and threads, long before a block has filled.
# vm: --icount --cpus 2 --monitor

. /share/guest.sh

# The copies are linked at one address, so only the time of a sample tells them apart.
cp program /tmp/first
cp program /tmp/second
cp /bin/busybox /tmp/ash
put hwsampling/hw_interval $CYCLES_10KHZ
nanoseconds_a_million=$(($(./program 100 | sum) / 100))

start_counted
i=0
while [ $((i += 1)) -le 50 ]; do
	taskset -c 0 /tmp/first 1 >/dev/null
	# shellcheck disable=SC2016 # The inner shell expands it.
	taskset -c 1 /tmp/ash -c 'for i in $(seq 200); do :; done; exec /tmp/second 1' >/dev/null
done
taskset -c 0 ./program 1 --threads 50
opcontrol --shutdown

for name in first second program; do
	loops=$(opreport -l -n $name 2>/dev/null | grep _percent | sum)
	due="50 * $nanoseconds_a_million / 1e5"
	within "samples in $name" "$loops" "$due * 0.98" "$due * 1.05"
done
within "samples before the exec" "$(reported /tmp/ash)" 100 1e6
check_books
check_nothing_lost

# A rebuilt program does not lend its names to the old samples.
touch -d '2001-01-01 00:00' /tmp/first
contains "$(opreport -l first 2>&1)" 'has changed since it was sampled'
equal "named samples" "$(samples_in sixty_percent first)" 0
