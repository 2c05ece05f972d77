# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The selftest passes on the model.
# vm: --icount --cpus 1

. /share/guest.sh

D=/share/external/selftest
# The probe is linked against these.
for module in hwsampler oprofile_glue oprofile; do insmod /share/external/$module.ko; done
output=$($D/run $D) || fail "$output"
contains "$output" '^20 passed, 0 failed$'
contains "$output" 'sampled as dedicated ones'
lacks "$output" ': no'
