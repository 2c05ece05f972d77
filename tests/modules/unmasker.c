// SPDX-License-Identifier: GPL-2.0
/*
 * While it loads, two callers give one function equal work, and one of them has first run for long
 * with interrupts off. It is C because that function has to turn them on itself.
 */

#include <linux/irqflags.h>
#include <linux/module.h>

static __always_inline void spin(long iterations)
{
	while (iterations--)
		asm volatile(".rept 18\n nopr\n .endr");
}

static noinline void finish(void)
{
	barrier();
}

/* It makes a call, since the kernel cannot unwind a function with a frame that makes none. */
static noinline void unmask_and_work(void)
{
	local_irq_enable();
	spin(5000);
	finish();
	barrier();
}

static noinline void masked_work(void)
{
	spin(20000);
}

static noinline void after_masked_work(void)
{
	local_irq_disable();
	masked_work();
	unmask_and_work();
	barrier();
}

static noinline void after_nothing(void)
{
	unmask_and_work();
	barrier();
}

static int unmasker_init(void)
{
	for (int round = 0; round < 4000; round++) {
		after_masked_work();
		after_nothing();
	}
	return 0;
}

static void __exit unmasker_exit(void)
{
}

module_init(unmasker_init);
module_exit(unmasker_exit);
MODULE_DESCRIPTION("Turns interrupts on in a function that has two callers");
MODULE_LICENSE("GPL");
