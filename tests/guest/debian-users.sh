# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Ordinary users profile their own programs, and each refusal names its remedy.
# vm: --icount --cpus 1 --kernel debian

. /share/guest.sh

cp -r program workloads /tmp
paranoid() { echo "$1" >/proc/sys/kernel/perf_event_paranoid; }

refused 'perf_event_paranoid is 3.*sudo sysctl kernel.perf_event_paranoid=2$' as_user 'operf true'
refused "^perf's events: no: .*perf_event_paranoid is 3" as_user 'opcontrol --check'
paranoid 2
contains "$(as_user 'operf --rate=10000 ./program 20' 2>&1)" 'sampling facility .* in user mode only.* only root can use'
cd /tmp
check_split HWSAMPLING
lacks "$(as_user opreport 2>&1)" 'vmlinux|warning'
as_user 'operf -g -e TIMER workloads/ordinary 40'
check_unwinding 40 '.cut: unknown frame.;'
refused 'whole system.*perf_event_paranoid=0$' as_user 'operf -s true'
refused 'sample the kernel.*perf_event_paranoid=1$' as_user 'operf -e HWSAMPLING:550800:0:1:0 true'
refused "process 1 is another user's" as_user 'operf --pid 1 true'
refused 'only root can use the modules; use sudo' as_user 'operf --backend=modules true'
refused 'seccomp.*--cap-add=PERFMON' as_user 'workloads/restricted container operf true'
refused 'too few.*ulimit' as_user 'ulimit -n 40; ./program 9000 --threads 30 & sleep 0.3
	operf --pid $! true && exit; kill $!; false'
about "the samples of the last profile that began" "$(samples_in crowded_leaf)" 120 10

echo '== Rings shrink to the locked memory that there is'
echo 68 >/proc/sys/kernel/perf_event_mlock_kb
as_user 'ulimit -l 0; operf --rate=10000 ./program 20'
check_split HWSAMPLING
equal "samples lost" "$(sheet lost all)" 0
refused 'locked memory.*ulimit -l.*sysctl kernel.perf_event_mlock_kb=' as_user 'ulimit -l 0; operf -g true'
echo 516 >/proc/sys/kernel/perf_event_mlock_kb

echo '== Several profiles at once'
paranoid 1
as_user 'operf -d one workloads/lives-a alone 20 & operf -d two workloads/lives-b alone 20; wait $!'
about "the first's samples" "$(samples_in work_a --session-dir=one)" 240 8
about "the second's samples" "$(samples_in work_b --session-dir=two)" 240 8
lacks "$(opreport -l --session-dir=one 2>&1)" ' work_b$'
refused 'another profile is being taken in .*--session-dir' as_user 'operf -d one operf -d one true'
as_user 'operf -d one workloads/shares 30'
contains "$(as_user 'opreport --session-dir=one' 2>&1)" shares

echo '== Where Yama lets only an ancestor read a JVM, operf opens it for its daemon'
echo 1 >/proc/sys/kernel/yama/ptrace_scope
# It passes for a JVM until its memory is read.
cp workloads/jit libjvm.so
as_user 'operf -d yama -e TIMER sh -c "sleep 2 | ./libjvm.so silent Name"'
contains "$(cat yama/samples/oprofiled.log)" "cannot be read: its libjvm.so is not HotSpot's"
# The shell stays, or operf would take its place as the JVM's ancestor.
as_user '(sleep 1; sleep 2 | ./libjvm.so silent Name) & operf -d yama -e TIMER --pid $!; wait'
contains "$(cat yama/samples/oprofiled.log)" 'cannot be read: Permission [Dd]enied'
