# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# A BPF program has its name.
# vm: --cpus 1

. /share/guest.sh

operf -e TIMER workloads/filter
opreport -l -n >/tmp/report
about "the program's samples" "$(grep -E ' \[bpf\] +bpf_prog_[0-9a-f]{16}_counting$' /tmp/report | sum)" 780 5
