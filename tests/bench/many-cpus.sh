# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# What profiling adds to a short process on one CPU, and on 128.
# vm: --cpus 1 --shared-cpus
# vm: --cpus 128 --shared-cpus --memory 2048
#
# Counting instructions on 128 CPUs makes the emulator a hundred times slower, and a wait for another
# CPU takes that CPU's whole turn. So this takes the median of a few processes, which leaves out the
# sweeps, and it spares the daemon the kernel's names.

. /share/guest.sh

echo 0 >/proc/sys/kernel/randomize_va_space
echo 2 >/proc/sys/kernel/kptr_restrict
alone=$(taskset -c 0 workloads/costs fork 21 10)
opcontrol --rate=31 --image-cache=0
put hwsampling/hw_blocks 4
opcontrol --start >/dev/null
profiled=$(taskset -c 0 workloads/costs fork 21 10)
printf '%-52s %12s\n' "Added to a fork+exec itself, on $(nproc) CPUs" $((profiled - alone))
