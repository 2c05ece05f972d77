# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# oprofilefs has OProfile's files, and its three directories of knobs agree.
# vm: --icount --cpus 1

. /share/guest.sh

mode_of() { stat -c %a "$FS/$1"; }
selection() { cat $FS/hwsampling/hwsampler $FS/0/enabled $FS/timer/enabled | xargs; }

for file in enable:0 buffer_size:131072 buffer_watershed:32768 cpu_buffer_size:8192 \
	backtrace_depth:0 pointer_size:8 cpu_type:timer 0/enabled:1 0/count:4127518 0/event:0 \
	0/unit_mask:0 0/kernel:1 0/user:1 0/hw_sdbt_blocks:1 timer/enabled:0; do
	equal "${file%:*}" "$(cat "$FS/${file%:*}") $(mode_of "${file%:*}")" "${file#*:} 644"
done
for file in event_lost_overflow sample_lost_no_mm sample_lost_no_mapping bt_lost_no_mapping \
	cpu0/sample_received cpu0/sample_lost_overflow cpu0/backtrace_aborted cpu0/sample_invalid_eip; do
	equal $file "$(cat $FS/stats/$file) $(mode_of stats/$file)" "0 444"
done
equal modes "$(mode_of dump) $(mode_of buffer) $(mode_of 0)" "666 644 755"

for write in hwsampling/hwsampler:0 0/enabled:0 timer/enabled:1; do
	put "${write%:*}" "${write#*:}"
	equal "selection after $write" "$(selection)" "0 0 1"
	put "${write%:*}" $((1 - ${write#*:}))
	equal "selection after the opposite" "$(selection)" "1 1 0"
done
put 0/count 1
equal hw_interval "$(cat $FS/hwsampling/hw_interval)" 22032
put 0/hw_sdbt_blocks 2
equal hw_sdbt_blocks "$(cat $FS/hwsampling/hw_sdbt_blocks)" 2
for bad in 0/enabled:2 0/event:1 0/unit_mask:1 0/kernel:2 0/user:2 pointer_size:8 cpu_type:1; do
	refused 'Invalid argument' put "${bad%:*}" "${bad#*:}"
done
put backtrace_depth 1000
equal backtrace_depth "$(cat $FS/backtrace_depth)" 256

# A value that changes between two reads of one text does not show in the second.
for piece in 1 2; do
	put cpu_buffer_size 7
	exec 3<$FS/cpu_buffer_size
	text=$(dd bs=$piece count=1 status=none <&3)
	put cpu_buffer_size 8192
	equal "a text that began with $piece bytes" "$text$(cat <&3)" 7
done
# But each read from the beginning is fresh.
exec 3<$FS/cpu_buffer_size
put cpu_buffer_size 9
equal "a value that has changed since the open" "$(cat <&3)" 9

# Hardware samples have no stack.
exec 3<$FS/buffer
refused 'not supported' put enable 1
contains "$(dmesg)" 'samples callers; write 0 to hwsampling/hwsampler'
put hwsampling/hwsampler 0
put enable 1
for file in backtrace_depth 0/enabled 0/hw_sdbt_blocks; do refused busy put $file 1; done
for file in 0/count 0/kernel 0/user; do put $file 1; done
exec 3<&-

# A fresh mount resets the buffer sizes, and nothing else.
put buffer_size 65536
put cpu_buffer_size 100
umount $FS
equal "after a fresh mount" \
	"$(cd $FS && cat buffer_size cpu_buffer_size backtrace_depth 0/enabled | xargs)" "131072 8192 256 0"

# Nothing holds on to oprofile.ko, which OProfile's opcontrol removes by name.
for type in s390/z10 s390/z196 s390/zEC12 timer; do
	umount $FS
	rmmod oprofile
	modprobe oprofile cpu_type=$type
	equal cpu_type "$(cat $FS/cpu_type && echo .)" $type.
done
umount $FS
modprobe -r oprofile
refused 'nvalid' modprobe oprofile cpu_type=s390/z99
contains "$(dmesg)" 'cpu_type must be one of.*s390/zEC12'
modprobe oprofile cpu_type=s390/z10 timer=1
equal "with timer=1" "$(cat $FS/cpu_type) $(selection)" "timer 0 0 1"
umount $FS
rmmod oprofile
equal "once that has gone" "$(selection)" "1 1 0"
