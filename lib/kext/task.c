// SPDX-License-Identifier: GPL-2.0
/* Finding and describing tasks. */

#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "shim.h"

struct task_struct *kext_find_get_task(pid_t nr)
{
	guard(rcu)();
	return get_pid_task(find_pid_ns(nr, &init_pid_ns), PIDTYPE_PID);
}

pid_t kext_global_tgid(pid_t nr)
{
	struct task_struct *task;

	guard(rcu)();
	task = pid_task(find_vpid(nr), PIDTYPE_PID);
	return task ? task->tgid : 0;
}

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

unsigned long kext_task_mm_address(struct task_struct *task)
{
	return (unsigned long)READ_ONCE(task->mm);
}

unsigned int kext_task_cpu(struct task_struct *task)
{
	return task_cpu(task);
}

u64 kext_process_birth(struct task_struct *task)
{
	guard(rcu)();
	return pid_alive(task) ? READ_ONCE(task->group_leader)->start_boottime : 0;
}

/* Both names get TASK_COMM_LEN bytes. */
void kext_task_names(struct task_struct *task, u8 *thread, u8 *process)
{
	guard(rcu)();
	memcpy(thread, task->comm, TASK_COMM_LEN);
	memcpy(process, (pid_alive(task) ? READ_ONCE(task->group_leader) : task)->comm,
	       TASK_COMM_LEN);
}

bool kext_current_is_in_exec(void)
{
	return current->in_execve;
}

pid_t kext_forked_from(unsigned int generations, pid_t *tgid, u64 *birth)
{
	struct task_struct *elder = current;
	bool is_same_program;

	guard(rcu)();
	while (generations--) {
		if (!pid_alive(elder) || !(READ_ONCE(elder->group_leader)->flags & PF_FORKNOEXEC))
			return 0;
		elder = rcu_dereference(elder->real_parent);
	}
	/* An orphan's new parent has its stack elsewhere, as has one that has run another program. */
	task_lock(elder);
	is_same_program = elder->mm && current->mm && elder->mm != current->mm &&
			  elder->mm->start_stack == current->mm->start_stack;
	task_unlock(elder);
	*tgid = elder->tgid;
	*birth = kext_process_birth(elder);
	return is_same_program ? task_tgid_vnr(elder) : 0;
}

uid_t kext_current_fsuid(void)
{
	return from_kuid_munged(&init_user_ns, current_fsuid());
}

bool kext_current_is_vfork_child(void)
{
	return READ_ONCE(current->vfork_done);
}

bool kext_can_sleep(void)
{
	return preemptible() && !rcu_preempt_depth();
}
