// SPDX-License-Identifier: GPL-2.0
/* What needs no file of its own. All shims are exported, because Rust inlines their callers. */

#include <linux/export.h>
#include <linux/kernel_stat.h>
#include <linux/tracepoint.h>

#include "shim.h"

void kext_cpu_clocks(unsigned int cpu, struct kext_clocks *out)
{
	out->monotonic = ktime_get_ns();
	out->real = ktime_get_real_ns();
	out->stolen = READ_ONCE(kcpustat_cpu(cpu).cpustat[CPUTIME_STEAL]);
	out->waited = kcpustat_field_idle(cpu) + kcpustat_field_iowait(cpu);
}
EXPORT_SYMBOL_GPL(kext_cpu_clocks);

u64 kext_boot_ns(void)
{
	return ktime_get_boottime_ns();
}
EXPORT_SYMBOL_GPL(kext_boot_ns);

u64 kext_real_ns(void)
{
	return ktime_get_real_ns();
}
EXPORT_SYMBOL_GPL(kext_real_ns);

unsigned long kext_local_irq_save(void)
{
	unsigned long flags;

	local_irq_save(flags);
	return flags;
}
EXPORT_SYMBOL_GPL(kext_local_irq_save);

void kext_local_irq_restore(unsigned long flags)
{
	local_irq_restore(flags);
}
EXPORT_SYMBOL_GPL(kext_local_irq_restore);

void kext_work_init(struct delayed_work *work, work_func_t func)
{
	INIT_DELAYED_WORK(work, func);
}
EXPORT_SYMBOL_GPL(kext_work_init);

void kext_work_queue(struct delayed_work *work, unsigned int delay_ms)
{
	queue_delayed_work(system_highpri_wq, work, msecs_to_jiffies(delay_ms));
}
EXPORT_SYMBOL_GPL(kext_work_queue);

void kext_work_queue_now(struct delayed_work *work)
{
	mod_delayed_work(system_highpri_wq, work, 0);
}
EXPORT_SYMBOL_GPL(kext_work_queue_now);

void kext_tracepoint_synchronize(void)
{
	tracepoint_synchronize_unregister();
}
EXPORT_SYMBOL_GPL(kext_tracepoint_synchronize);

int kext_module_notifier_register(struct notifier_block *block)
{
	return register_module_notifier(block);
}
EXPORT_SYMBOL_GPL(kext_module_notifier_register);

void kext_module_notifier_unregister(struct notifier_block *block)
{
	unregister_module_notifier(block);
}
EXPORT_SYMBOL_GPL(kext_module_notifier_unregister);

void kext_module_describe(const void *module, struct kext_module *out)
{
#ifdef CONFIG_MODULES
	const struct module *mod = module;

	out->start = (unsigned long)mod->mem[MOD_TEXT].base;
	out->end = out->start + mod->mem[MOD_TEXT].size;
	strscpy_pad(out->name, mod->name);
#endif
}
EXPORT_SYMBOL_GPL(kext_module_describe);
