# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The buffer is readable exactly when a read would not block, and a flush is no dump.
# vm: --icount --cpus 1

. /share/guest.sh

put buffer_size 1024
put buffer_watershed 768

# With each source, a drain comes after about 250 samples.
put hwsampling/hw_interval $((CYCLES_10KHZ * 10))
put hwsampling/hw_blocks 8
workloads/poller

put timer/enabled 1
put timer/interval_ns 1000000
put cpu_buffer_size 500
workloads/poller
