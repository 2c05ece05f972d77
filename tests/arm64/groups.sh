# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Twelve events take turns on seven counters, by weight, and their totals can be estimated.
# vm: --cpus 1

. /share/guest.sh

# six COUNT: a trigger, the programs' instructions, and four more.
six() {
	printf 'CPU_CYCLES:1000003,INST_RETIRED:400009:0:0:1,CPU_CYCLES:%s,' "$1"
	printf 'INST_RETIRED:%s,CPU_CYCLES:%s:0:0:1,INST_RETIRED:%s:0:1:0' "$1" $(($1 + 2)) $(($1 + 4))
}

opcontrol "--group=$(six 700001);1;6" "--group=$(six 900001);1:2"
# 640 million instructions.
profile_of workloads/calls 40
opreport
equal "events in the table" "$(counter_figure time | wc -w)" 12
for share in $(counter_figure time group:1); do within "group 1's time" "$share" '75 * 0.95' '75 * 1.05'; done
for share in $(counter_figure time group:2); do within "group 2's time" "$share" '25 * 0.95' '25 * 1.05'; done
for group in 1 2; do
	within "group $group's estimate" "$(counter_figure total group:$group count:400009)" \
		'640e6 * 0.97' '640e6 * 1.03'
done
# Both groups have this event, and each has its own samples of it.
within "group 1's samples" "$(reported calls group:1 count:400009) / $(reported calls group:2 count:400009)" 2.85 3.15
equal "columns of group 2" "$(opreport group:2 2>&1 | grep -c '^Counted .* in group 2$')" \
	"$(opreport group:2 2>&1 | grep -c '^Counted')"
contains "$(opreport -l -n count:400009 calls | head -n 1)" '^[0-9]+ +[0-9.]+ +[0-9]+ +[0-9.]+ .*leaf$'
refused 'too strict' opreport group:3
within turns "$(stat_of counter_turns)" 1500 3000
check_counter_books
equal "samples lost" "$(sheet lost all | xargs -n 1 | sum)" 0

refused 'in quotes' opcontrol --group=CPU_CYCLES:1000,INST_RETIRED:1000
refused 'INST_RETIRED:7:0:1:1 in group 2 cannot be counted together' opcontrol --start \
	'--group=CPU_CYCLES;1;1' "--group=$(six 5000),INST_RETIRED:6,INST_RETIRED:7;1;1"
equal enable "$(cat $FS/enable)" 0

# Nothing is counted by this trigger, so its turns end by the clock.
opcontrol '--group=L1D_CACHE_REFILL:1000,CPU_CYCLES:1000003;1;1' '--group=CPU_CYCLES:1000003;1;1000'
# It gives each group samples, without which there is no report.
mostly_idle() { for _ in $(seq 100); do ./program 1 && sleep 0.1; done >/dev/null; }
profile_of mostly_idle
within "the time of a group that waits for a second" "$(counter_figure time group:2)" 45 55
opcontrol --group-timeout=250
profile_of mostly_idle
within "and for a quarter" "$(counter_figure time group:2)" 75 85

# shellcheck disable=SC2046 # A list of options.
opcontrol $(seq 200 | sed 's/.*/--group=CPU_CYCLES:100003;1;2/')
profile_of ./program 10
equal "groups with samples" "$(counter_figure samples | xargs -n 1 | grep -cv '^0$')" 200
check_counter_books

# A switch alone would overflow these triggers. The turns are stretched, and keep their weights.
opcontrol '--group=CPU_CYCLES:30011,INST_RETIRED:400009:0:0:1;1;3' '--group=CPU_CYCLES:30011;1;1'
profile_of workloads/calls 10
within "the time of a group of short turns" "$(counter_figure time group:2)" 22 28
within "the program's part of the samples" \
	"$(reported calls '*/libcalls.so' group:2) * 100 / $(reported group:2)" 70 100

# Only our daemon can tell groups apart.
exec 3<$FS/buffer
refused 'not supported' put enable 1
