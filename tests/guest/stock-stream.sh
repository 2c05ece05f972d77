# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# A reader that asks for no extension gets OProfile's own stream, by OProfile's rules.
# vm: --icount --cpus 1

. /share/guest.sh

# Prints the samples in a read, and fails on a code that OProfile's daemon does not know.
count_samples() {
	read_words | tee /tmp/words | awk '
		skip { skip--; next }
		code { code = 0; if ($1 !~ /^0+[1-7]$/) exit 1
			skip = $1 ~ /1$/ ? 2 : $1 ~ /[237]$/; next }
		$1 == "ffffffffffffffff" { code = 1; next }
		{ samples++; getline; if ($1 !~ /^0+$/) exit 1 }
		END { print samples + 0 }'
}

put hwsampling/hw_interval $CYCLES_10KHZ
exec 3<$FS/buffer
refused busy cat $FS/buffer
refused 'Invalid argument' dd bs=8 count=1 <&3
put dump 1
equal "samples in an empty dump" "$(count_samples)" 0

# Far less than a block.
put enable 1
./program 2
put dump 1
recorded=$(stat_of sample_recorded)
within "samples at the dump" "$recorded" 60 125
put enable 0
samples=$(count_samples)
equal "samples in the stream" "$samples" "$(stat_of sample_recorded)"

# A read that a signal ends takes nothing. A module that has come is announced.
put enable 1
./program 2
if timeout 2 dd bs=$((8 * $(cat $FS/buffer_size))) count=1 of=/dev/null <&3; then
	fail "a read did not wait"
fi
insmod /share/external/spinner.ko
put enable 0
samples=$(count_samples)
equal "samples after a signal" "$samples" "$(stat_of sample_recorded)"
equal announcements "$(grep -A 1 ffffffffffffffff /tmp/words | grep -c '^ 0*6$')" 1
exec 3<&-

# A full buffer loses whole samples, and counts them.
put buffer_watershed 16
put buffer_size 256
exec 3<$FS/buffer
put enable 1
./program 20
put enable 0
samples=$(count_samples)
equal "samples in a full buffer" "$samples" "$(stat_of sample_recorded)"
# The program alone has 600.
about "samples kept or lost" "$samples + $(cat $FS/stats/event_lost_overflow)" 620 5

# The last close stops sampling.
put enable 1
exec 3<&-
equal enable "$(cat $FS/enable)" 0
