# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Generated code gets its names from map and jitdump files: live, after exit, in containers, and after a fork.
# vm: --icount --cpus 1

. /share/guest.sh

JIT=/root/workloads/jit
# has NAME: 20 and 10 million instructions at 10 kHz.
has() {
	opreport -l -n >/tmp/report
	within "$1::hot" "$(grep " $1::hot$" /tmp/report | sum)" 192 206
	within "$1's reused address" "$(grep -F " (ambiguous: $1::new | $1::old)" /tmp/report | sum)" 94 105
}
contained() { unshare -m -p -f sh -ec "mount -t tmpfs none /tmp; $*"; }
# stay NAME COMMAND...: it is still running when its names are asked for.
stay() {
	local name=$1
	shift
	rm -f /run/in /run/out
	mkfifo /run/in /run/out
	"$@" </run/in >/run/out &
	exec 4>/run/in
	read -r _ </run/out
	opcontrol --dump
	has "$name"
	exec 4>&-
	wait
}
opcontrol --rate=10000 --start

for kind in forked map dump shared; do
	opcontrol --reset
	paused $JIT $kind Ended
	paused contained $JIT $kind Gone
	stay Alive $JIT $kind Alive
	stay Inside contained $JIT $kind Inside
	opcontrol --dump
	rm /tmp/perf-*.map /tmp/jit-*.dump 2>/dev/null || true
	for name in Ended Gone Alive Inside; do has $name; done
done
oparchive -o /tmp/archive
opcontrol --reset
named Gone::hot 200 archive:/tmp/archive

# With times, only the samples within 10 ms of the change are in doubt.
$JIT timed Timed
opcontrol --dump
rm /tmp/jit-*.dump
for name in old new; do within "Timed::$name" "$(samples_in Timed::$name)" 1861 2002; done
opcontrol --reset

# What an earlier process with that id has left, or another user has planted, gives no names.
echo '10000000 1000 Stale' >/tmp/perf-1.map
sleep 1
unshare -p -f $JIT silent x
contained "(echo '10000000 1000 Planted' >/tmp/perf-1.map; chown nobody /tmp/perf-1.map); exec $JIT silent x"
contained "mkfifo /tmp/perf-1.map; exec $JIT silent x"
contained "touch /tmp/perf-1.map; mount --bind /proc/kallsyms /tmp/perf-1.map; exec $JIT silent x"
opcontrol --shutdown
equal "names saved" "$(find /var/lib/oprofile/samples/current -path '*/symbols/*')" ''
within "unnamed samples" "$(opreport -l -n jit | grep -E ' anon \(tgid:[^ ]* range:[^ ]*$' | sum)" 1183 1208
for reason in 'older than the process' 'belongs to another user' 'not a regular file'; do
	contains "$(cat /var/lib/oprofile/samples/oprofiled.log)" "$reason"
done
