# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# More files have samples than there are cookies, and a program that outlives its cookie keeps its name.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

opcontrol --no-vmlinux --rate=50000 --image=workloads/lives-a
start_counted
workloads/lives-a alone 10
workloads/lives-a files 68000
workloads/lives-a alone 10
opcontrol --shutdown

# Each file has one sample, and its making and mapping have a few.
within "samples of other files" "$(booked sample_filtered_image)" 68000 "$(sheet due all) - 2975"
within work_a "$(samples_in work_a)" 2975 3285
check_sheet
equal "samples lost" "$(sheet lost all)" 0
