# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Tokens while CPUs come and go, and memory is short.
# vm: --debug-kernel --icount --cpus 2 --monitor

. /share/faults.sh

scenario C4 tokens
check_token_faults
finish
