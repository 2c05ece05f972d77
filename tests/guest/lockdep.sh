# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# A session that takes each of our locks gives lockdep and the checks of memory nothing to report.
# vm: --debug-kernel --icount --cpus 2 --memory 512 --monitor --append debug_pagealloc=off

. /share/faults.sh

for mode in hardware 'timer --callgraph=8 --stack-copy=4096'; do
	# shellcheck disable=SC2086 # The timer has further options.
	opcontrol --no-vmlinux --rate=1000 --mode=$mode
	start_counted
	(cd workloads && for scene in crowd libraries borrowers threads; do ./lives-a $scene 2 ./lives-b; done)
	set_cpu 1 0
	workloads/lives-b alone 20
	set_cpu 1 1
	insmod /share/external/twirler.ko && rmmod twirler
	su nobody -c 'opcontrol --dump'
	mount -t tmpfs none /tmp && cp workloads/lives-a /tmp && /tmp/lives-a alone 2 && umount /tmp
	opcontrol --shutdown
	opreport -l -n lives-b >/tmp/report
	about work_b "$(grep ' work_b$' /tmp/report | sum)" "(20 + 5) * 3" 25
	equal "samples lost" "$(sheet lost all)" 0
done
unload
lacks "$(dmesg)" 'WARNING:|BUG:'
contains "$(cat /proc/lockdep_stats)" 'debug_locks: +1'
