// SPDX-License-Identifier: GPL-2.0
/* Spins in its init section, which the kernel frees once the module is loaded. */

#include <linux/module.h>

static int error;
module_param(error, int, 0);
MODULE_PARM_DESC(error, "What the init function returns");

static int __init slow_init_spin(void)
{
	for (int i = 0; i < 20000000; i++)
		barrier();
	return error;
}
module_init(slow_init_spin);

static void __exit slow_init_exit(void)
{
}
module_exit(slow_init_exit);

MODULE_DESCRIPTION("Spins in its init section");
MODULE_LICENSE("GPL");
