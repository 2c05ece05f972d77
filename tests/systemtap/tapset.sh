# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Decimals print as they should, handlers run in NMI, and each misuse gets its message.
# vm: --cpus 1
# opstap: -m decimals decimals.stp
# opstap: --target-cpu cortex-a57 -g -m filters filters.stp
# opstap: --target-cpu neoverse-n1 -m for_n1 ipc.stp
# opstap: -m no_token no_token.stp

. /share/guest.sh

equal decimals "$(staprun /share/decimals.ko | xargs -0)" '1.005 0.005 -0.005 0.000 -1.50
1.005 0.333 0.667 -0.667 0.667 1.00 0.0
inf -inf nan
[  1.5] [1.5  ] [-01.5] [+1.5] 100%
-9223372036854775808 1.000000000000000000 0.500'

modprobe oprofile
# The module spends 50 stretches with interrupts off.
staprun /share/filters.ko -c 'insmod /share/external/masker.ko' | tee /tmp/out
read -r kernel masked user strays </tmp/out
within "the kernel's samples with interrupts off" "$masked * 100 / $kernel" 35 65
within "samples of programs" "$user" 1 "$kernel / 10"
equal "samples on the wrong side" "$strays" 0

refused 'compiled for arm_n1, but runs on arm64 model 41d07' staprun /share/for_n1.ko -c true
refused 'perfctr_query: that is not a token' staprun /share/no_token.ko
refused 'INSTRUCTIONS.setup: no counter is free' workloads/hog 6 staprun /share/no_token.ko
rmmod oprofile
