# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/bench.sh
#
# Three short loops of three billion instructions in all, or one for the dearer ways.
# vm: --cpus 1

. /share/bench.sh

slope theirs 250000 "$LONG_HOT"
their_slope=$slope their_fixed=$fixed
slope ours 250000 "$LONG_HOT"
row "Hot loops, instructions a sample" "$slope" "$their_slope" 25
row "  fixed, millions" "$fixed" "$their_fixed"
row "  the first start on a kernel, millions" $((first_start / 1000000))

slope plain 250000 "$HOT"
row "The same through OProfile's own stream" "$slope" "$their_slope" 3

slope their_timer 50000 "$HOT"
their_slope=$slope their_fixed=$fixed
slope our_timer 50000 "$HOT"
row "The same from the timer" "$slope" "$their_slope" 4/3
row "  fixed, millions" "$fixed" "$their_fixed"
