# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Knobs under bad text, at their limits, and in mid-run.
# vm: --debug-kernel --icount --cpus 2 --memory 512 --monitor

. /share/faults.sh

writable() { find $FS/ -type f -perm -200 ! -name buffer ! -name dump | cut -d/ -f4- | sed 's|^/||'; }
write_raw() { printf '%b' "$2" | dd of="$FS/$1" bs=8192 status=none; }

scenario K1 bad text
within "writable files" "$(writable | wc -l)" 20 100
for knob in $(writable); do
	before=$(cat "$FS/$knob")
	for text in '\n' -1 12x '1\x001' 123456789012345678901234567890 "$(printf '%04096d' 1)"; do
		case $(write_raw "$knob" "$text" 2>&1 || true) in
		*'Invalid argument'* | *'out of range'*) ;;
		*) fail "$knob has taken '$text'" ;;
		esac
	done
	! echo 1 | dd of="$FS/$knob" bs=2 seek=1 conv=notrunc status=none 2>/dev/null ||
		fail "$knob has taken a write at an offset"
	: >"$FS/$knob"
	equal "$knob" "$(cat "$FS/$knob")" "$before"
done

scenario K2 the limits of the interval
# interval ASKED USED
interval() {
	put hwsampling/hw_interval "$1"
	equal "the knob after $1" "$(cat $FS/hwsampling/hw_interval)" "$2"
	start_counted
	equal "the hardware's" "$(model interval | sort -u)" "$2"
	feed 1
	opcontrol --shutdown
	contains "$(opreport 2>&1)" "count $2\$"
	equal "illegal requests" "$(model errors | sum)" 0
}
script_samples do_exit
for pair in 0:22032 22031:22032 22032:22032 180464112:180464112 180464113:180464112; do
	interval "${pair%:*}" "${pair#*:}"
done
model --cpu 0 min-interval 50000
model --cpu 1 max-interval 900000
interval 49999 50000
interval 900001 900000
check_books
model --cpu 1 max-interval 40000
refused 'no interval' opcontrol --start
model min-interval 22032
model max-interval 180464112

scenario K3 sizes
for bad in hwsampling/hw_sdbt_blocks:0 hwsampling/hw_blocks:1 buffer_size:0 buffer_size:1 cpu_buffer_size:0; do
	refused 'Invalid argument' put "${bad%:*}" "${bad#*:}"
done
for knob in hwsampling/hw_sdbt_blocks hwsampling/hw_blocks buffer_size buffer_watershed cpu_buffer_size; do
	refused 'Invalid argument' put $knob $((1 << 61))
	refused 'Invalid argument' put $knob $((1 << 40))
done
put buffer_watershed 131072
refused 'buffer_watershed must be less' opcontrol --start
put buffer_watershed 1
# Leave less than the legal sizes need.
mkdir /tmp/filled
mount -t tmpfs -o size=100% tmpfs /tmp/filled
available() { awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo; }
# The figure is an estimate, and falls by less than is taken.
while [ "$(available)" -gt 48000 ]; do
	fallocate -l $((($(available) - 44000) * 1024)) "$(mktemp -p /tmp/filled)"
done
refused 'too little memory' opcontrol --s390hwsampbufsize=1024 --start
refused 'too little memory' opcontrol --mode=timer --cpu-buffer-size=1048576 --start
refused 'too little memory' opcontrol --buffer-size=16777216 --start
opcontrol --buffer-size=131072 --cpu-buffer-size=1 --start
lacks "$(dmesg)" 'Killed process'
umount /tmp/filled

scenario K4 changes while running
opcontrol --rate=1000
start_counted
mkdir /tmp/second
mount -t oprofilefs none /tmp/second
for knob in $(writable | grep -vxE 'enable|cpu_type|pointer_size|0/event|0/unit_mask'); do
	case $knob in
	*interval* | 0/count) put "$knob" 100000 ;;
	0/kernel | 0/user) put "$knob" 0 ;;
	*) refused busy put "$knob" "$(cat "$FS/$knob")" ;;
	esac
done
equal "enable in the second mount" "$(cat /tmp/second/enable)" 1
about "the hardware's interval" "$(model interval | sort -u)" 5508000 0.5
contains "$(opcontrol --status)" '^Rate: 995 Hz'
./program 20
opcontrol --stop
check_books
equal "samples filtered" "$(stat_of sample_filtered)" 0
put 0/kernel 1 && put 0/user 1
opcontrol --start
equal "its interval at the next start" "$(model interval | sort -u)" 100000
umount /tmp/second
finish
