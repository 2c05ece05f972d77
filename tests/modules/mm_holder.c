// SPDX-License-Identifier: GPL-2.0
/* Holds a process's mmap lock until its own loading is killed, as a hung file system would. */

#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

static int pid;
module_param(pid, int, 0);
MODULE_PARM_DESC(pid, "The process");

static int __init mm_holder_init(void)
{
	struct task_struct *task;
	struct mm_struct *mm;

	scoped_guard(rcu) {
		task = pid_task(find_vpid(pid), PIDTYPE_PID);
		mm = task ? get_task_mm(task) : NULL;
	}
	if (!mm)
		return -ESRCH;
	mmap_write_lock(mm);
	pr_info("mm_holder: holding\n");
	while (!signal_pending(current))
		msleep_interruptible(MSEC_PER_SEC);
	mmap_write_unlock(mm);
	mmput(mm);
	return -EINTR;
}
module_init(mm_holder_init);

MODULE_DESCRIPTION("Holds an mmap lock");
MODULE_LICENSE("GPL");
