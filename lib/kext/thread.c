// SPDX-License-Identifier: GPL-2.0
/* A thread for what an NMI may not do. */

#include <linux/export.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/sched.h>
#include <linux/wait.h>

#include "shim.h"

static void kext_bell_wake(struct irq_work *work)
{
	struct kext_bell *bell = container_of(work, struct kext_bell, work);

	atomic_set_release(&bell->has_rung, 1);
	wake_up(&bell->waiters);
}

void kext_bell_init(struct kext_bell *bell)
{
	init_irq_work(&bell->work, kext_bell_wake);
	init_waitqueue_head(&bell->waiters);
	atomic_set(&bell->has_rung, 0);
}
EXPORT_SYMBOL_GPL(kext_bell_init);

void kext_bell_ring(struct kext_bell *bell)
{
	irq_work_queue(&bell->work);
}
EXPORT_SYMBOL_GPL(kext_bell_ring);

void kext_bell_sync(struct kext_bell *bell)
{
	irq_work_sync(&bell->work);
}
EXPORT_SYMBOL_GPL(kext_bell_sync);

/* Waits for ever if @timeout_ms is negative. Returns false if this thread is to end. */
bool kext_bell_wait(struct kext_bell *bell, s64 timeout_ms)
{
	long timeout = timeout_ms < 0 ? MAX_SCHEDULE_TIMEOUT : msecs_to_jiffies(timeout_ms);

	wait_event_idle_timeout(bell->waiters,
				atomic_xchg(&bell->has_rung, 0) || kthread_should_stop(), timeout);
	return !kthread_should_stop();
}
EXPORT_SYMBOL_GPL(kext_bell_wait);

struct task_struct *kext_thread_start(int (*main)(void *data), void *data, const char *name,
				      unsigned int cpu)
{
	struct task_struct *task;

	task = kthread_create_on_node(main, data, cpu_to_node(cpu), "%s/%u", name, cpu);
	if (IS_ERR(task))
		return task;
	kthread_bind(task, cpu);
	sched_set_fifo(task);
	wake_up_process(task);
	return task;
}
EXPORT_SYMBOL_GPL(kext_thread_start);

void kext_thread_stop(struct task_struct *task)
{
	kthread_stop(task);
}
EXPORT_SYMBOL_GPL(kext_thread_stop);
