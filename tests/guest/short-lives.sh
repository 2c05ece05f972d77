# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Samples keep their code across exit, exec, vfork, threads, migration, dlclose and a reused id.
# vm: --icount --cpus 2 --monitor

. /share/guest.sh

cd workloads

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
