# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Counters sample by name, alone and together, beside perf, and say when they cannot.
# vm: --cpus 1

. /share/guest.sh

contains "$(ophelp)" '^INST_RETIRED: '
profile_of ./program 20
equal delivery "$(cat $FS/counters/delivery)" nmi
contains "$(opreport 2>&1)" '^CPU: ARM Cortex A57'
contains "$(opreport 2>&1)" '^Counted CPU_CYCLES events \(Cycles\) .* count 1008851$'
check_split CPU_CYCLES
check_counter_books
check_nothing_lost

# "calls 5" takes 80 million instructions, and each takes two cycles.
opcontrol --event=inst_retired:100000:0:0:1 --event=r11:100003:0:0:1 --event=cycles:100019:0:1:0
profile_of perf stat -x, -o /tmp/stat -e instructions:u workloads/calls 5
equal "its directory" "$(cd $FS/0 && cat enabled type event count kernel user | xargs)" '1 4 8 100000 0 1'
named leaf 500 event:INST_RETIRED
named leaf 1000 event:r11
equal "programs' samples of the kernel's event" "$(reported calls event:cycles)" 0
within "perf's instructions" "$(grep instructions /tmp/stat | cut -d, -f1)" 80e6 80.5e6
contains "$(opcontrol --status)" '^Event 2: cycles:100019:0:1:0$'
check_counter_books

refused 'nearest names are INST_RETIRED' opcontrol --event=INST_RETIRD:1000
refused 'no unit mask' opcontrol --event=INST_RETIRED:1000:4
refused 'along with a counter' opcontrol --event=TIMER --event=INST_RETIRED
refused 'only IBM Z' opcontrol --event=HWSAMPLING
refused 'no rate' opcontrol --rate=4000
# shellcheck disable=SC2046 # A list of options.
refused 'CPU_CYCLES:100007:0:1:1 cannot be counted together .* --group' \
	opcontrol $(seq 100000 100007 | sed 's/^/--event=CPU_CYCLES:/')
contains "$(opcontrol --status)" '^Event 0: inst_retired:100000:0:0:1$'

opcontrol --event=INST_RETIRED:100000 --event=INST_RETIRED:200000
refused 'no counter is free for INST_RETIRED:200000' workloads/hog 5 opcontrol --start
equal "daemons left by a failed start" "$(pidof oprofiled)" ''
profile_of ./program 20
check_counter_books

echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
opcontrol --event=CPU_CYCLES:100000
profile_of ./program 10
# It is throttled once in each tick of 4 ms that is not idle, and the program takes 60 ms.
within "times throttled" "$(stat_of counter_throttled)" 10 "$(sheet seconds all) * 250 + 2"
contains "$(opcontrol --status)" '^Losses: [0-9]+ times throttled'
contains "$(opreport 2>&1)" 'throttled a counter.* raise its count'

opcontrol --event=TIMER --rate=4000
profile_of ./program 20
check_split TIMER
opcontrol --deinit
equal modules "$(cat /proc/modules)" ''
