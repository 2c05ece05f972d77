# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Without NMI, code that runs with interrupts off has no samples, and the tools say what to do.
# vm: --cpus 1 --append irqchip.gicv3_pseudo_nmi=0

. /share/guest.sh

check_masked 0 0
equal delivery "$(cat $FS/counters/delivery)" irq
contains "$(opcontrol --status)" '^Delivery: IRQ.*irqchip.gicv3_pseudo_nmi=1'
contains "$(opreport 2>&1)" '^Samples were delivered by IRQ.*CONFIG_NMI_PROFILING'
refused '^NMI: no: boot with irqchip.gicv3_pseudo_nmi=1' opcontrol --check
