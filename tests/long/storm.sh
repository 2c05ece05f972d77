# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Four processes on parallel CPUs do random things to oprofilefs, and leave it working.
# vm: --cpus 4 --monitor

. /share/guest.sh

run_storm 20
check_fresh_profile
