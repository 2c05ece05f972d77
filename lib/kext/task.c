// SPDX-License-Identifier: GPL-2.0
/* Finding and describing tasks. */

#include <linux/cred.h>
#include <linux/export.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "shim.h"

struct task_struct *kext_find_get_task(pid_t nr)
{
	guard(rcu)();
	return get_pid_task(find_pid_ns(nr, &init_pid_ns), PIDTYPE_PID);
}
EXPORT_SYMBOL_GPL(kext_find_get_task);

pid_t kext_global_tgid(pid_t nr)
{
	struct task_struct *task;

	guard(rcu)();
	task = pid_task(find_vpid(nr), PIDTYPE_PID);
	return task ? task->tgid : 0;
}
EXPORT_SYMBOL_GPL(kext_global_tgid);

void kext_visit_descendants(pid_t tgid, void (*visit)(void *data, pid_t tgid), void *data)
{
	struct task_struct *process, *elder;

	guard(rcu)();
	for_each_process(process) {
		elder = process;
		while (elder->pid && elder->tgid != tgid && pid_alive(elder))
			elder = rcu_dereference(elder->real_parent);
		if (elder->tgid == tgid)
			visit(data, process->tgid);
	}
}
EXPORT_SYMBOL_GPL(kext_visit_descendants);

unsigned long kext_task_mm_address(struct task_struct *task)
{
	return (unsigned long)READ_ONCE(task->mm);
}
EXPORT_SYMBOL_GPL(kext_task_mm_address);

u64 kext_process_birth(struct task_struct *task)
{
	guard(rcu)();
	return pid_alive(task) ? READ_ONCE(task->group_leader)->start_boottime : 0;
}
EXPORT_SYMBOL_GPL(kext_process_birth);

uid_t kext_current_fsuid(void)
{
	return from_kuid_munged(&init_user_ns, current_fsuid());
}
EXPORT_SYMBOL_GPL(kext_current_fsuid);

bool kext_current_is_admin_quietly(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}
EXPORT_SYMBOL_GPL(kext_current_is_admin_quietly);

bool kext_current_is_vfork_child(void)
{
	return READ_ONCE(current->vfork_done);
}
EXPORT_SYMBOL_GPL(kext_current_is_vfork_child);

bool kext_can_sleep(void)
{
	return preemptible() && !rcu_preempt_depth();
}
EXPORT_SYMBOL_GPL(kext_can_sleep);
