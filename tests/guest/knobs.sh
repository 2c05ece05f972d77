# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The knobs refuse bad text, keep to their limits, and keep what was written.
# vm: --icount --cpus 1

. /share/guest.sh

write_raw() { printf '%b' "$2" | dd of="$FS/$1" bs=8192 status=none; }
write_at_offset() { echo 1 | dd of="$FS/$1" bs=2 seek=1 conv=notrunc status=none; }
takes() {
	put "$1" "$2"
	equal "$1 after '$2'" "$(cat "$FS/$1")" "$3"
}

stopped_only="hwsampling/hwsampler hwsampling/hw_sdbt_blocks timer/enabled buffer_size
	buffer_watershed cpu_buffer_size backtrace_depth 0/enabled 0/hw_sdbt_blocks"
for knob in $stopped_only hwsampling/hw_interval timer/interval_ns 0/kernel enable; do
	before=$(cat "$FS/$knob")
	for text in '\n' -1 +1 12x '1 1' 1.5 0x 09 '1\x001' '\xff' 123456789012345678901234567890 \
		"$(printf '%04096d' 1)"; do
		refused 'Invalid argument' write_raw "$knob" "$text" >/dev/null
	done
	refused 'Invalid argument' write_at_offset "$knob" >/dev/null
	: >"$FS/$knob"
	equal "$knob" "$(cat "$FS/$knob")" "$before"
done

equal "least interval" "$(cat $FS/hwsampling/hw_min_interval)" 22032
equal "greatest interval" "$(cat $FS/hwsampling/hw_max_interval)" 180464112
takes hwsampling/hw_interval 0 22032
takes hwsampling/hw_interval 180464113 180464112
takes hwsampling/hw_interval 0x10000 65536
takes hwsampling/hw_interval "$(printf ' 0200000\r')" 65536
takes timer/interval_ns 1 10000
takes timer/interval_ns 0 4000000
takes timer/enabled 1 1
equal hwsampler "$(cat $FS/hwsampling/hwsampler)" 0
for bad in hwsampling/hwsampler:2 hwsampling/hw_sdbt_blocks:0 hwsampling/hw_min_interval:1 \
	hwsampling/hw_sdbt_blocks:$((1 << 61)) buffer_size:$((1 << 61)) cpu_buffer_size:0 enable:1; do
	refused 'Invalid argument' put "${bad%:*}" "${bad#*:}"
done
equal cpu_type "$(cat $FS/cpu_type && echo .)" timer.
equal magic "$(stat -f -c %t $FS/enable)" 6f70726f

refused 'Permission denied' su nobody -c "echo 1 >$FS/hwsampling/hwsampler"
refused 'not permitted' su nobody -c "cat $FS/buffer"

put hwsampling/hw_sdbt_blocks 3
put timer/interval_ns 1000000
knobs() { cat $FS/hwsampling/* $FS/timer/* | xargs; }
written=$(knobs)
opcontrol --no-vmlinux --start
for knob in $stopped_only; do
	refused 'busy' put "$knob" "$(cat "$FS/$knob")"
done
for action in --reset --shutdown --start --stop --reset --shutdown; do
	opcontrol $action
	equal "knobs after $action" "$(knobs)" "$written"
done
umount $FS
equal "knobs after a new mount" "$(knobs)" "$written"

put hwsampling/hwsampler 1
put hwsampling/hw_sdbt_blocks 1024
refused 'too little memory' opcontrol --start
put buffer_watershed 131072
refused 'buffer_watershed must be less' opcontrol --start
