// SPDX-License-Identifier: GPL-2.0
/* Uses the counter API while it loads, and fails to load if anything is amiss. */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/oprofile_counter.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>
#include <linux/workqueue.h>

#define MILLION		1000000UL
#define NS_PER_INSTRUCTION	(IS_ENABLED(CONFIG_S390) ? 1 : 2)
#define BOTH		(OPROFILE_COUNTER_KERNEL | OPROFILE_COUNTER_USER)

static char *scenario = "";
module_param(scenario, charp, 0);
MODULE_PARM_DESC(scenario, "What to try");

static unsigned int failing;
module_param(failing, uint, 0);
MODULE_PARM_DESC(failing, "Which allocation of an acquiring is to fail, from 1");

static bool has_failed;

static void check(const char *what, s64 actual, s64 low, s64 excess, int line)
{
	if (actual >= low && actual <= low + excess)
		return;
	pr_err("line %d: %s is %lld, not from %lld to %lld\n", line, what, actual, low, low + excess);
	has_failed = true;
}

#define AT_LEAST(actual, low, excess)	check(#actual, actual, low, excess, __LINE__)
#define EQUAL(actual, expected)		check(#actual, actual, expected, 0, __LINE__)
/* Interrupts and task switches count too. */
#define ABOUT(actual, expected)		check(#actual, actual, expected, MILLION / 2, __LINE__)

static noinline long spin(void *instructions)
{
	unsigned long left = (unsigned long)instructions;

#ifdef CONFIG_S390
	asm volatile("brctg %0,." : "+d" (left));
#else
	asm volatile("sub %0, %0, 2; cbnz %0, . - 4" : "+r" (left));
#endif
	return 0;
}

#define SPIN(instructions) spin((void *)(instructions))

static int acquire(u32 flags, u64 *token)
{
	struct oprofile_counter_attr attr = { .config = PERF_COUNT_HW_INSTRUCTIONS, .flags = flags };

	return oprofile_counter_acquire(&attr, token);
}

/* The reading, or the error. */
static s64 reading(u64 token)
{
	u64 events;

	return oprofile_counter_query(token, &events) ?: (s64)events;
}

static void stopwatch(void)
{
	u64 token = 0;

	EQUAL(acquire(BOTH | OPROFILE_COUNTER_TASK, &token), 0);
	SPIN(MILLION);
	EQUAL(reading(token), 0);
	EQUAL(oprofile_counter_start(token), 0);
	SPIN(10 * MILLION);
	EQUAL(oprofile_counter_start(token), 0);
	EQUAL(oprofile_counter_stop(token), 0);
	SPIN(MILLION);
	ABOUT(reading(token), 10 * MILLION);
	EQUAL(oprofile_counter_start(token), 0);
	SPIN(10 * MILLION);
	ABOUT(reading(token), 20 * MILLION);
	EQUAL(oprofile_counter_reset(token), 0);
	SPIN(10 * MILLION);
	ABOUT(reading(token), 10 * MILLION);
	EQUAL(oprofile_counter_release(token), 0);
}

static void bad_tokens(void)
{
	struct oprofile_counter_attr software = { .type = PERF_TYPE_SOFTWARE, .flags = BOTH };
	struct oprofile_counter_attr no_handler = { .period = MILLION, .flags = BOTH };
	u64 old = 0, token = 0, events;

	EQUAL(acquire(0, &token), -EINVAL);
	EQUAL(acquire(BOTH | 0x80, &token), -EINVAL);
	EQUAL(acquire(BOTH, NULL), -EINVAL);
	EQUAL(oprofile_counter_acquire(NULL, &token), -EINVAL);
	EQUAL(oprofile_counter_acquire(&software, &token), -EINVAL);
	EQUAL(oprofile_counter_acquire(&no_handler, &token), -EINVAL);

	EQUAL(acquire(BOTH, &old), 0);
	EQUAL(oprofile_counter_release(old), 0);
	EQUAL(acquire(BOTH, &token), 0);
	EQUAL(reading(old), -ESTALE);
	EQUAL(oprofile_counter_start(old), -ESTALE);
	EQUAL(oprofile_counter_release(old), -ESTALE);
	EQUAL(reading(0), -ESTALE);
	for (int bit = 0; bit < 64; bit++)
		EQUAL(oprofile_counter_reset(token ^ BIT_ULL(bit)), -ESTALE);

	/* As built-in code would call. */
	EQUAL(__oprofile_counter_query(NULL, token, &events), -EPERM);
	EQUAL(__oprofile_counter_stop(NULL, token), -EPERM);
	EQUAL(__oprofile_counter_release(NULL, token), -EPERM);
	EQUAL(oprofile_counter_query(token, NULL), -EINVAL);
	EQUAL(oprofile_counter_release(token), 0);
}

/* It keeps them, for the unloading to release. */
static void exhaustion(void)
{
	int count = 0, error;
	u64 token;

	while (!(error = acquire(BOTH, &token)))
		count++;
	EQUAL(count, IS_ENABLED(CONFIG_S390) ? OPROFILE_COUNTER_MAX_TOKENS : 6);
	EQUAL(error, IS_ENABLED(CONFIG_S390) ? -EMFILE : -ENOSPC);
}

static long start_elsewhere(void *token)
{
	return oprofile_counter_start(*(u64 *)token);
}

static void migration(void)
{
	u64 of_all = 0, of_task = 0;

	EQUAL(acquire(BOTH, &of_all), 0);
	EQUAL(acquire(BOTH | OPROFILE_COUNTER_TASK, &of_task), 0);
	EQUAL(oprofile_counter_start(of_all), 0);
	EQUAL(oprofile_counter_start(of_task), 0);
	EQUAL(work_on_cpu(0, start_elsewhere, &of_task), -EBUSY);
	for (int turn = 0; turn < 4; turn++) {
		EQUAL(set_cpus_allowed_ptr(current, cpumask_of(turn % 2)), 0);
		SPIN(10 * MILLION);
		work_on_cpu(turn % 2, spin, (void *)(5 * MILLION));
	}
	/* Emulated CPUs share one count, so one may see the other's instructions too. */
	AT_LEAST(reading(of_task), 40 * MILLION, 4 * MILLION);
	AT_LEAST(reading(of_all), 60 * MILLION, 64 * MILLION);
}

static void hotplug(void)
{
	u64 token = 0, elapsed = 0;

	EQUAL(acquire(BOTH | OPROFILE_COUNTER_TASK, &token), 0);
	for (int turn = 0; turn < 3; turn++) {
		EQUAL(set_cpus_allowed_ptr(current, cpumask_of(0)), 0);
		EQUAL(remove_cpu(1), 0);
		EQUAL(add_cpu(1), 0);
		msleep(200);
		EQUAL(set_cpus_allowed_ptr(current, cpumask_of(1)), 0);
		elapsed -= ktime_get_raw_ns();
		EQUAL(oprofile_counter_start(token), 0);
		SPIN(10 * MILLION);
		EQUAL(oprofile_counter_stop(token), 0);
		elapsed += ktime_get_raw_ns();
	}
	/* Emulated CPUs share one count, so the daemon's work on the other CPU may be seen too. */
	AT_LEAST(reading(token), 30 * MILLION, elapsed / NS_PER_INSTRUCTION - 30 * MILLION);
}

/* A failure of allocation must show as ENOMEM, and leave nothing behind. */
static void acquiring(void)
{
	u64 token = 0;
	int error;

#ifdef CONFIG_FAULT_INJECTION
	current->fail_nth = failing;
	error = acquire(BOTH, &token);
	current->fail_nth = 0;
#else
	error = acquire(BOTH, &token);
#endif
	if (error) {
		EQUAL(error, -ENOMEM);
		pr_info("no memory\n");
		EQUAL(acquire(BOTH, &token), 0);
	}
	EQUAL(oprofile_counter_start(token), 0);
}

static struct overflows {
	u64 other;
	s64 last_reading;
	int calls, in_spin, in_nmi, errors;
} seen;

static void on_overflow(void *data, struct pt_regs *regs)
{
	struct overflows *seen = data;
	s64 now = reading(seen->other);

	seen->calls++;
	seen->in_nmi += !!in_nmi();
	seen->in_spin += instruction_pointer(regs) - (unsigned long)spin < 32;
	seen->errors += now < seen->last_reading || oprofile_counter_stop(seen->other) ||
			oprofile_counter_start(seen->other);
	seen->last_reading = now;
}

static int acquire_overflows(u64 period, u64 *token)
{
	struct oprofile_counter_attr attr = {
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.flags = BOTH,
		.period = period,
		.overflow = on_overflow,
		.data = &seen,
	};

	return oprofile_counter_acquire(&attr, token);
}

static void no_overflows(void)
{
	u64 token;

	EQUAL(acquire_overflows(MILLION, &token), -EOPNOTSUPP);
}

/* It leaves them coming, for the unloading to end. */
static void overflows(void)
{
	u64 token = 0;
	s64 last;

	EQUAL(acquire(BOTH, &seen.other), 0);
	EQUAL(acquire_overflows(200003, &token), 0);
	SPIN(MILLION);
	EQUAL(seen.calls, 0);
	EQUAL(oprofile_counter_start(seen.other), 0);
	EQUAL(oprofile_counter_start(token), 0);
	scoped_guard(irqsave)
		SPIN(10 * MILLION);
	EQUAL(oprofile_counter_stop(token), 0);
	SPIN(MILLION);
	/* An instruction takes two cycles. */
	AT_LEAST(seen.calls, 99, 5);
	AT_LEAST(seen.in_spin, seen.calls - 1, 1);
	EQUAL(seen.in_nmi, seen.calls);

	/* Now the NMIs come in the middle of calls for the token that they use themselves. */
	last = reading(seen.other);
	EQUAL(oprofile_counter_start(token), 0);
	for (int round = 0; round < 100000 && !has_failed; round++) {
		s64 now = reading(seen.other);

		AT_LEAST(now, last, MILLION);
		EQUAL(oprofile_counter_start(seen.other), 0);
		last = now;
	}
	AT_LEAST(seen.calls, 300, 10000);
	EQUAL(seen.errors, 0);
}

/* Needs a low perf_event_max_sample_rate. */
static void throttling(void)
{
	u64 token = 0;

	EQUAL(acquire_overflows(100003, &token), 0);
	EQUAL(oprofile_counter_start(token), 0);
	SPIN(10 * MILLION);
	EQUAL(oprofile_counter_stop(token), 0);
	EQUAL(reading(token), -EOVERFLOW);
	EQUAL(oprofile_counter_reset(token), 0);
	EQUAL(reading(token), 0);
}

/* Counter 33, the instructions of programs, has no generic name. */
static void raw_event(void)
{
	struct oprofile_counter_attr attr = { .type = PERF_TYPE_RAW, .config = 33, .flags = BOTH };
	u64 token = 0;

	EQUAL(oprofile_counter_acquire(&attr, &token), 0);
	EQUAL(oprofile_counter_start(token), 0);
	SPIN(MILLION);
	EQUAL(reading(token), 0);
}

static int __init token_user_init(void)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "stopwatch", stopwatch },
		{ "bad_tokens", bad_tokens },
		{ "exhaustion", exhaustion },
		{ "migration", migration },
		{ "hotplug", hotplug },
		{ "acquiring", acquiring },
		{ "no_overflows", no_overflows },
		{ "overflows", overflows },
		{ "throttling", throttling },
		{ "raw_event", raw_event },
	};

	for (int index = 0; index < ARRAY_SIZE(scenarios); index++) {
		if (!strcmp(scenario, scenarios[index].name)) {
			scenarios[index].run();
			return has_failed ? -EDOM : 0;
		}
	}
	return -ENOENT;
}
module_init(token_user_init);

static void __exit token_user_exit(void)
{
}
module_exit(token_user_exit);

MODULE_DESCRIPTION("Tests the counter API");
MODULE_LICENSE("GPL");
