# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# The daemon dies, has a rival, or has nothing to dump.
# vm: --debug-kernel --icount --cpus 2 --memory 512 --monitor

. /share/faults.sh

scenario E1 the daemon is killed
opcontrol --rate=250000
start_counted
elapsed=$(./program 10)
opcontrol --dump
dumped=$(reported program)
# The CPUs share one clock, so the program's time also has what the other does meanwhile.
within "samples dumped" "$dumped" "$(hardware_samples 30e6 $CYCLES_250KHZ) * 0.95" \
	"$(hardware_samples "${elapsed% ns}" $CYCLES_250KHZ)"
kill_daemon
equal "samplers enabled" "$(model enabled | sort -u)" false
contains "$(opcontrol --status)" 'the daemon has died'
contains "$(opreport 2>&1)" '^warning: the daemon has died'
equal "samples in the books" "$(sheet recorded all)" "$(reported)"
opcontrol --rate=1000 --start
opcontrol --shutdown
contains "$(opreport 2>&1 event:HWSAMPLING count:22032)" 'on CPU 0,1: .*the daemon died'
equal "samples kept" "$(reported program)" "$dumped"

scenario E1b the daemon is killed while it writes again and again
opcontrol --reset
opcontrol --rate=50000
before=0
for pause in 30 70 110 130 170 190; do
	opcontrol --start
	./program 5
	opcontrol --dump
	(while [ -n "$(daemon)" ] && ! is_off; do echo 1 >$FS/dump && ./program 1 >/dev/null; done) &
	usleep ${pause}000
	kill_daemon
	wait $! || true
	at_least "samples after the kill" "$(reported)" $((before + 500))
	before=$(reported)
	equal "the sum by thread" "$(by thread .)" "$before"
done
opcontrol --start
opcontrol --shutdown

scenario E2 a second reader, and stale locks
for name in one two; do
	{ oprofiled --no-vmlinux && echo started; } >/tmp/$name 2>&1 &
done
wait
equal "daemons started" "$(cat /tmp/one /tmp/two | grep -c '^started')" 1
contains "$(cat /tmp/one /tmp/two)" 'another daemon has the event buffer'
equal "the lock" "$(daemon)" "$(pidof oprofiled)"
opcontrol --shutdown
# Anybody can run a program of that name.
cp program /tmp/oprofiled
su nobody -c 'exec /tmp/oprofiled 100000000' &
impostor=$!
eventually pidof oprofiled
for text in junk -1 0 1 '' $$ $impostor; do
	for action in --shutdown --reset; do
		echo "$text" >$S/lock
		opcontrol $action
		[ ! -e $S/lock ] || fail "$action has left the lock '$text'"
	done
done
echo $impostor >$S/lock
start_counted
opcontrol --shutdown
check_books
! is_gone $impostor || fail "the bystander has been signalled"
kill $impostor

scenario D1 the last few samples
per_cpu() { echo "$(reported cpu:0) $(reported cpu:1)"; }
opcontrol --separate=cpu
script_samples do_exit
start_counted
feed 10
for _ in first second; do
	opcontrol --dump
	equal samples "$(per_cpu)" '10 10'
done
feed 10
opcontrol --stop
equal samples "$(per_cpu)" '20 20'
check_books

scenario D2 nothing to wait for
refused 'no daemon is running' opcontrol --dump
script_samples do_exit
start_counted
opcontrol --dump
date -s "@$(($(date +%s) - 86400))"
feed 3
opcontrol --dump
equal "samples with the clock set back" "$(reported)" 6
opcontrol --stop
opcontrol --dump
check_books
kill -STOP "$(daemon)"
refused 'did not finish the dump .* is it stopped' opcontrol --dump
{ sleep 5 && kill -KILL "$(daemon)"; } &
refused 'the daemon has died' opcontrol --dump
refused 'the daemon has died' opcontrol --dump

scenario D3 reset and save while running
opcontrol --rate=250000
put hwsampling/hw_blocks 2
script_samples do_exit
start_counted
phase_a() {
	model address "$(address_of do_exit)"
	model hold-alerts true && feed 1000 && model hold-alerts false
}
phase_b() {
	model address "$(address_of kernel_clone)" && feed 20
	opcontrol --dump
	equal "samples now" "$(samples_in do_exit) $(samples_in kernel_clone) $(sheet lost all)" '0 40 0'
}
checksums() { find $S/samples/saved -type f | sort | xargs md5sum; }
phase_a
opcontrol --save=saved
saved=$(checksums) dropped=$(since dropped | xargs -n 1 | sum)
phase_b
equal "samples saved" "$(samples_in do_exit session:saved)" $((2000 - dropped))
contains "$(opreport session:saved 2>&1)" "^warning: $dropped samples were lost"
phase_a
opcontrol --reset
phase_b
opcontrol --shutdown
[ "$(checksums)" = "$saved" ] || fail "the saved profile has changed"
finish
