// SPDX-License-Identifier: GPL-2.0
/* Everything is exported, because Rust inlines the callers into other modules. */

#include <linux/atomic.h>
#include <linux/export.h>
#include <linux/io.h>
#include <linux/kvm_host.h>
#include <asm/cpu_mf.h>
#include <asm/ctlreg.h>
#include <asm/lowcore.h>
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
EXPORT_SYMBOL_GPL(kext_walk_kernel_stack);

bool kext_sampling_installed(void)
{
	return cpum_sf_avail();
}
EXPORT_SYMBOL_GPL(kext_sampling_installed);

int kext_sampling_reserve(const char *name)
{
#ifdef cpum_sf_reserve
	return cpum_sf_reserve(name);
#else
	return -EOPNOTSUPP;
#endif
}
EXPORT_SYMBOL_GPL(kext_sampling_reserve);

void kext_sampling_release(void)
{
#ifdef cpum_sf_reserve
	cpum_sf_release();
#endif
}
EXPORT_SYMBOL_GPL(kext_sampling_release);

bool kext_measurement_alerts_open(void)
{
	struct ctlreg cr0;

	local_ctl_store(0, &cr0);
	return cr0.val & CR0_MEASUREMENT_ALERT_SUBMASK;
}
EXPORT_SYMBOL_GPL(kext_measurement_alerts_open);

int kext_qsi(void *block)
{
	return qsi(block);
}
EXPORT_SYMBOL_GPL(kext_qsi);

int kext_lsctl(void *block)
{
	return lsctl(block);
}
EXPORT_SYMBOL_GPL(kext_lsctl);

void kext_lpp_current(void)
{
	lpp(&get_lowcore()->lpp);
}
EXPORT_SYMBOL_GPL(kext_lpp_current);

u64 kext_virt_to_phys(void *address)
{
	return virt_to_phys(address);
}
EXPORT_SYMBOL_GPL(kext_virt_to_phys);

/* Atomically exchanges the aligned @pair with the two @values. */
void kext_xchg128(u64 *pair, u64 *values)
{
	u128 new = (u128)values[0] << 64 | values[1];
	u128 old = (u128)READ_ONCE(pair[0]) << 64 | READ_ONCE(pair[1]);

	while (!try_cmpxchg128((u128 *)pair, &old, new))
		;
	values[0] = old >> 64;
	values[1] = old;
}
EXPORT_SYMBOL_GPL(kext_xchg128);
