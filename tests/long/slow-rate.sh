# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Short processes and libraries keep their samples even where a block takes four seconds to fill.
# vm: --icount --cpus 2 --monitor

. /share/guest.sh

cd workloads
hertz=31
opcontrol --rate=$hertz --no-vmlinux
play crowd 400 200
play libraries 400 200
