# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/bench.sh
#
# The profiler's profile of itself: instructions a sample, by function. Run it by name.
# vm: --cpus 1
# vm: --cpus 8

. /share/bench.sh

cpus=$(nproc)
set -- "program $((1000 / cpus)) --threads $cpus"
[ "$cpus" != 1 ] || set -- "$@" "$WIDE" "$WIDER" 'costs data 50000 10' 'costs code 30000 10'
for load; do
	echo "== $load"
	# A prime interval stays out of step with the drain.
	opcontrol --reset
	opcontrol --event=HWSAMPLING:22037 --start >/dev/null
	$load >/dev/null
	opcontrol --shutdown >/dev/null
	# The CPUs share one count of instructions, so a sample stands for a part of its interval.
	opreport -l -n "image-exclude:${load%% *}" 2>/dev/null |
		awk -v total="$(($(sheet recorded all) * cpus))" '
			NR <= 32 { share = $1 * 4001 / total; $1 = $2 = ""; printf "%7.1f%.110s\n", share, $0 }'
done
