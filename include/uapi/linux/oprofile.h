/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The event stream in oprofilefs' "buffer" file, and that file's ioctls.
 * The modules and the tools both take their constants from here.
 */
#ifndef _UAPI_LINUX_OPROFILE_H
#define _UAPI_LINUX_OPROFILE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define OPROFILE_SUPER_MAGIC		0x6f70726f

/* Limits of buffer_size and buffer_watershed, of cpu_buffer_size, and of backtrace_depth */
#define OPROFILE_MIN_BUFFER_SIZE	64
#define OPROFILE_MAX_BUFFER_SIZE	0x1000000
#define OPROFILE_MAX_CPU_BUFFER_SIZE	0x100000
#define OPROFILE_MAX_DEPTH		256

/* Limits of timer/interval_ns. Any faster, and a CPU would do little but take interrupts. */
#define OPROFILE_MIN_TIMER_NS		10000
#define OPROFILE_MAX_TIMER_NS		1000000000

/*
 * The stream is made of native 64-bit words. A sample is an address and a
 * counter number. Any other record is a word of all ones, a code, and the
 * words named beside that code.
 */
#define OPROFILE_CODE_TASK		1	/* thread id, executable's cookie */
#define OPROFILE_CODE_CPU		2	/* CPU number */
#define OPROFILE_CODE_COOKIE		3	/* cookie; 0 for anonymous memory */
#define OPROFILE_CODE_KERNEL		4
#define OPROFILE_CODE_USER		5
#define OPROFILE_CODE_MODULE		6	/* a module has been loaded */
#define OPROFILE_CODE_TGID		7	/* process id; ends a TASK record */
#define OPROFILE_CODE_TRACE		8	/* the next sample is followed by its callers */

/* Sent only after OPROFILE_IOC_EXTEND. */
#define OPROFILE_CODE_SOURCE		0x100	/* source, interval, units per microsecond */
#define OPROFILE_CODE_REGION		0x101	/* start, end, kind of region */

#define OPROFILE_SOURCE_TIMER		0	/* the unit is a nanosecond */
#define OPROFILE_SOURCE_HARDWARE	1	/* the unit is a cycle */

#define OPROFILE_REGION_ANONYMOUS	0
#define OPROFILE_REGION_VDSO		1

/* In the extended stream, these upper bits of a counter number count further, equal samples. */
#define OPROFILE_REPEAT_SHIFT		32

#define OPROFILE_EXTENSION_VERSION	1

#define OPROFILE_IOC_MAGIC		0xbe
#define OPROFILE_IOC_NR_EXTEND		0x20
#define OPROFILE_IOC_NR_OPEN_COOKIE	0x21

/* Switches this open file to the extended stream of the given version. */
#define OPROFILE_IOC_EXTEND		_IOW(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_EXTEND, __u64)
/* Returns an O_PATH descriptor of the file that the given cookie stands for. */
#define OPROFILE_IOC_OPEN_COOKIE	_IOW(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_OPEN_COOKIE, __u64)

#endif
