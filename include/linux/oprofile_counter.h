/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Performance counters for other modules. Documentation/counter-api.rst says what a reading means.
 *
 * Each function returns 0 or one of these, and those that take a token may also fail with:
 *
 * -ESTALE	The token has been released, or has never been one.
 * -EPERM	It is another module's.
 * -ENOSPC	The PMU has no room for the counter, or others have pushed it off. That is for
 *		good: release the token, and acquire another.
 */
#ifndef _LINUX_OPROFILE_COUNTER_H
#define _LINUX_OPROFILE_COUNTER_H

#include <linux/module.h>
#include <linux/types.h>

struct pt_regs;

#define OPROFILE_COUNTER_KERNEL		0x1	/* count in the kernel */
#define OPROFILE_COUNTER_USER		0x2	/* count in programs */
#define OPROFILE_COUNTER_TASK		0x4	/* count only the task that starts it */

#define OPROFILE_COUNTER_MAX_TOKENS	64

/**
 * struct oprofile_counter_attr - what to count
 * @type: as in &struct perf_event_attr
 * @flags: OPROFILE_COUNTER_KERNEL, OPROFILE_COUNTER_USER or both; and OPROFILE_COUNTER_TASK
 * @config: as in &struct perf_event_attr
 * @config1: as in &struct perf_event_attr
 * @period: the events on one CPU from one call of @overflow to the next, or 0 for no calls
 * @overflow: is called while the counter is started, perhaps in an NMI; or NULL
 * @data: is passed to @overflow
 */
struct oprofile_counter_attr {
	u32 type;
	u32 flags;
	u64 config;
	u64 config1;
	u64 period;
	void (*overflow)(void *data, struct pt_regs *regs);
	void *data;
};

int __oprofile_counter_acquire(struct module *owner, const struct oprofile_counter_attr *attr,
			       u64 *token);
int __oprofile_counter_release(struct module *owner, u64 token);
int __oprofile_counter_start(struct module *owner, u64 token);
int __oprofile_counter_stop(struct module *owner, u64 token);
int __oprofile_counter_reset(struct module *owner, u64 token);
int __oprofile_counter_query(struct module *owner, u64 token, u64 *events);

/*
 * These two may sleep, and take the CPU hotplug lock. A new counter is stopped, at zero. No
 * overflow call comes after the release. Unloading the owner implies one, but only after its exit
 * function: so release first if that frees @data. Acquiring fails with -EMFILE if there are too
 * many tokens, with -EOPNOTSUPP for a period where counters cannot interrupt, and as perf does.
 */
#define oprofile_counter_acquire(attr, token)	__oprofile_counter_acquire(THIS_MODULE, attr, token)
#define oprofile_counter_release(token)		__oprofile_counter_release(THIS_MODULE, token)

/*
 * These work in any context, NMI included. Starting fails with -EBUSY if the counter is following
 * another task. Otherwise, starting and stopping can be repeated. A query fails with -EOVERFLOW if
 * perf has throttled the overflows, and so missed events, since the last reset.
 *
 * Other CPUs' events are known as of their last tick or task switch. So for a short stretch of
 * code, use OPROFILE_COUNTER_TASK, which is exact.
 */
#define oprofile_counter_start(token)		__oprofile_counter_start(THIS_MODULE, token)
#define oprofile_counter_stop(token)		__oprofile_counter_stop(THIS_MODULE, token)
#define oprofile_counter_reset(token)		__oprofile_counter_reset(THIS_MODULE, token)
#define oprofile_counter_query(token, events)	__oprofile_counter_query(THIS_MODULE, token, events)

#endif
