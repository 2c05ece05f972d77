// SPDX-License-Identifier: GPL-2.0
/* Clocks, interrupt flags, work items, tracepoints and module notifiers. */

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

u64 kext_boot_ns(void)
{
	return ktime_get_boottime_ns();
}

u64 kext_real_ns(void)
{
	return ktime_get_real_ns();
}

unsigned long kext_local_irq_save(void)
{
	unsigned long flags;

	local_irq_save(flags);
	return flags;
}

void kext_local_irq_restore(unsigned long flags)
{
	local_irq_restore(flags);
}

void kext_work_init(struct delayed_work *work, work_func_t func, const char *name,
		    struct lock_class_key *key)
{
	INIT_DELAYED_WORK(work, func);
	lockdep_init_map(&work->work.lockdep_map, name, key, 0);
}

void kext_work_queue(struct delayed_work *work, unsigned int delay_ms)
{
	queue_delayed_work(system_highpri_wq, work, msecs_to_jiffies(delay_ms));
}

void kext_work_queue_now(struct delayed_work *work)
{
	mod_delayed_work(system_highpri_wq, work, 0);
}

void kext_tracepoint_synchronize(void)
{
	tracepoint_synchronize_unregister();
}

int kext_module_notifier_register(struct notifier_block *block)
{
	return register_module_notifier(block);
}

void kext_module_notifier_unregister(struct notifier_block *block)
{
	unregister_module_notifier(block);
}

void kext_module_describe(const void *module, struct kext_module *out)
{
#ifdef CONFIG_MODULES
	const struct module *mod = module;

	out->start = (unsigned long)mod->mem[MOD_TEXT].base;
	out->end = out->start + mod->mem[MOD_TEXT].size;
	out->init_start = (unsigned long)mod->mem[MOD_INIT_TEXT].base;
	out->init_end = out->init_start + mod->mem[MOD_INIT_TEXT].size;
	strscpy_pad(out->name, mod->name);
#endif
}

/* Finds the first function from the symbol @index on. Only a module notifier may call it. */
bool kext_module_next_function(const void *module, u32 *index, struct kext_function *out)
{
#if defined(CONFIG_MODULES) && defined(CONFIG_KALLSYMS)
	const struct module *mod = module;
	/* The table is replaced only by the task that calls the notifiers. */
	const struct mod_kallsyms *symbols = rcu_dereference_protected(mod->kallsyms, true);

	while (*index < symbols->num_symtab) {
		const Elf_Sym *symbol = &symbols->symtab[(*index)++];

		if (ELF_ST_TYPE(symbol->st_info) != STT_FUNC)
			continue;
		out->start = kallsyms_symbol_value(symbol);
		out->end = out->start + symbol->st_size;
		out->name = symbols->strtab + symbol->st_name;
		return true;
	}
#endif
	return false;
}
