# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Samples keep their code across exit, exec, vfork, threads, migration, dlclose and a reused id.
# vm: --icount --cpus 2 --monitor

. /share/guest.sh

cd workloads
# play SCENE COUNT TURNS: each twin has that many turns of 3 ms.
play() {
	echo "== $1"
	start_counted
	./lives-a "$1" "$2" ./lives-b
	opcontrol --stop
	opreport -l -n >/tmp/report
	for twins in $counted; do
		due="$3 * $(echo "$twins" | tr '|' ' ' | wc -w) * 0.003 * $hertz"
		within "$twins" "$(grep -E " ($twins)$" /tmp/report | sum)" "$due - 10" "$due * 1.02 + 10"
	done
	lacks "$(cat /tmp/report)" decoy
	check_sheet
	equal "samples lost" "$(sheet lost all)" 0
}

# A turn has a sample more or less by chance, and the profiler's own work makes it longer.
hertz=4000 counted='work_a work_b'
opcontrol --rate=$hertz --no-vmlinux
play crowd 500 250
for scene in borrowers threads migrants; do play $scene 40 40; done
for scene in heirs libraries; do play $scene 80 40; done
opcontrol --shutdown

# Here a block takes four seconds to fill, and the samples can fall into step with one twin.
hertz=31 counted='work_a|work_b'
opcontrol --rate=$hertz
play crowd 400 200
play libraries 400 200
