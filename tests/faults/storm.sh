# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Four processes do random things to oprofilefs for a minute.
# vm: --debug-kernel --cpus 4 --memory 512 --monitor

. /share/faults.sh

scenario S1 a storm
run_storm 60
finish
