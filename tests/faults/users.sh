# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Nobody gains anything from the profiler.
# vm: --debug-kernel --icount --cpus 1 --memory 512 --monitor

. /share/faults.sh

as_user() { su nobody -c "$*"; }
as_namespace_root() { su nobody -c "unshare -Urm sh -c '$*'"; }
through_sudo() { SUDO_UID=65534 SUDO_COMMAND="/usr/bin/opcontrol $*" opcontrol "$@"; }

scenario U1 ordinary users
# As OProfile's own daemon leaves it.
mkdir -p $S/samples && chmod 755 $S/samples
opcontrol --vmlinux=/boot/vmlinux --kernel-range=1000,2000 --verbose=samples --start
./program 5 --yields 100
opcontrol --dump
knobs=$(cat $FS/hwsampling/* $FS/enable)
equal "the namespace's user" "$(as_namespace_root id -u)" 0
mkdir -m 777 /tmp/mount
for who in as_user as_namespace_root; do
	refused 'denied|not permitted|are you root' $who mount -t oprofilefs none /tmp/mount
	refused 'not permitted' $who cat $FS/buffer
	refused 'not permitted' $who dcookie 128
	for knob in enable hwsampling/hw_interval; do
		refused denied $who "echo 0 >$FS/$knob"
	done
	refused 'only root|denied' $who opcontrol --stop
	refused 'Samples are private' $who opreport
	refused denied $who ls $S/images
	refused denied $who cat /root/.oprofile/daemonrc
	refused denied $who cat "/proc/$(daemon)/environ"
done
equal knobs "$(cat $FS/hwsampling/* $FS/enable)" "$knobs"
text=$(grep -m1 ' _stext$' /proc/kallsyms | cut -c1-9 | sed 's/^0*//')'[0-9a-f]{7}'
grep -qE "$text" $S/samples/oprofiled.log || fail "there is no address to keep secret"
readable=$(as_user "find $S -type f -exec cat {} +; cat /proc/$(daemon)/cmdline" 2>/dev/null | tr '\0' ' ' || true)
echo "$readable" | grep -c 'oprofiled --session-dir'
lacks "$readable" "$text|DAE"
# Root can let a group in.
chgrp nogroup $S/samples $S/images
contains "$(as_user opreport -l)" sixty_percent
chgrp root $S/samples $S/images

scenario U2 arguments and planted links
mkdir -p /tmp/canary/stats
echo alive >/tmp/canary/file
canary() { find /tmp/canary -exec stat -c '%n %s %a %u %Y %Z' {} + && cat /tmp/canary/file; }
untouched=$(canary)
# shellcheck disable=SC2016 # It must stay as it is.
SYNTAX='$(touch /tmp/canary/x);`touch /tmp/canary/x`'
for option in vmlinux image event group separate mode rate callgraph buffer-size kernel-range verbose; do
	opcontrol "--$option=$SYNTAX" 2>/dev/null || true
done
echo "OTHER=$SYNTAX" >/root/.oprofile/daemonrc
contains "$(opcontrol --start 2>&1)" 'OTHER is no setting'
opcontrol --shutdown
for key in VMLINUX CHOSEN_EVENTS_0 BUF_SIZE "$SYNTAX"; do
	echo "$key=$SYNTAX" >/root/.oprofile/daemonrc
	refused . opcontrol --start
done
echo "SESSION_DIR=/tmp/$SYNTAX" >/root/.oprofile/daemonrc
opcontrol --no-vmlinux --start && opcontrol --shutdown
[ -d "/tmp/$SYNTAX/samples" ] || fail "the session's name has not been taken literally"
for name in ../x /tmp/canary/x . ..; do refused 'plain name' opcontrol --save=$name; done

SAMPLES='samples/current/{root}/root/program/{dep}/{root}/root/program/HWSAMPLING.550800.0.all.all.all'
opcontrol --session-dir=/tmp/planted --event=HWSAMPLING:$CYCLES_10KHZ
# plant COMMAND... PATH: whatever is refused or lost, nothing hangs or gets out.
plant() {
	place=/tmp/planted/$1
	shift
	mkdir -p "${place%/*}" && rm -rf "$place"
	"$@" "$place"
}
try_session() {
	{ opcontrol --start && ./program 2 && opcontrol --dump; } || true
	for action in --shutdown --reset; do opcontrol $action || true; done
	equal "daemons left" "$(pidof oprofiled)" ''
	rm -rf /tmp/planted/samples /tmp/planted/images /tmp/planted/[acl]* /tmp/planted/samples.lock
}
for path in lock complete_dump samples.lock samples/oprofiled.log samples/current/stats/log \
	"$SAMPLES"; do
	for command in 'ln -s /tmp/canary/file' mkfifo; do
		# shellcheck disable=SC2086 # Several words.
		plant "$path" $command
		try_session
	done
done
for path in samples images samples/current 'samples/current/{root}' samples/current/stats symbols; do
	plant "$path" ln -s /tmp/canary
	try_session
done
rm /tmp/planted/symbols
# In mid-run.
opcontrol --start
plant 'samples/current/{root}/root' ln -s /tmp/canary
./program 5
refused 'could not be stored' opcontrol --dump
contains "$(cat /tmp/planted/samples/oprofiled.log)" 'links are not followed'
try_session
equal "the canary" "$(canary)" "$untouched"
plant samples/oprofiled.log ln /tmp/canary/file
refused 'a link' opcontrol --start
equal "the canary" "$(cat /tmp/canary/file)" alive

as_user 'ln -s /tmp/canary /tmp/lure; mkdir /tmp/squat'
refused "another user" opcontrol --session-dir=/tmp/lure --start
refused "another user" opcontrol --session-dir=/tmp/squat --start
mkdir -p /tmp/site/images && touch /tmp/site/images/logo
refused "not the profiler's" opcontrol --session-dir=/tmp/site --image-cache=0 --start
equal "somebody's images" "$(ls /tmp/site/images)" logo

scenario U4 through sudo
for directory in /etc /etc/new /tmp /tmp/new/../../etc /tmp/lure /proc/self/cwd; do
	refused 'through sudo' through_sudo --session-dir=$directory --start
done
refused 'through sudo' through_sudo --session-dir=/tmp/site --reset
mkfifo /tmp/fifo
refused 'not a regular file' through_sudo --vmlinux=/tmp/fifo
printf '#!/bin/sh\ntouch /tmp/gained\n' >/tmp/squat/oprofiled && chmod +x /tmp/squat/oprofiled
(cd /tmp/squat && OPDIR=/tmp/squat through_sudo --session-dir=/proc/self/cwd --start)
./program 20
through_sudo --shutdown
[ ! -e /tmp/gained ] || fail "OPDIR has been obeyed"
contains "$(cat /root/.oprofile/daemonrc)" '^SESSION_DIR=/tmp/squat$'
contains "$(as_user opreport -l --session-dir=/tmp/squat)" sixty_percent
finish
