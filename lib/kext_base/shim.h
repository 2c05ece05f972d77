/* SPDX-License-Identifier: GPL-2.0 */
/* The inline functions and macros that kext_base needs, and that Rust cannot reach. */
#ifndef KEXT_BASE_SHIM_H
#define KEXT_BASE_SHIM_H

#include <linux/gfp.h>
#include <linux/types.h>

static const gfp_t KEXT_GFP_OPTIONAL = GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;

bool kext_interrupted_idle_cpu(void);
bool kext_current_is_admin_quietly(void);

#ifdef CONFIG_S390
bool kext_sampling_installed(void);
int kext_sampling_reserve(const char *name);
void kext_sampling_release(void);
bool kext_measurement_alerts_open(void);
int kext_qsi(void *block);
int kext_lsctl(void *block);
void kext_lpp_current(void);
u64 kext_tod_clock(void);
u64 kext_virt_to_phys(void *address);
void kext_xchg128(u64 *pair, u64 *values);
#endif

#endif
