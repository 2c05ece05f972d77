# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Code that takes turns at one address keeps its own samples, and so do a crowd of processes.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

put hwsampling/hw_interval 123457
start_counted
remap
opcontrol --stop
a_million="50 * 1e6 * 5.508 / 123457"
within "samples in /tmp/once" "$(reported once)" "$a_million * 0.98" "$a_million * 1.02"
within "samples in /tmp/twice" "$(reported twice)" "$a_million * 1.98" "$a_million * 2.02"
within "anonymous samples" "$(opreport -l -n remap | grep ' anon (tgid:' | sum)" \
	"$a_million * 2.98" "$a_million * 3.02"
check_books
check_nothing_lost

# These leave enough records to bring a sweep forward.
start_counted
i=0
while [ $((i += 1)) -le 600 ]; do /bin/true; done
opcontrol --shutdown
check_books
check_nothing_lost
