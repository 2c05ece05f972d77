# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# A profile's books agree exactly with the model's, whatever is lost and however late it is read.
# vm: --icount --cpus 2 --monitor

. /share/guest.sh

work() {
	taskset 1 workloads/lives-a alone 10
	taskset 2 workloads/lives-a crowd 10 workloads/lives-b
}

echo "== three runs, of which the daemon sees nothing until the end"
opcontrol --rate=10000 --no-vmlinux
start_counted
runs() { for _ in 1 2 3; do put enable 1 && work && put enable 0; done; }
paused runs
opcontrol --stop
check_sheet
named work_a 1350
books=$(opreport --books)
contains "$books" '^Source: HWSAMPLING, every 5[45][0-9]{4} cycles \((99[5-9]|100[0-5])[0-9] Hz\)$'
contains "$books" "^Time: $(date -u +%Y)-.*Z to .*Z$"
contains "$books" "^Kernel: $(uname -r)$"
contains "$books" '^Machine: QEMU [0-9]+ '
equal cores "$(sheet core)" "$(cat /sys/devices/system/cpu/cpu[01]/topology/core_id | xargs)"
within "samples taken" "$(sheet taken all)" "$(sheet due all) * 0.99" "$(sheet due all) * 1.03"
lacks "$(opreport 2>&1)" warning
opcontrol --shutdown

echo "== a ring of two blocks, and a tiny event buffer that is not read"
opcontrol --rate=250000 --buffer-size=64 --buffer-watershed=1
put hwsampling/hw_blocks 2
start_counted
model hold-alerts true
work
model hold-alerts false
paused work
opcontrol --stop
check_books
for cause in sample_lost_overflow:'a full CPU buffer' event_lost_overflow:'a full event buffer'; do
	within "${cause%%:*}" "$(booked "${cause%%:*}")" 1000 "$(sheet lost all) - 1000"
	contains "$(opreport 2>&1)" "^warning: $(booked "${cause%%:*}") samples were lost to ${cause#*:}"
done
lacks "$(opreport -l 2>&1)" decoy
opcontrol --deinit

echo "== a profile that is saved or reset in mid-run has its own losses, and each source its own books"
rm -r /root/.oprofile
opcontrol --no-vmlinux --rate=10000 --start
model hold-alerts true
work
opcontrol --save=lossy
model hold-alerts false
contains "$(opreport session:lossy 2>&1)" 'samples were lost to a full CPU buffer'
opcontrol --shutdown
opcontrol --reset
opcontrol --s390hwsampbufsize=1 --start
work
opcontrol --shutdown
opcontrol --mode=timer --start
work
opcontrol --shutdown
lacks "$(opreport 2>&1)" warning
equal "recorded of each source" "$(sheet recorded all)" \
	"$(reported event:HWSAMPLING) $(reported event:TIMER)"

echo "== an idle machine has books, though no samples"
opcontrol --reset
opcontrol --rate=1 --start
sleep 5
opcontrol --shutdown
within "idle samples" "$(sheet idle all)" 8 12
