# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/bench.sh
#
# A million samples of 50 processes, which all run through the same 20,000 addresses.
# vm: --cpus 1

. /share/bench.sh

slope theirs 250000 "$WIDE"
their_slope=$slope their_fixed=$fixed their_samples=$samples
slope ours 250000 "$WIDE"
row "Wide load, instructions a sample" "$slope" "$their_slope" 8
row "  fixed, millions" "$fixed" "$their_fixed"
row "  samples" "$samples" "$their_samples"
limit "  bytes a sample in the log" \
	"$(calculate "$(stat -c %s /var/lib/oprofile/samples/current/stats/log) / $samples" 2)" 5

# perf's own work gives it more samples, so its figures are scaled to our number.
scaled() { calculate "$1 * $samples / $their_samples"; }
row "  KiB on disk, of the whole session" "$(du -sk /var/lib/oprofile | cut -f 1)" \
	"$(scaled "$(du -k /tmp/perf.data | cut -f 1)")" 20
row "  a report by function, million instructions" $(($(meter opreport -l 2>/dev/null) / 1000000)) \
	"$(scaled "$(meter perf report -i /tmp/perf.data --stdio --sort dso,symbol) / 1e6")" 5
