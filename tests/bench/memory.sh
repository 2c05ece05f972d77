# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/bench.sh
#
# The daemon's memory on the wide load, and over ten and thirty times as long.
# vm: --cpus 1

. /share/bench.sh

peak_memory "$WIDE"
limit "The daemon's memory on the wide load, KiB" "$peak" 32768
short=$peak
peak_memory "${WIDE}0"
limit "  over ten times as long" "$peak" $((short * 11 / 10))
peak_memory 'wide 50 20000 120000'
row "  over thirty times as long" "$peak"
