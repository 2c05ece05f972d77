/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEXT_BASE_IDLE_H
#define KEXT_BASE_IDLE_H

#include <linux/hardirq.h>
#include <linux/ptrace.h>
#include <linux/sched.h>

/* Whether the interrupt that has saved @regs came to a CPU that had nothing to do. */
static inline bool kext_was_idle(struct pt_regs *regs)
{
	/* An NMI can come to an idle CPU while that is handling an interrupt. */
	return is_idle_task(current) && !in_serving_softirq() &&
	       !(hardirq_count() > HARDIRQ_OFFSET && regs_irqs_disabled(regs));
}

#endif
