# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# With default buffers, 500 busy processes with 200,000 addresses lose no sample at the top rate.
# vm: --icount --cpus 1

. /share/guest.sh

opcontrol --no-vmlinux --rate=250000
profile_of workloads/wide 500 200000 4000
check_nothing_lost
equal "samples lost" "$(sheet lost all)" 0
about "the program's samples" "$(reported wide)" 1e6 2
