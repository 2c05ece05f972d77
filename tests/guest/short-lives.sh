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
	due="$3 * 0.003 * $hertz"
	for twin in work_a work_b; do
		within $twin "$(grep " $twin$" /tmp/report | sum)" "$due * 0.99 - 10" "$due * 1.02 + 10"
	done
	lacks "$(cat /tmp/report)" decoy
	check_sheet
	equal "samples lost" "$(sheet lost all)" 0
}

# A turn has a sample more or less by chance, and the profiler's own work makes it longer.
# The hardware's rate is within 1 % of this one.
hertz=4000
opcontrol --rate=$hertz --no-vmlinux
play crowd 500 250
for scene in borrowers threads migrants; do play $scene 40 40; done
for scene in heirs libraries; do play $scene 80 40; done

echo "== spawners"
start_counted
./lives-a spawners 40 ./lives-b
opcontrol --stop
# Both CPUs share one clock, so a turn takes longer while the other thread runs.
within "the parent's samples" "$(samples_in work_a)" "480 * 0.99 - 15" 1100
lacks "$(opreport -l)" decoy
equal "samples lost" "$(sheet lost all)" 0

# No name depends on when the hardware shows its entries.
model late-entries true
play crowd 200 100
play libraries 80 40
model late-entries false
opcontrol --shutdown

# Here a block takes four seconds to fill.
hertz=31
opcontrol --rate=$hertz
play crowd 400 200
play libraries 400 200
