// SPDX-License-Identifier: GPL-2.0
/* A thread for what an NMI may not do. */

#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/sched.h>
#include <linux/wait.h>

#include "shim.h"

static void kext_waker_irq_work(struct irq_work *work)
{
	struct kext_waker *waker = container_of(work, struct kext_waker, work);

	atomic_set_release(&waker->is_woken, 1);
	wake_up(&waker->waiters);
}

void kext_waker_init(struct kext_waker *waker)
{
	init_irq_work(&waker->work, kext_waker_irq_work);
	init_waitqueue_head(&waker->waiters);
	atomic_set(&waker->is_woken, 0);
}

void kext_waker_wake(struct kext_waker *waker)
{
	irq_work_queue(&waker->work);
}

void kext_waker_sync(struct kext_waker *waker)
{
	irq_work_sync(&waker->work);
}

/* Waits for ever if @timeout_ms is negative. Returns false if this thread is to end. */
bool kext_waker_wait(struct kext_waker *waker, s64 timeout_ms)
{
	long timeout = timeout_ms < 0 ? MAX_SCHEDULE_TIMEOUT : msecs_to_jiffies(timeout_ms);

	wait_event_idle_timeout(waker->waiters,
				atomic_xchg(&waker->is_woken, 0) || kthread_should_stop(), timeout);
	return !kthread_should_stop();
}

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

void kext_thread_stop(struct task_struct *task)
{
	kthread_stop(task);
}
