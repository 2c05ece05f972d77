// SPDX-License-Identifier: GPL-2.0
/* What an interrupt has interrupted: a guest, or the kernel's calls. */

#include <linux/kvm_host.h>
#include <asm/unwind.h>

#include "../shim.h"

/* An interrupt ends a guest's run, and seems to have come at the instruction after it. */
bool kext_get_guest(struct pt_regs *regs, struct kext_interrupted *out)
{
	const struct kvm_s390_sie_block *guest;
	const struct stack_frame *frame;

	if (!IS_ENABLED(CONFIG_KVM) || user_mode(regs) || regs->psw.addr != (u64)&sie_exit)
		return false;
	frame = (const struct stack_frame *)regs->gprs[15];
	guest = (const struct kvm_s390_sie_block *)frame->sie_control_block;
	out->address = guest->gpsw.addr;
	out->user = guest->gpsw.mask & PSW_MASK_PSTATE;
	return true;
}

/* Returns whether @visit has been shown every caller of the interrupted kernel code. */
bool kext_walk_kernel_stack(struct pt_regs *regs,
			    bool (*visit)(void *data, u64 address, bool returns), void *data)
{
	struct unwind_state state;

	unwind_for_each_frame(&state, current, regs, 0) {
		u64 address = unwind_get_return_address(&state);

		/* An unreliable address may be left over from a call that has returned. */
		if (state.regs == regs || !state.reliable)
			continue;
		if (!address || !visit(data, address, !state.regs))
			return false;
	}
	return !unwind_error(&state);
}
