# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The selftest notices each other reading of the hardware.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

D=/share/external/selftest
# The probe is linked against these.
for module in hwsampler oprofile_glue oprofile; do insmod /share/external/$module.ko; done

others() {
	dmesg -c >/dev/null
	insmod $D/facility_probe.ko
	rmmod facility_probe
	dmesg | sed -n '/ model$/d; s/.*facility_probe: //p'
}
readings="late-full late-entries overflow-in-last reload-active restart-interval refusal-traps
	old-trailer stale-cursor"
for reading in $readings; do
	model "$reading" true
	equal "what differs" "$(others)" "$reading other"
	model "$reading" false
done
model hold-alerts true
equal "what differs without alerts" "$(others | xargs)" \
	'block-alert neither bad-address other bad-link other'
model hold-alerts false

for property in late-entries old-trailer stale-cursor shared hold-alerts; do model $property true; done
output=$($D/run $D) && fail "it has passed without alerts"
contains "$output" '^19 passed, 1 failed$'
contains "$output" '^ok .*late-entries.*which the driver allows for'
contains "$output" '^ok .*sampled as shared ones'
model hold-alerts false
model authorized false
refused 'authorize basic sampling' $D/run $D
equal "samplers enabled" "$(model enabled)" false
