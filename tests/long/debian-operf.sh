# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# On Debian's own kernel, operf follows containers, generated code and running processes.
# vm: --icount --cpus 1 --kernel debian

. /share/guest.sh

W=/root/workloads

echo '== Containers, generated code, and files that change'
mkdir -p /srv/volume
operf -s --rate=10000 -e TIMER unshare -m -p -f sh -ec \
	"mount -t tmpfs none /srv/volume; cp $W/lives-a /srv/volume/server; /srv/volume/server alone 10"
about "the container's samples" "$(samples_in work_a /srv/volume/server)" 300 5
for kind in map dump; do
	operf --rate=10000 unshare -m -p -f sh -ec "mount -t tmpfs none /tmp; $W/jit $kind Gone"
	about "generated code with a $kind" "$(samples_in Gone::hot)" 200 3
done
cp $W/libtwin-a.so /tmp/library.so
mkfifo /tmp/in /tmp/out
operf sh -c "$W/lives-a tenant 1 /tmp/library.so <>/tmp/in >/tmp/out &
	read -r _ </tmp/out; cp $W/libtwin-b.so /tmp/library.so; echo >/tmp/in; wait"
about "samples in the library" "$(reported library.so)" 120 3
lacks "$(opreport -l 2>&1)" 'decoy| work_b$'

echo '== Processes outside our pid namespace get no names'
$W/lives-a crowd 100000 $W/lives-b &
unshare -p -f --mount-proc operf -s -e TIMER --duration=0.2
kill $!
lacks "$(opreport -l 2>&1)" 'decoy| work_[ab]$'
about "their samples" "$(booked sample_lost_no_mm)" 660 20

echo '== Records of mappings that overflow their ring cost samples, and give no wrong name'
operf -e TIMER sh -c "killall -STOP oprofiled; $W/costs code 4000 0; $W/lives-a crowd 10 $W/lives-b
	killall -CONT oprofiled; sleep 0.1; $W/lives-b alone 10"
lacks "$(opreport -l 2>&1)" 'decoy| work_a$'
about "samples from afterwards" "$(samples_in work_b)" 120 5
within "samples from meanwhile" "$(booked sample_lost_no_mm)" 115 "$(sheet taken all) - 115"

echo '== Without the system calls that Linux 4.18 lacks'
$W/restricted old-kernel operf --rate=10000 $W/jit map Old
about "generated code" "$(samples_in Old::hot)" 200 3

echo '== Running processes, and the length of a profile'
./program 100000 --threads 2 &
first=$!
$W/lives-a alone 100000 &
second=$!
$W/lives-b alone 100000 &
third=$!
sleep 0.1
contains "$(operf --pid $first,$second --duration=0.4 2>&1)" '^operf: 0.4[01] s elapsed'
# Four threads share the CPU, and a turn can be 10 ms.
about "the first's samples" "$(samples_in sixty_percent)" 800 15
about "the second's samples" "$(samples_in work_a)" 400 15
equal "the bystander's samples" "$(samples_in work_b)" 0
kill $first $third
operf --pid $second sleep 0.1
about "samples while the command ran" "$(samples_in work_a)" 400 15
kill $second
contains "$(operf --duration=0.3 sleep 100 2>&1 || true)" '0.3[01] s elapsed.*mostly waited'
refused 'give a number of seconds' operf --duration=soon true
refused 'Install hwsampler.ko' operf --backend=modules true
