// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Runs a command while it keeps some counters of CPU 0 pinned, as a watchdog does.
 *
 * Usage: hog COUNTERS COMMAND [ARG...]
 */

#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.pinned = 1,
	};

	if (argc < 3)
		errx(2, "usage: hog COUNTERS COMMAND [ARG...]");
	for (int left = atoi(argv[1]); left; left--) {
		if (syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0) < 0)
			err(1, "perf_event_open");
	}
	execvp(argv[2], argv + 2);
	err(1, "%s", argv[2]);
}
