# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The numbered directories work without opcontrol, and OProfile's own stream numbers the counters.
# vm: --cpus 1

. /share/guest.sh

insmod /share/external/oprofile.ko
equal "the timer at first" "$(cat $FS/timer/enabled)" 1
for mistake in 'timer/enabled 0' '0/enabled 2' '0/unit_mask 256' 'groups/count 1025' \
	'groups/selected 2' 'groups/trigger 32' 'groups/overflows 0' 'groups/timeout_ms 0'; do
	# shellcheck disable=SC2086 # Two words.
	refused 'Invalid argument' put $mistake
done

exec 3<$FS/buffer
put 5/event 0x11
put 5/enabled 1
equal "the timer with a counter enabled" "$(cat $FS/timer/enabled)" 0
refused 'Invalid argument' put enable 1
equal "the counter without a count" "$(cat $FS/counters/refused_group $FS/counters/refused_counter | xargs)" '1 5'
put 5/count 1000003
# A software event
put 5/type 1
put 5/event 0
refused 'Invalid argument' put enable 1
put 5/type 0
put enable 1
refused busy put 5/count 7
./program 5
put enable 0
equal "counter numbers" "$(read_words | awk '
	skip { skip--; next }
	$1 == "ffffffffffffffff" { getline; skip = $1 == 1 ? 2 : $1 == 2 || $1 == 3 || $1 == 7; next }
	{ getline; print $1 + 0 }' | sort -u)" 5
exec 3<&-

# opcontrol's default does not undo that, and the daemon finds a name.
put 5/event 1
profile_of ./program 100
check_split INSTRUCTIONS
