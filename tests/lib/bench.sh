# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh disable=SC2034
#
# What the benchmarks share. Each way of running a command sets $spent, the instructions of the
# whole machine from before the profiler's start to after its end, and $samples.

. /share/guest.sh

PATH=$PATH:/root/workloads
HOT='program 333' LONG_HOT='program 1000'
WIDE='wide 50 20000 4000' WIDER='wide 500 200000 4000'
LOW_RATE=4000
echo 1000000 >/proc/sys/kernel/perf_event_max_sample_rate
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
# The first start on a kernel saves its symbols.
first_start=$(meter sh -ec 'opcontrol --no-vmlinux --start; opcontrol --shutdown')

calculate() { awk "BEGIN { printf \"%.${2:-0}f\", $1 }"; }

# row WORK OURS [PERF [DIVISOR]]: the target is at most perf's figure over that divisor.
row() {
	local ratio='' target=''
	[ -z "${3-}" ] || ratio=$(calculate "$2 / $3" 3)
	[ -z "${4-}" ] || target="$(calculate "1 / ($4)" 3) $(verdict "$2 <= $3 / ($4)")"
	case "$2 ${3-}" in *-*) ratio='' target='lost in noise' ;; esac
	printf '%-52s %12s %12s %8s  %s\n' "$1" "$2" "${3-}" "$ratio" "$target"
}
# limit WORK OURS MOST
limit() { printf '%-52s %12s %12s %8s  %s\n' "$1" "$2" '' '' "$3 $(verdict "$2 <= $3")"; }
verdict() { awk "BEGIN { print ($1) ? \"met\" : \"MISSED\" }"; }

# Each of these takes a rate and a command.
unprofiled() { spent=$(meter sh -ec "$2") samples=0; }
ours() {
	opcontrol --reset
	opcontrol --mode="${3:-hardware}" --rate="$1"
	spent=$(meter sh -ec "opcontrol --start; $2; opcontrol --shutdown")
	samples=$(sheet recorded all)
	[ "$(sheet lost all)" = 0 ] || fail "a cost would leave out lost samples: $(opreport --books)"
}
our_timer() { ours "$1" "$2" timer; }
plain() {
	opcontrol --mode=hardware --rate="$1"
	spent=$(meter sh -ec "plain_reader >/tmp/plain &
		until grep -q 1 $FS/enable; do usleep 1000; done; $2; echo 0 >$FS/enable; wait")
	read -r samples _ </tmp/plain
}
theirs() {
	rm -f /tmp/perf.data
	spent=$(meter perf record -q -B -a -e "${3:-cycles}" -F "$1" -o /tmp/perf.data -- sh -ec "$2")
	samples=$(perf report -i /tmp/perf.data --stats | awk '$1 == "SAMPLE" && !seen++ { print $3 }')
}
their_timer() { theirs "$1" "$2" cpu-clock; }

# slope WAY RATE COMMAND: from $LOW_RATE to that rate. Sets $slope, and $fixed in millions.
slope() {
	local base low_spent low_samples
	unprofiled 0 "$3"
	base=$spent
	# What only a first run pays, such as the copying of images, would flatten the slope.
	"$1" $LOW_RATE "$3"
	"$1" $LOW_RATE "$3"
	low_spent=$spent low_samples=$samples
	"$1" "$2" "$3"
	slope=$(calculate "($spent - $low_spent) / ($samples - $low_samples)")
	fixed=$(calculate "($low_spent - $base - $slope * $low_samples) / 1e6" 1)
}

# Runs COMMAND under our profiler, and sets $peak, the most memory that the daemon has had, in KiB.
peak_memory() {
	ours 250000 "$1; opcontrol --dump; grep VmHWM /proc/\$(pidof oprofiled)/status >/tmp/peak"
	read -r _ peak _ </tmp/peak
}
