# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# opcontrol's settings reach the kernel, last, and give way to what the user writes later.
# vm: --icount --cpus 1

. /share/guest.sh

RC=/root/.oprofile/daemonrc
knobs() { (cd $FS && cat "$@" | xargs); }
shows() { contains "$(opcontrol --status)" "$1"; }
unload() { opcontrol --deinit && modprobe -r oprofile_glue; }

contains "$(opcontrol --version)" '^opcontrol: oprofile 0\.9\.9 '
contains "$(opcontrol 2>&1)" 'Usage'
contains "$(opcontrol --list-events)" 'Hardware Sampling \(min count: 22032\)'
contains "$(opcontrol --list-sources)" '^  Rates: 31 to 250000 Hz$'
contains "$(su nobody -c 'opcontrol -l')" '^TIMER: '

opcontrol --setup --no-vmlinux --event HWSAMPLING:550800 --s390hwsampbufsize=3 --buffer-size=20000 \
	--cpu-buffer-size=0x400
opcontrol -s
equal knobs "$(knobs 0/count 0/hw_sdbt_blocks buffer_size buffer_watershed cpu_buffer_size)" \
	"550800 3 20000 5000 1024"
put 0/count 5508000
shows '^Event 0: HWSAMPLING:550800:0:1:1$'
shows '^Source: hardware$'
shows '^Rate: 10000 Hz \(every 550800 cycles\)$'
shows '^System z hardware sampling buffer size \(in 2MB areas\): 3$'
shows '^Losses: none$'
./program 10
su nobody -c 'opcontrol --dump'
within "samples after an ordinary user's dump" "$(reported program)" 295 310
opcontrol -h

# The later wish wins, whether it is an option, a write or an edit.
put hwsampling/hwsampler 0
opcontrol --start
shows '^Source: timer$'
opcontrol --mode=hardware --rate=4kHz
shows '^Source: timer$'
opcontrol --shutdown
equal "after the daemon's end" "$(knobs 0/enabled timer/interval_ns)" "1 250000"
about "the hardware's interval" "$(knobs 0/count)" 1377000 0.5
opcontrol --event=TIMER:1
put hwsampling/hwsampler 1
opcontrol --start
shows '^Source: hardware$'
opcontrol --shutdown
sed -i 's/^SAMPLING_RATE=.*/ sampling_rate = "2000"\r/' $RC
shows '^Rate: (199|200)[0-9] Hz'

# Settings outlast the modules, but the hardware is never forced on one who has written 0.
unload
opcontrol --start
equal "after a reload" "$(knobs 0/enabled timer/interval_ns 0/hw_sdbt_blocks)" "0 500000 3"
opcontrol --shutdown
opcontrol --event=default
unload
echo 0 >$FS/hwsampling/hwsampler
opcontrol --start
shows '^Source: timer$'
opcontrol --shutdown

# A setting that has gone takes its effect with it.
opcontrol --event=HWSAMPLING:550800:0:0:1 --callgraph=3
opcontrol --mode=timer
echo VMLINUX=none >$RC
opcontrol --start ''
equal "after a fresh daemonrc" "$(knobs 0/enabled 0/count 0/kernel backtrace_depth)" "1 4127518 1 0"
opcontrol --mode=timer
lacks "$(opcontrol --callgraph=8 2>&1)" 'cannot start'
opcontrol --deinit
printf 'VMLINUX=none\nSAMPLING_MODE=hardware\nKERNEL_RANGE=1,2\n' >$RC
opcontrol --start --separate=lib
shows '^Source: hardware$'
opcontrol --shutdown
contains "$(cat $RC)" '^KERNEL_RANGE=1,2$'

# What is refused changes nothing.
state() { cat $RC && knobs 0/enabled 0/count backtrace_depth enable; }
opcontrol --mode=hardware
before=$(state)
refused 'from 31 to 250000 Hz' opcontrol --rate=300000
refused 'from 1 to 100000 Hz' opcontrol --mode=timer --rate=200000
refused 'No event named "CYCLES"' opcontrol --event=CYCLES:1000
refused 'cannot interrupt.*hardware sampling.*ocount' opcontrol '--group=CPU_CYCLES:1000;1;1'
refused 'hardware sampling.*ocount' opcontrol --event=INSTRUCTIONS:1000
refused 'only one' opcontrol --event=TIMER:1 --event=default
refused 'unit mask' opcontrol --event=HWSAMPLING:550800:1
refused 'sampbufsize.*not from 1 to 1024' opcontrol --s390hwsampbufsize=1025
refused 'Xen is not supported' opcontrol --xen=/boot/xen
refused 'No options' opcontrol --setup
equal state "$(state | md5sum)" "$(echo "$before" | md5sum)"
equal daemons "$(pidof oprofiled)" ''
contains "$(opcontrol --event=HWSAMPLING:1 2>&1)" 'Value is set to 22032'

# Nothing in the file is evaluated, and a bad value does not keep the daemon from being ended.
opcontrol --event=default --start
# shellcheck disable=SC2016 # That is the point.
echo 'CALLGRAPH=$(touch /tmp/evaluated)' >>$RC
opcontrol --shutdown
refused 'CALLGRAPH cannot be used; change it with --callgraph' opcontrol --start
[ ! -e /tmp/evaluated ] || fail "a setting was evaluated"

# A small queue loses samples, and the status says so.
opcontrol --callgraph=0 --mode=timer --rate=100000 --buffer-size=64 --buffer-watershed=1 --start
./program 10
opcontrol --stop
shows "^Losses: $(cat $FS/stats/event_lost_overflow) to a full event buffer$"
opcontrol --shutdown
contains "$(cat /var/lib/oprofile/samples/oprofiled.log)" \
	"^Nr. samples lost due to buffer overflow: $(cat $FS/stats/event_lost_overflow)$"
