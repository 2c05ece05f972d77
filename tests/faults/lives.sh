# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Samples keep their code and their process, however short its life.
# vm: --debug-kernel --icount --cpus 2 --memory 512 --monitor

. /share/faults.sh

# play SCENE COUNT TURNS: each twin has that many turns of three million instructions.
play() {
	start_counted
	(cd workloads && ./lives-a "$1" "$2" ./lives-b)
	opcontrol --stop
	opreport -l -n >/tmp/report
	within "samples of $1" "$(grep -E ' work_[ab]$' /tmp/report | sum)" "$3 * 6 * 0.9" "$3 * 6 * 1.2"
	lacks "$(cat /tmp/report)" decoy
	check_sheet
	equal "samples lost" "$(sheet lost all)" 0
}

# The CPUs share one clock, so another's work would add to the samples that are due.
start_on_one_cpu() {
	start_counted
	set_cpu 1 0
}

scenario T1 short lives
opcontrol --rate=1000
play crowd 2000 1000
play migrants 40 40

scenario T2 new code at an old address
opcontrol --rate=1000
play libraries 80 40
opcontrol --shutdown
opcontrol --event=HWSAMPLING:123457
start_on_one_cpu
remap
opcontrol --stop
a_million="50 * 1e6 * 5.508 / 123457"
within "samples in /tmp/once" "$(reported once)" "$a_million * 0.97" "$a_million * 1.03"
within "samples in /tmp/twice" "$(reported twice)" "$a_million * 1.97" "$a_million * 2.03"
within "anonymous samples" "$(opreport -l -n remap | grep ' anon (tgid:' | sum)" \
	"$a_million * 2.97" "$a_million * 3.03"
check_books
set_cpu 1 1

scenario T3 process ids
echo 4194304 >/proc/sys/kernel/pid_max
opcontrol --rate=10000 --separate=thread
start_on_one_cpu
for id in 70000 4000000; do
	odd id $id workloads/lives-a alone 10
	odd id $id workloads/lives-b alone 5
done
# In the namespace, this one has the id 1.
unshare -pf workloads/lives-a alone 20
opcontrol --stop
for id in 70000 4000000; do
	within "work_a of $id" "$(samples_in work_a tgid:$id)" 287 327
	within "work_b of $id" "$(samples_in work_b tgid:$id)" 143 163
done
equal "work_a of the namespace's id" "$(samples_in work_a tgid:1)" 0
within "work_a of all" "$(samples_in work_a --merge=all)" 1148 1307
lacks "$(opreport -l --merge=all)" decoy
check_sheet
set_cpu 1 1
finish
