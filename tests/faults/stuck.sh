# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# The ring of a sampler that will not stop is never freed, not even when the driver is unloaded.
# vm: --debug-kernel --icount --cpus 4 --memory 512 --monitor --append page_owner=on

. /share/faults.sh

free_samplers() {
	model stuck false
	model authorized false && model authorized true
}

scenario S4 a sampler that will not stop
put hwsampling/hw_blocks 8
start_counted
model --cpu 1 stuck true
opcontrol --shutdown
contains "$(dmesg)" 'would not stop sampling; its buffer stays allocated'
contains "$(opreport --books)" '^Gap: .* CPU 1: .*refused'
equal "pages kept for it" "$(ring_pages)" 9
refused 'in use' opcontrol --start
free_samplers
unload
equal "pages kept without the driver" "$(ring_pages)" 9

scenario S5 no sampler will stop
put hwsampling/hw_blocks 8
start_counted
model stuck true
opcontrol --shutdown
free_samplers
check_recovery
equal "pages kept for all five" "$(ring_pages)" 45
# These rings show that the other tests would see a leak. Any stale word can hide one from kmemleak,
# so it need not find them all.
contains "$(leaks)" 'unreferenced object'
