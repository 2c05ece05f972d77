// SPDX-License-Identifier: GPL-2.0
/* The instructions of the sampling facility, and its reservation. */

#include <linux/atomic.h>
#include <linux/io.h>
#include <asm/cpu_mf.h>
#include <asm/ctlreg.h>
#include <asm/lowcore.h>
#include <asm/timex.h>

#include "../shim.h"

bool kext_sampling_installed(void)
{
	return cpum_sf_avail();
}

int kext_sampling_reserve(const char *name)
{
#ifdef cpum_sf_reserve
	return cpum_sf_reserve(name);
#else
	return -EOPNOTSUPP;
#endif
}

void kext_sampling_release(void)
{
#ifdef cpum_sf_reserve
	cpum_sf_release();
#endif
}

bool kext_measurement_alerts_open(void)
{
	struct ctlreg cr0;

	local_ctl_store(0, &cr0);
	return cr0.val & CR0_MEASUREMENT_ALERT_SUBMASK;
}

int kext_qsi(void *block)
{
	return qsi(block);
}

int kext_lsctl(void *block)
{
	return lsctl(block);
}

void kext_lpp_current(void)
{
	lpp(&get_lowcore()->lpp);
}

u64 kext_tod_clock(void)
{
	return get_tod_clock();
}

u64 kext_virt_to_phys(void *address)
{
	return virt_to_phys(address);
}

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
