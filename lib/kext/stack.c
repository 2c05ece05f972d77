// SPDX-License-Identifier: GPL-2.0
/* The registers and the kernel's stack of interrupted code. All of it is safe in an NMI. */

#include <linux/compat.h>
#include <linux/hardirq.h>
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <asm/irq_regs.h>
#ifdef CONFIG_S390
#include <linux/fpu.h>
#include <asm/access-regs.h>
#include <asm/ctlreg.h>
#endif

#include "../kext_base/idle.h"
#include "shim.h"

struct pt_regs *kext_irq_regs(void)
{
	return in_hardirq() ? get_irq_regs() : NULL;
}

bool kext_in_nmi(void)
{
	return in_nmi();
}

void kext_get_interrupted(struct pt_regs *regs, struct kext_interrupted *out)
{
	out->address = instruction_pointer(regs);
	out->user = user_mode(regs);
	out->idle = kext_was_idle(regs);
#ifdef CONFIG_S390
	out->guest = kext_get_guest(regs, out);
#endif
}

/* Where the interrupt found the kernel, or else where the current task left user mode. */
static struct pt_regs *registers_of(struct pt_regs *regs, bool user)
{
	if (user_mode(regs) == user)
		return regs;
	/* In exec, the registers and the address space belong to different programs. */
	if (!user || !is_user_task(current) || current->in_execve)
		return NULL;
	regs = task_pt_regs(current);
	/* An NMI can come before the entry into the kernel has saved them. */
	return user_mode(regs) ? regs : NULL;
}

bool kext_get_registers(struct pt_regs *regs, bool user, struct kext_registers *out)
{
	regs = registers_of(regs, user);
	if (!regs)
		return false;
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

/* Returns false unless the current task runs 64-bit code whose registers we know. */
bool kext_get_user_state(struct pt_regs *interrupted, struct kext_user_state *out)
{
	struct pt_regs *regs = registers_of(interrupted, true);

	if (!regs)
		return false;
	out->address = instruction_pointer(regs);
	out->stack = user_stack_pointer(regs);
	out->first_stack = current->mm ? current->mm->start_stack : 0;
#if defined(CONFIG_S390)
	unsigned int access_registers[NUM_ACRS];

	save_access_regs(access_registers);
	out->thread_pointer = (u64)access_registers[0] << 32 | access_registers[1];
	memcpy(out->registers, regs->gprs, sizeof(regs->gprs));
	/* A leaf function may keep its return address in a floating-point register. */
	save_user_fpu_regs();
	for (int i = 0; i < 16; i++) {
		int fpr = (i & 8) | (i & 3) << 1 | (i & 4) >> 2;

		out->registers[16 + i] = current->thread.ufpu.vxrs[fpr].high;
	}
	return true;
#elif defined(CONFIG_ARM64)
	memcpy(out->registers, regs->regs, sizeof(regs->regs));
	out->registers[31] = regs->sp;
	out->thread_pointer = read_sysreg(tpidr_el0);
	return !compat_user_mode(regs);
#elif defined(CONFIG_X86_64)
	u64 registers[] = {
		regs->ax, regs->dx, regs->cx, regs->bx, regs->si, regs->di, regs->bp, regs->sp,
		regs->r8, regs->r9, regs->r10, regs->r11, regs->r12, regs->r13, regs->r14, regs->r15
	};

	memcpy(out->registers, registers, sizeof(registers));
	out->thread_pointer = current->thread.fsbase;
	return user_64bit_mode(regs);
#else
	return false;
#endif
}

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

#ifdef CONFIG_S390
/*
 * A task switch lets interrupts in before it loads the next task's address space, and the timer's
 * samples gather there. Only the page tables lead to the task's memory then.
 */
static bool is_switching_task(void)
{
	struct ctlreg loaded;

	local_ctl_store(7, &loaded);
	return current->mm && loaded.val != current->mm->context.asce;
}

static bool read_by_page_tables(void *to, u64 from, size_t size)
{
	struct page *page;
	bool is_read;

	if (offset_in_page(from) + size > PAGE_SIZE || !get_user_page_fast_only(from, 0, &page))
		return false;
	is_read = !copy_from_kernel_nofault(to, page_address(page) + offset_in_page(from), size);
	put_page(page);
	return is_read;
}
#endif

bool kext_read_nofault(bool user, void *to, u64 from, size_t size)
{
#ifdef CONFIG_S390
	if (user && is_switching_task())
		return read_by_page_tables(to, from, size);
#endif
	if (user)
		return !copy_from_user_nofault(to, u64_to_user_ptr(from), size);
	return is_safe_to_read((void *)from) && !copy_from_kernel_nofault(to, (void *)from, size);
}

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
#endif
