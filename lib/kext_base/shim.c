// SPDX-License-Identifier: GPL-2.0
/* The two questions about the current context that a sampling driver has to ask. */

#include <linux/capability.h>
#include <linux/user_namespace.h>
#include <asm/irq_regs.h>

#include "idle.h"
#include "shim.h"

bool kext_interrupted_idle_cpu(void)
{
	struct pt_regs *regs = in_hardirq() ? get_irq_regs() : NULL;

	return regs && kext_was_idle(regs);
}

bool kext_current_is_admin_quietly(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}
