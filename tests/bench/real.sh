# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/bench.sh
#
# The share of the CPU that call graphs take from Debian's programs.
# vm: --cpus 1 --disk --memory 3072

. /share/bench.sh

ROOT=/disk/debian LENGTH=10 SCALE=22
cp -r /share/programs /tmp/work
chmod 777 /tmp/work
cd /tmp/work
mkdir -p /dev/shm && mount -t tmpfs none $ROOT/dev/shm
# shellcheck source=tests/lib/programs.sh
. /share/programs.sh

# The same load varies by more than a profiler adds. So this runs a command, and notes its
# milliseconds, and those of all interrupts, of the profiler's processes and of its workers.
cat >/tmp/account <<-'END'
	taken() {
		for pid in $(pidof oprofiled perf) $(grep -l '^kworker/.*H' /proc/[0-9]*/comm | cut -d/ -f3); do
			cat /proc/$pid/task/*/sched
		done | awk '/sum_exec_runtime/ { ms += $3 } $1 == "cpu" { ms += 10 * $7 } END { print int(ms) }' - /proc/stat
	}
	now() { awk '{ print $1 * 1000 }' /proc/uptime; }
	before=$(taken) began=$(now)
	"$@" >/dev/null
	echo $(($(now) - began)) $(($(taken) - before)) >/tmp/accounted
END

# measure LOAD REPORT PROFILER...: sets $share in percent, and $whole, the million instructions of the
# profiler with its report.
measure() {
	local load=$1 report=$2 length taken
	shift 2
	"load_$load" timed "$@" sh /tmp/account 2>/tmp/said >/dev/null
	read -r length taken </tmp/accounted
	share=$(calculate "$taken * 100 / $length" 2)
	whole=$(calculate "$elapsed - $length + $taken + $(meter sh -ec "$report >/tmp/report 2>&1") / 1e6")
	grep -q ';\|^ *--' /tmp/report || fail "the report has no callers: $(head /tmp/report)"
}
timed() {
	local began ended
	read -r began _ </proc/uptime
	"$@"
	read -r ended _ </proc/uptime
	elapsed=$(calculate "($ended - $began) * 1000")
}

# Debian's perf can unwind, which the guest's own cannot. It records from outside its root.
cp "$ROOT"/lib/s390x-linux-gnu/ld64.so.1 /tmp/perf
libraries=$ROOT/lib/s390x-linux-gnu:$ROOT/usr/lib/s390x-linux-gnu
THEIRS="/tmp/perf --library-path $libraries $ROOT/usr/bin/perf"

# Only a first profile copies the programs, and only a first run reads them from the disk.
for load in sqlite3 postgresql java; do
	(LENGTH=1 SCALE=1 && "load_$load" operf -g >/dev/null 2>&1)
	# shellcheck disable=SC2086 # Several words.
	measure $load "$IN perf report --stdio --no-inline" \
		$THEIRS record -q -B -e cpu-clock -F 1000 --call-graph dwarf --
	their_share=$share their_whole=$whole
	rm perf.data
	measure $load 'opreport --format=folded' operf -g
	grep -q '^operf: [0-9]* samples of HWSAMPLING, 0 lost' /tmp/said || fail "$(cat /tmp/said)"
	limit "$load under operf -g, % of the CPU" "$share" 1
	row "  beside perf at 1000 Hz" "$share" "$their_share" 1
	row "  recording and report, millions" "$whole" "$their_whole" 10
	row "  % of the samples without a stack" "$(sed -n 's/.*; \([0-9.]*\) % of the samples hang.*/\1/p' /tmp/said)"
done

opcontrol --event=default --rate=1334 --callgraph=256 --stack-copy=65536 --unattended --start >/dev/null
# A service has long since copied the programs, and read their rules.
for load in sqlite3 postgresql java; do
	(LENGTH=1 SCALE=1 && "load_$load" env >/dev/null 2>&1 && opcontrol --dump)
	"load_$load" sh /tmp/account 2>/dev/null
	read -r length taken </tmp/accounted
	limit "$load under the service with call graphs, %" "$(calculate "$taken * 100 / $length" 2)" 0.2
done
limit "  its MiB" "$(awk '$1 == "VmHWM:" { print int($2 / 1024) }' "/proc/$(pidof oprofiled)/status")" 64
