# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Hardware samples get the callers that a timer has seen, in the right shares, and no others.
# vm: --icount --cpus 1

. /share/guest.sh

# check_shares POINTS: those of "arcs shares" in /tmp/stacks.
check_shares() {
	local all
	all=$(stacks ';main;from_(sixty|thirty|ten);leaf$')
	for pair in sixty:60 thirty:30 ten:10; do
		within "the share of ${pair%:*}" "$(stacks ";main;from_${pair%:*};leaf\$") * 100 / $all" \
			"${pair#*:} - $1" "${pair#*:} + $1"
	done
}

for run in 'modules 10000 3' 'perf 3000 5'; do
	read -r backend millions points <<-END
		$run
	END
	echo "== operf -g --backend=$backend"
	said=$(operf -g --backend="$backend" workloads/arcs shares "$millions" 2>&1)
	contains "$said" 'the sampling facility at [0-9]+ Hz with a timer for the callers'
	contains "$said" '^operf: [0-9]+ samples of HWSAMPLING, 0 lost'
	about "the stacks" "$(opreport -c 2>&1 | sed -n 's/^Callers are estimated from \([0-9]*\) stacks.*/\1/p')" \
		"$millions * 0.48" 5
	about "the function's own samples" "$(samples_in leaf)" "$millions * 4.8" 2
	equal "samples reported" "$(reported)" "$(sheet recorded all)"
	opreport --format=folded >/tmp/stacks
	equal "samples with a stack" "$(stacks .)" "$(reported)"
	check_shares "$points"
	about "the other thread's" "$(stacks ';other_thread;from_thread;leaf$')" "$millions * 0.4" 3
	about "the last caller's" "$(stacks ';main;from_the_end;leaf$')" "$millions * 0.4" 5
	equal "samples of it without a stack" "$(stacks 'no stack seen.;leaf$')" 0
	opreport --format=folded "time:-$((millions / 1000))" >/tmp/stacks
	equal "the last caller's, earlier" "$(stacks from_the_end)" 0

	operf -g --backend="$backend" sh -c 'insmod /share/external/unmasker.ko; sleep 0.5'
	opreport --format=folded >/tmp/stacks
	rmmod unmasker
	about "masked code" "$(stacks '^insmod;.no stack seen.;masked_work$')" 5800 8
	equal "callers of it" "$(stacks 'after_[a-z_]*;masked_work$')" 0
	within "the share of the caller that has masked" \
		"$(stacks 'after_masked_work;unmask_and_work$') * 100 / $(stacks ';unmask_and_work$')" 40 60
done

echo "== opcontrol, with the sizes that it has by default"
rm -r oprofile_data
opcontrol --callgraph=64 --rate=10000 --start
workloads/arcs deep 500
opcontrol --shutdown
opreport --format=folded >/tmp/stacks
about "whole stacks" "$(stacks ';main(;descend){27};leaf$')" 5000 2
lacks "$(opreport -c 2>&1)" 'more were lost'
equal "samples in the statistics" "$(stat_of sample_recorded)" "$(reported)"
