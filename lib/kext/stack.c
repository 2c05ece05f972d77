// SPDX-License-Identifier: GPL-2.0
/* The registers and the kernel's stack of interrupted code. All of it is safe in an NMI. */

#include <linux/compat.h>
#include <linux/export.h>
#include <linux/hardirq.h>
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <asm/irq_regs.h>

#include "shim.h"

struct pt_regs *kext_irq_regs(void)
{
	return in_hardirq() ? get_irq_regs() : NULL;
}
EXPORT_SYMBOL_GPL(kext_irq_regs);

bool kext_in_nmi(void)
{
	return in_nmi();
}
EXPORT_SYMBOL_GPL(kext_in_nmi);

void kext_get_interrupted(struct pt_regs *regs, struct kext_interrupted *out)
{
	out->address = instruction_pointer(regs);
	out->user = user_mode(regs);
	/* An NMI can come to an idle CPU while that is handling an interrupt. */
	out->idle = is_idle_task(current) && !in_serving_softirq() &&
		    !(hardirq_count() > HARDIRQ_OFFSET && regs_irqs_disabled(regs));
#ifdef CONFIG_S390
	out->guest = kext_get_guest(regs, out);
#endif
}
EXPORT_SYMBOL_GPL(kext_get_interrupted);

/* Where the interrupt found the kernel, or else where the current task left user mode. */
bool kext_get_registers(struct pt_regs *regs, bool user, struct kext_registers *out)
{
	if (user_mode(regs) != user) {
		/* In exec, the registers and the address space belong to different programs. */
		if (!user || !is_user_task(current) || current->in_execve)
			return false;
		regs = task_pt_regs(current);
		/* An NMI can come before the entry into the kernel has saved them. */
		if (!user_mode(regs))
			return false;
	}
	out->address = instruction_pointer(regs);
	out->link = 0;
	out->frame = 0;
#if defined(CONFIG_S390)
	out->link = regs->gprs[14];
	out->frame = regs->gprs[15];
#elif defined(CONFIG_ARM64)
	if (!compat_user_mode(regs)) {
		out->link = regs->regs[30];
		out->frame = regs->regs[29];
	}
#elif defined(CONFIG_X86_64)
	if (user_64bit_mode(regs))
		out->frame = regs->bp;
#endif
	return true;
}
EXPORT_SYMBOL_GPL(kext_get_registers);

/* arm64's link register can point at a device, and no fixup catches what a read does there. */
static bool is_safe_to_read(const void *address)
{
#ifdef CONFIG_ARM64
	struct page *page = is_vmalloc_or_module_addr(address) ? vmalloc_to_page(address) : NULL;

	return page && pfn_is_map_memory(page_to_pfn(page));
#else
	return true;
#endif
}

bool kext_read_nofault(bool user, void *to, u64 from, size_t size)
{
	if (user)
		return !copy_from_user_nofault(to, u64_to_user_ptr(from), size);
	return is_safe_to_read((void *)from) && !copy_from_kernel_nofault(to, (void *)from, size);
}
EXPORT_SYMBOL_GPL(kext_read_nofault);

#ifndef CONFIG_S390
/* Returns whether @visit has been shown every caller of the interrupted kernel code. */
bool kext_walk_kernel_stack(struct pt_regs *regs,
			    bool (*visit)(void *data, u64 address, bool returns), void *data)
{
	/* No walker that begins at @regs is exported, so this holds the interrupt's frames too. */
	unsigned long frames[96];
	unsigned int count = stack_trace_save(frames, ARRAY_SIZE(frames), 0);
	unsigned int next = 0;

	while (next < count && frames[next] != instruction_pointer(regs))
		next++;
	if (next == count)
		return false;
	while (++next < count) {
		if (!visit(data, frames[next], true))
			return false;
	}
	return count < ARRAY_SIZE(frames);
}
EXPORT_SYMBOL_GPL(kext_walk_kernel_stack);
#endif
