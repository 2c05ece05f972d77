# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# opcontrol's actions, with and without the automount, and when things go wrong.
# vm: --icount --cpus 1

. /share/guest.sh

S=/var/lib/oprofile

killall automount
while pidof automount; do sleep 0.1; done
umount $FS
rmdir $FS
opcontrol --shutdown
equal "hardware by default" "$(cat $FS/hwsampling/hwsampler)" 1

refused 'no daemon is running' opcontrol --dump
refused 'No sample file found' opreport
refused 'only root' su nobody -c 'opcontrol --init'

# Settings as a Windows editor saves them.
printf '\xef\xbb\xbf# mine\r\n\r\n vmlinux = None \r\nCALLGRAPH=0\r\n' >/root/.oprofile/daemonrc
opcontrol --start
contains "$(opcontrol --status)" "^Daemon running: pid $(pidof oprofiled)$"
refused 'another daemon' oprofiled --no-vmlinux --session-dir=/tmp/other

cp program /tmp/before
after=$(printf '/tmp/af\nter\033')
cp program "$after"
/tmp/before 20
opcontrol --save=first
"$after" 20
opcontrol --dump
equal "old samples in the new profile" "$(reported before || true)" 0
contains "$(opreport)" ' af\\nter\\u\{1b\}$'
within "saved samples" "$(reported session:first before)" 76 84
refused exists opcontrol --save=first
for name in ../out a,b .x; do
	refused 'plain name' opcontrol --save=$name
done
opcontrol --reset
lacks "$(opreport 2>&1 || true)" 'af.nter'

# A setting made while the daemon runs waits for the next one.
opcontrol --session-dir='/tmp/a b;c'
opcontrol --stop
contains "$(opcontrol --status)" '^Daemon paused'
opcontrol --shutdown
opcontrol --start
./program 20
kill "$(pidof oprofiled)"
while pidof oprofiled; do sleep 0.1; done
within "samples kept at SIGTERM" "$(reported --session-dir='/tmp/a b;c' program)" 76 84
equal "samples in its statistics" \
	"$(cat '/tmp/a b;c/samples/current/stats/cpu0/sample_recorded')" "$(stat_of sample_recorded)"
contains "$(cat /root/.oprofile/daemonrc)" '^CALLGRAPH=0$'

# OProfile's own opcontrol would hang on a leftover FIFO, and sends signals that must do no harm.
mkfifo $S/opd_pipe
opcontrol --session-dir=$S --start --verbose=sfile
[ ! -e $S/opd_pipe ] || fail "the FIFO is still there"
mv $S/samples/oprofiled.log /tmp/rotated.log
for signal in USR1 USR2 HUP; do kill -$signal "$(pidof oprofiled)"; done
opcontrol --dump
./program 5
rm $S/complete_dump
echo 1 >$FS/dump
until [ -e $S/complete_dump ]; do sleep 0.1; done
contains "$(cat $S/samples/oprofiled.log)" 'samples for ".root./root/program/'

# A killed daemon, and a lock that names a bystander.
kill -9 "$(pidof oprofiled)"
while pidof oprofiled; do sleep 0.1; done
equal enable "$(cat $FS/enable)" 0
sleep 1000 &
echo $! >$S/lock
contains "$(opcontrol --shutdown 2>&1)" 'Daemon not running'
kill -0 $!
[ ! -e $S/lock ] || fail "the stale lock is still there"
refused denied su nobody -c "cat $S/samples.lock"

# A full disk fails the dump, and the loss is counted once there is room.
mkdir /tmp/small
mount -t tmpfs -o size=4m tmpfs /tmp/small
opcontrol --session-dir=/tmp/small --start
refused 'No space' dd if=/dev/zero of=/tmp/small/filler
./program 20
refused 'No space|could not be stored' opcontrol --dump
rm /tmp/small/filler
./program 1
refused 'could not be stored' opcontrol --dump
opcontrol --stop
unwritten=$(opreport 2>&1 --session-dir=/tmp/small | awk '/samples could not be stored/ { print $2 }')
equal "samples stored or counted as lost" \
	"$(($(reported --session-dir=/tmp/small) + unwritten))" "$(stat_of sample_recorded)"
opcontrol --deinit
lacks "$(cat /proc/modules /proc/mounts)" '^oprofile |oprofilefs'

rm -r /lib/modules
opcontrol --init
refused "doesn't support oprofile" opcontrol --backend=modules
