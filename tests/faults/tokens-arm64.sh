# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Tokens while CPUs come and go, and memory is short.
# vm: --debug-kernel --arch arm64 --cpus 2 --memory 512

. /share/faults.sh

scenario C4 tokens
check_token_faults
finish
