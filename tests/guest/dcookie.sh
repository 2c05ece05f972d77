# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The patched kernel's lookup_dcookie turns the stream's cookies into paths.
# vm: --icount --cpus 1

. /share/guest.sh

refused 'Invalid argument' dcookie 128
exec 3<$FS/buffer
put enable 1
./program 20
put enable 0
# The cookie after ESC 3 that most samples follow.
cookie=$(read_words | awk '
	escaped == 1 { escaped = $1 ~ /^0+3$/ ? 2 : 0; next }
	escaped == 2 { escaped = 0; cookie = $1; next }
	$1 == "ffffffffffffffff" { escaped = 1; next }
	++words[cookie] > most { most = words[cookie]; best = cookie }
	END { print best }')
cookie=$((0x$cookie))

equal "its path" "$(dcookie $cookie)" '14 /root/program\x00'
equal "in just enough room" "$(dcookie $cookie 14)" '14 /root/program\x00'
refused 'out of range' dcookie $cookie 13
refused 'Bad address' dcookie $cookie --null
refused 'not permitted' su nobody -c "dcookie $cookie"
for unknown in 0 $((cookie + 1)) $((1 << 40)) 18446744073709551615; do
	refused 'Invalid argument' dcookie $unknown
done
exec 3<&-
refused 'Invalid argument' dcookie $cookie
umount $FS
rmmod oprofile
refused 'Invalid argument' dcookie $cookie
