// SPDX-License-Identifier: GPL-2.0
/* Rust has no string parameters yet. */

#include <linux/moduleparam.h>

char oprofile_cpu_type[16] = "timer";
module_param_string(cpu_type, oprofile_cpu_type, sizeof(oprofile_cpu_type), 0444);
MODULE_PARM_DESC(cpu_type, "What the cpu_type file reads: timer, s390/z10, s390/z196 or s390/zEC12");
