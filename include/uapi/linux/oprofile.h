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

/* The defaults of buffer_size, buffer_watershed and cpu_buffer_size */
#define OPROFILE_DEFAULT_BUFFER_SIZE	131072
#define OPROFILE_DEFAULT_WATERSHED	32768
#define OPROFILE_DEFAULT_CPU_BUFFER_SIZE	8192

/*
 * The event buffer is shared out equally among lanes: one for so many online CPUs, or fewer where a
 * lane would be smaller than the default buffer.
 */
#define OPROFILE_CPUS_PER_LANE		8

/* Limits of timer/interval_ns, a mean. Any faster, and a CPU would do little but take interrupts. */
#define OPROFILE_MIN_TIMER_NS		10000
#define OPROFILE_MAX_TIMER_NS		1000000000

/* Limits of the numbered directories, of groups/count, and of groups/timeout_ms */
#define OPROFILE_MAX_COUNTERS		32
#define OPROFILE_MAX_GROUPS		1024
#define OPROFILE_DEFAULT_GROUP_TIMEOUT_MS	1000
#define OPROFILE_MAX_GROUP_TIMEOUT_MS	3600000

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
#define OPROFILE_CODE_REGION		0x101	/* start, end, kind of region, birth of process */
#define OPROFILE_CODE_GUEST		0x102	/* 1 for user mode; in place of KERNEL and USER */
#define OPROFILE_CODE_MODULE_IN		0x103	/* start and end of its code, name */
#define OPROFILE_CODE_MODULE_OUT	0x104	/* start of its code */
#define OPROFILE_CODE_GROUP_SWITCH	0x105	/* group from 1, or 0 for none */
#define OPROFILE_CODE_COUNTER		0x106	/* counter number, perf's type and config, count */

/* Sent only after OPROFILE_IOC_COPY_STACKS, at the end of a trace. */
#define OPROFILE_CODE_STACK_CODE	0x107	/* start, end, cookie, offset or kind, birth */
#define OPROFILE_CODE_STACK		0x108	/* number of words, and those words */

/* Sent only from version 2 of the extensions on. */
#define OPROFILE_CODE_INIT_IN		0x109	/* start, end and name of an init function */
#define OPROFILE_CODE_INIT_OUT		0x10a	/* start and end of init code that is freed */

/* Sent only from version 3 on. Times are nanoseconds by CLOCK_MONOTONIC. */
#define OPROFILE_CODE_TIME		0x10b	/* earliest and latest time of the next samples */
#define OPROFILE_CODE_NAMES		0x10c	/* birth, cgroup, 1 if before its move, two names */
#define OPROFILE_CODE_CGROUP		0x10d	/* id, number of words, and its path in those */
#define OPROFILE_CODE_SPACE		0x10e	/* two words that name the next stack's mappings */
#define OPROFILE_CODE_NO_TRACE		0x10f	/* the samples that follow have no callers */

/* No more mappings than this go by one name. */
#define OPROFILE_MAX_SPACE_MAPPINGS	512

/* Names are padded with zero bytes. */
#define OPROFILE_MODULE_NAME_WORDS	7
#define OPROFILE_FUNCTION_NAME_WORDS	32
#define OPROFILE_THREAD_NAME_WORDS	2
/* A path of so many bytes, or more, is sent as an empty one. */
#define OPROFILE_MAX_CGROUP_PATH	4096

/* A stack's words are the next instruction, the copy's address, these registers, and the copy. */
#define OPROFILE_STACK_REGISTERS	32	/* by their numbers in DWARF */
#define OPROFILE_MAX_STACK_BYTES	65536

#define OPROFILE_SOURCE_TIMER		0	/* the unit is a nanosecond */
#define OPROFILE_SOURCE_HARDWARE	1	/* the unit is a cycle */
#define OPROFILE_SOURCE_COUNTER		2	/* each counter has an interval of its own */
#define OPROFILE_SOURCE_STACK_TIMER	3	/* as the timer, but only for its stacks */

#define OPROFILE_REGION_ANONYMOUS	0
#define OPROFILE_REGION_VDSO		1

/* In the extended stream, these upper bits of a counter number count further, equal samples. */
#define OPROFILE_REPEAT_SHIFT		32

#define OPROFILE_EXTENSION_VERSION	3

/* A cookie's number is dropped once this many later ones have been made. */
#define OPROFILE_MAX_COOKIES		65536

#define OPROFILE_FILE_IMAGE		0
#define OPROFILE_FILE_JIT_MAP		1
#define OPROFILE_FILE_JIT_DUMP		2
/* The map of an ancestor whose code the process has. Its id is in cookie, and its birth in ctime. */
#define OPROFILE_FILE_JIT_INHERITED	3

/* In place of both descriptors, if the file's file system has been unmounted before it was taken */
#define OPROFILE_NO_DESCRIPTOR		0xffffffff
#define OPROFILE_MAX_PATH		4096

/* A file that samples need. Times are in nanoseconds. */
struct oprofile_file {
	__u64 kind;		/* OPROFILE_FILE_* */

	/* O_PATH descriptors, and the caller's to close. They differ under overlayfs. */
	__u64 name;		/* where the process has found it */
	__u64 contents;		/* what it has mapped */

	/* Of an image: its cookie, and its state while it was mapped */
	__u64 cookie;
	__u64 size;
	__u64 mtime;
	__u64 ctime;
	__u64 links;
	__u64 renamed;		/* 1 if it has had another name since */

	/* Of a JIT file: the process that it describes */
	__u64 tgid;
	__u64 birth;		/* by CLOCK_BOOTTIME */
	__u64 uid;

	/* Of an image again */
	__u64 build_id;		/* its last eight bytes as a big-endian number, or 0 */
	__u64 access_changed;	/* 1 if it has had another mode, owner or group since */
	__u64 overwritten;	/* 1 if its samples may be of earlier contents */
	__u64 path_length;	/* if not 0, OPROFILE_IOC_LAST_PATH has a better path than name */
};

/* Why an unknown number of samples is missing. After all but the first, the CPU has stopped. */
#define OPROFILE_GAP_DROPPED		1	/* by the machine */
#define OPROFILE_GAP_BROKEN_RING	2
#define OPROFILE_GAP_UNAUTHORIZED	3
#define OPROFILE_GAP_TAKEN_OVER		4
#define OPROFILE_GAP_REFUSED		5
#define OPROFILE_GAP_NO_MEMORY		6

/* What has happened to one event on one CPU, apart from the samples in the stream. */
struct oprofile_books {
	__u64 source;		/* these three as in OPROFILE_CODE_SOURCE */
	__u64 interval;
	__u64 units_per_us;
	__u64 cpu;

	/* In nanoseconds */
	__u64 begin;		/* by CLOCK_REALTIME */
	__u64 end;
	__u64 sampled;		/* the part of that in which the CPU was online and profiled */
	__u64 stolen;		/* the part of that in which it was not dispatched */

	/* As the files in stats/cpuN */
	__u64 sample_idle;
	__u64 sample_filtered;
	__u64 sample_invalid_eip;
	__u64 sample_lost_overflow;
	__u64 event_lost_overflow;
	__u64 sample_lost_no_mm;
	__u64 sample_lost_no_mapping;
	__u64 sample_lost_no_cookie;
	__u64 sampling_gaps;
	__u64 backtrace_aborted;
	__u64 bt_lost_no_mapping;

	/* Of a counter, whose count is the interval: which it is, as in the stream */
	__u64 group;
	__u64 counter;
	__u64 perf_type;
	__u64 perf_config;

	/* As the files in stats/cpuN */
	__u64 sample_in_nmi;
	__u64 counter_throttled;
	__u64 counter_unavailable;
	__u64 counter_turns;

	__u64 events;		/* that it has counted */
	__u64 running_ns;	/* on the PMU */
	__u64 enabled_ns;	/* there, or waiting for its turn */

	/* Of the last gap, if there is one */
	__u64 gap_cause;	/* OPROFILE_GAP_* */
	__u64 gap_time;		/* when it was noticed, by CLOCK_REALTIME */

	__u64 waited;		/* the part of sampled in which the CPU had nothing to do */
};

/* About the last read. */
struct oprofile_read {
	__u64 is_dump;		/* 1 if it has answered a dump or a stop */
	__u64 modules_gone;	/* the number that have been unloaded since */

	/* Since the file was opened */
	__u64 modules_gone_before;	/* the unloads up to that read */
	__u64 dumps_answered;		/* the dumps and stops up to that read */
	__u64 dumps;			/* those up to now */
};

#define OPROFILE_FOLLOW_ALL		0
#define OPROFILE_FOLLOW_PROCESS		1	/* and its descendants */
#define OPROFILE_FOLLOW_COMMAND		2	/* its next child, from exec on, and so on */

/* Whose samples are wanted. The others count as filtered. */
struct oprofile_follow {
	__u64 kind;		/* OPROFILE_FOLLOW_* */
	__u64 pid;		/* in the caller's namespace */
};

#define OPROFILE_IOC_MAGIC		0xbe
#define OPROFILE_IOC_NR_EXTEND		0x20
#define OPROFILE_IOC_NR_TAKE_FILE	0x21
#define OPROFILE_IOC_NR_TAKE_BOOKS	0x22
#define OPROFILE_IOC_NR_LAST_READ	0x23
#define OPROFILE_IOC_NR_FOLLOW		0x24
#define OPROFILE_IOC_NR_COPY_STACKS	0x25
#define OPROFILE_IOC_NR_LAST_PATH	0x26
#define OPROFILE_IOC_NR_FILES_CLOSED	0x27
#define OPROFILE_IOC_NR_FLUSH		0x28
#define OPROFILE_IOC_NR_EXACT_TIMES	0x29
#define OPROFILE_IOC_NR_STACK_TIMER	0x2a

/* Switches this open file to the extended stream of the given version. */
#define OPROFILE_IOC_EXTEND	_IOW(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_EXTEND, __u64)

/*
 * Each hands over the next item, which the kernel then lets go of, or fails with ENOENT.
 * These structures and the next grow at their ends. An ioctl with a smaller size gets their heads.
 */
#define OPROFILE_IOC_TAKE_FILE	\
	_IOR(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_TAKE_FILE, struct oprofile_file)
#define OPROFILE_IOC_TAKE_BOOKS	\
	_IOR(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_TAKE_BOOKS, struct oprofile_books)

#define OPROFILE_IOC_LAST_READ	\
	_IOR(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_LAST_READ, struct oprofile_read)

/* Gives the path_length bytes of the file that was taken last. */
#define OPROFILE_IOC_LAST_PATH	\
	_IOR(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_LAST_PATH, __u8[OPROFILE_MAX_PATH])

/* Says that the first so many files taken are closed. After one call, unmounts wait for that. */
#define OPROFILE_IOC_FILES_CLOSED	\
	_IOW(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_FILES_CLOSED, __u64)

/* Moves every sample taken so far into the stream and wakes the reader, but is no dump. */
#define OPROFILE_IOC_FLUSH	_IO(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_FLUSH)

/* These hold from the next start, until the file is closed. The second takes a number of bytes. */
#define OPROFILE_IOC_FOLLOW	\
	_IOW(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_FOLLOW, struct oprofile_follow)
#define OPROFILE_IOC_COPY_STACKS	\
	_IOW(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_COPY_STACKS, __u64)
/* Keeps the times of hardware samples exact on shared CPUs too, for some 60 wake-ups a second. */
#define OPROFILE_IOC_EXACT_TIMES	_IO(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_EXACT_TIMES)
/* If the hardware is asked for callers, a timer takes a stack for every so many of its samples. */
#define OPROFILE_IOC_STACK_TIMER	\
	_IOW(OPROFILE_IOC_MAGIC, OPROFILE_IOC_NR_STACK_TIMER, __u64)

#endif
