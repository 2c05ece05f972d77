# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/bench.sh
#
# A stack of 30 calls and 12 KiB, from the interrupt to the file.
# vm: --cpus 1

. /share/bench.sh

DEEP='arcs deep 2000'
our_stacks() {
	spent=$(meter operf -g -e TIMER --rate="$1" -d /tmp/session sh -ec "$2" 2>/tmp/said)
	samples=$(sed -n 's/^operf: \([0-9]*\) samples of TIMER, 0 lost, [0-9] stack.*/\1/p' /tmp/said)
	[ -n "$samples" ] || fail "a cost would leave out lost stacks: $(cat /tmp/said)"
}
their_stacks() {
	spent=$(meter sh -ec "perf record -q -B -a -e cpu-clock -F $1 --call-graph dwarf,16384 \
		-o /tmp/perf.data -- $2")
	samples=$(perf report -i /tmp/perf.data --stats 2>/dev/null | awk '$1 == "SAMPLE" && !seen++ { print $3 }')
	rm /tmp/perf.data
}
LOW_RATE=400
slope their_stacks 2000 "$DEEP"
their_slope=$slope
# The summary reads the images that happen to have a sample, which would sway a shorter slope.
LOW_RATE=2000
slope our_stacks 10000 "$DEEP"
limit "A stack of 30 calls, instructions" "$slope" 15000
row "  beside perf's copy, which is not yet unwound" "$slope" "$their_slope"
row "  fixed, with operf's summary, millions" "$fixed"
