# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The guest's part of tests/packages/systemd.

. /share/guest.sh

state() { systemctl is-active "$1" || true; }
daemon() { systemctl show --value -p MainPID oprofiled; }

equal "the first process" "$(cat /proc/1/comm)" systemd
cp /share/program .
# busybox has a dpkg too. The guest's own packages are only unpacked, so Debian's does not know them.
/usr/bin/dpkg -i --force-depends /share/*.deb
systemd-analyze verify --man=no oprofiled.service dev-oprofile.automount
equal "the service, unasked" "$(state oprofiled)" inactive

systemctl stop dev-oprofile.automount
systemctl start sysinit.target
lacks "$(cat /proc/modules)" oprofile
equal "a knob, on first use" "$(cat $FS/enable)" 0
contains "$(cat /proc/modules)" '^oprofile .*\(O\)'

systemctl enable --now oprofiled
equal "the main process" "$(daemon)" "$(pidof oprofiled)"
./program 100
systemctl stop oprofiled
equal "the service after a stop" "$(state oprofiled) $(pidof oprofiled)" 'inactive '
check_split CPU_CYCLES

opcontrol --mode=timer --rotate=1
systemctl start oprofiled
first=$(daemon)
kill -KILL "$first"
sleep 10
equal "the service after a crash" "$(state oprofiled) $(cat $FS/enable)" 'active 1'
[ "$(daemon)" != "$first" ] || fail "the daemon is the same"
contains "$(opcontrol --status)" '^Source: timer'
contains "$(ls /var/lib/oprofile/samples)" '^period-'

systemctl stop oprofiled
opcontrol --deinit
/usr/bin/dpkg --purge "hwsampler-modules-$(uname -r)"
opcontrol --reset
opcontrol --rotate=none --rate=4000
systemctl start oprofiled
contains "$(opcontrol --status)" "^Source: the CPU clock .* perf's events"
./program 100
opcontrol --dump
check_split TIMER

/usr/bin/dpkg --purge hwsampler
equal "what is left running" "$(state dev-oprofile.automount) $(pidof oprofiled)" 'inactive '
