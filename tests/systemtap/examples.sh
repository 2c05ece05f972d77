# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The examples count a known loop.
# vm: --cpus 1
# opstap: -m ipc ipc.stp
# opstap: --target-cpu cortex-a57 -m hottest hottest.stp
# opstap: -m stretch stretch.stp finalize_exec do_exit
# opstap: -m rate rate.stp

. /share/guest.sh

# It takes 160 million instructions, of which 100 million are the two in the loop of "leaf".
run() { staprun "/share/$1.ko" -c 'workloads/calls 10' | tee /tmp/out; }

modprobe oprofile
run ipc
contains "$(cat /tmp/out)" '^ipc is 0\.500$'
within "ipc's instructions" "$(awk '/instructions/ { print $1 }' /tmp/out)" 160e6 162e6

run hottest
# The handler's own events are a part of each period.
within "samples of cycles" "$(awk '/^cycles:/ { print $2 }' /tmp/out)" 3200 '3200 * 1.05'
within "samples of instructions" "$(awk '/^instructions:/ { print $2 }' /tmp/out)" 1600 '1600 * 1.05'
# The two addresses of that loop, which differ only in their last digits.
for event in cycles instructions; do
	equal "addresses by $event" "$(grep -A5 "^$event:" /tmp/out | grep -c ' 0x')" 5
	within "the share of the hottest loop, by $event" "$(grep -A5 "^$event:" /tmp/out | awk '
		NR == 2 { hottest = $5 + 0 }
		$4 == "calls" && $5 - hottest <= 4 && hottest - $5 <= 4 { print $2 }' | sum)" 61 64
done

run stretch
within "the stretch's instructions" "$(cut -d' ' -f1 /tmp/out)" 160e6 '160e6 * 1.001'

opcontrol --event=INST_RETIRED:100000:0:0:1
profile_of run rate
within "millions beside opcontrol" "$(sum </tmp/out)" 160 162
within "lines of them" "$(grep -cE '^[0-9]+\.[0-9]{3} million$' /tmp/out)" 4 20
named leaf 1000
opcontrol --deinit
equal modules "$(cat /proc/modules)" ''
