// SPDX-License-Identifier: GPL-2.0
/* perf's counters. */

#include <linux/perf_event.h>
#include <linux/sched.h>

#include "shim.h"

static void kext_perf_overflow(struct perf_event *event, struct perf_sample_data *data,
			       struct pt_regs *regs)
{
	const struct kext_perf_handler *handler = event->overflow_handler_context;

	/* perf does not tell a handler of throttling, but has marked the event by now. */
	handler->overflow(handler, regs, event->hw.interrupts == ~0ULL);
}

/* On s390, raw events go to the sampling facility. The counters' type is chosen at boot. */
static int kext_perf_raw_type(int cpu)
{
	struct perf_event_attr cycles = { .size = sizeof(cycles), .disabled = true };
	struct perf_event *event;
	int type;

	if (!IS_ENABLED(CONFIG_S390))
		return PERF_TYPE_RAW;
	event = perf_event_create_kernel_counter(&cycles, cpu, NULL, NULL, NULL);
	if (IS_ERR(event))
		return PERF_TYPE_RAW;
	type = event->pmu->type;
	perf_event_release_kernel(event);
	return type;
}

static int kext_perf_check(struct perf_event *event)
{
	/* More kinds of software event have types of their own. s390's counters pass for one. */
	if (!IS_ENABLED(CONFIG_S390) && is_software_event(event))
		return -EINVAL;
	if (is_sampling_event(event) && event->pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT)
		return -EOPNOTSUPP;
	return 0;
}

struct perf_event *kext_perf_create(const struct kext_perf_attr *wanted, int cpu,
				    const struct kext_perf_handler *handler)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = wanted->type,
		.config = wanted->config,
		.config1 = wanted->config1,
		.sample_period = wanted->period,
		.disabled = true,
		.pinned = true,
		.exclude_user = !wanted->user,
		.exclude_kernel = !wanted->kernel,
		.exclude_hv = !wanted->kernel,
		/* An overflow in a guest would come with the registers of the host. */
		.exclude_guest = wanted->period != 0,
	};
	struct perf_event *event;
	int error;

	/* A kernel counter is spared the checks of perf_event_open(). */
	if ((s64)attr.sample_period < 0)
		return ERR_PTR(-EINVAL);
	if (attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT ||
	    attr.type == PERF_TYPE_BREAKPOINT)
		return ERR_PTR(-EINVAL);
	/* There perf would turn to the sampling facility, whose registers are made up. */
	if (IS_ENABLED(CONFIG_S390) && attr.sample_period)
		return ERR_PTR(-EOPNOTSUPP);
	if (attr.type == PERF_TYPE_RAW)
		attr.type = kext_perf_raw_type(cpu);

	event = perf_event_create_kernel_counter(&attr, cpu, NULL, kext_perf_overflow,
						 (void *)handler);
	if (IS_ERR(event))
		return event;
	error = kext_perf_check(event);
	if (error) {
		perf_event_release_kernel(event);
		return ERR_PTR(error);
	}
	return event;
}

bool kext_perf_is_active(struct perf_event *event)
{
	/* While perf reschedules a PMU, each of its events is inactive for a moment. */
	return READ_ONCE(event->state) >= PERF_EVENT_STATE_INACTIVE;
}

bool kext_perf_enable(struct perf_event *event)
{
	perf_event_enable(event);
	return kext_perf_is_active(event);
}

void kext_perf_disable(struct perf_event *event)
{
	perf_event_disable(event);
}

u64 kext_perf_read(struct perf_event *event, u64 *running)
{
	u64 enabled;

	return perf_event_read_value(event, &enabled, running);
}

/* As perf_event_read_local(), which is not exported. */
u64 kext_perf_read_here(struct perf_event *event)
{
	guard(irqsave)();
	if (READ_ONCE(event->oncpu) == smp_processor_id())
		event->pmu->read(event);
	return local64_read(&event->count);
}

void kext_perf_release(struct perf_event *event)
{
	perf_event_release_kernel(event);
}
