// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Spends 60, 30 and 10 % of its CPU time in three functions, however fast the machine is.
 *
 * Usage: shares MILLISECONDS [CHILDREN]
 *
 * With CHILDREN, each of so many programs in turn runs for that time.
 */

#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "library.h"

#define ROUND_NS 30000000

static long cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

#define FUNCTION(name)				\
	static KEEP void name(long end)		\
	{					\
		while (cpu_time() < end)	\
			SPIN(100000);		\
	}

FUNCTION(sixty_percent)
FUNCTION(thirty_percent)
FUNCTION(ten_percent)

int main(int argc, char **argv)
{
	long now = cpu_time(), end;

	if (argc < 2)
		errx(2, "usage: shares MILLISECONDS [CHILDREN]");
	for (int left = argc > 2 ? atoi(argv[2]) : 0; left; left--) {
		int status = -1;

		if (!fork()) {
			execl("/proc/self/exe", argv[0], argv[1], NULL);
			err(1, "%s", argv[0]);
		}
		if (wait(&status) < 0 || status)
			errx(1, "a child has failed");
	}
	for (end = now + (argc > 2 ? 0 : atol(argv[1]) * 1000000); now < end;) {
		long length = end - now < ROUND_NS ? end - now : ROUND_NS;

		sixty_percent(now + length * 6 / 10);
		thirty_percent(now + length * 9 / 10);
		ten_percent(now += length);
	}
	return 0;
}
