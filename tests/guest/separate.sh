# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# --separate, --image and an event's flags put each sample in its file, or count it as filtered.
# vm: --icount --cpus 2

. /share/guest.sh

CURRENT=/var/lib/oprofile/samples/current
CALLS='{root}/root/workloads/calls'
profile() {
	opcontrol --reset
	opcontrol "$@" --start
	taskset 2 workloads/calls 2 &
	pid=$!
	wait $pid
	taskset 1 workloads/calls 1 kernel
	opcontrol --shutdown
	files=$(cd $CURRENT && find . -name 'HWSAMPLING.*' | cut -c 3- | sort)
}
has() { echo "$files" | grep -Fx "$1" || fail "no $1 in: $files"; }
check_total() {
	equal "samples reported or filtered" \
		$(($(reported --merge=all) + $(booked sample_filtered_image))) \
		"$(stat_of sample_recorded)"
}

name=HWSAMPLING.$CYCLES_10KHZ.0
library='{root}/root/workloads/libcalls.so' kernel='{kern}/no-vmlinux'
profile --no-vmlinux --event=HWSAMPLING:$CYCLES_10KHZ --separate=lib
has "$CALLS/{dep}/$library/$name.all.all.all"
has "$kernel/{dep}/$kernel/$name.all.all.all"
check_total

profile --separate=kernel
has "$CALLS/{dep}/$library/$name.all.all.all"
has "$CALLS/{dep}/$kernel/$name.all.all.all"
contains "$(opcontrol --status)" '^Separate options: library kernel$'

profile --separate=thread,cpu
has "$library/{dep}/$library/$name.$pid.$pid.1"
check_total

profile --separate=none --image=workloads/calls
equal "files of one image" "$files" "$CALLS/{dep}/$CALLS/$name.all.all.all"
check_total

ln -s /root/workloads/calls /tmp/link
profile --separate=all --image=/tmp/link,/tmp/missing
has "$CALLS/{dep}/$library/$name.$pid.$pid.1"
equal "files of other programs" "$(echo "$files" | grep -cvF "$CALLS/{dep}/")" 0
check_total

for flags in 0:1 1:0; do
	profile --separate=none --image=all --event=HWSAMPLING:$CYCLES_10KHZ:0:$flags
	equal "kinds of file" "$(echo "$files" | cut -d / -f 1 | uniq)" \
		"$([ $flags = 0:1 ] && echo '{root}' || echo '{kern}')"
	# The programs have 160 samples and more, and the yields as many.
	within "filtered samples" "$(stat_of sample_filtered)" 50 "$(stat_of sample_received) - $(stat_of sample_idle) - 50"
	equal "samples accounted for" \
		$(($(reported) + $(stat_of sample_idle) + $(stat_of sample_filtered))) \
		"$(stat_of sample_received)"
done
