// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * One function with known shares of its callers, and a deep stack.
 *
 * Usage: arcs shares|deep MILLIONS
 *
 * shares: the main thread calls "leaf" from three functions, for 60, 30 and 10 % of so many million
 *         iterations. Meanwhile another thread spends a tenth as many there, from a fourth. At the
 *         end, a fifth caller has a tenth as many too.
 * deep:   spends them under 30 calls and 12 KiB of stack, of which the last eight calls vary.
 */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"

/* A call is far shorter than the time between two stacks. */
#define CALL 20000

static KEEP void leaf(long iterations)
{
	SPIN(iterations);
}

#define CALLER(name)					\
	static KEEP void name(long iterations)		\
	{						\
		leaf(iterations);			\
		asm volatile("");			\
	}

CALLER(from_sixty)
CALLER(from_thirty)
CALLER(from_ten)
CALLER(from_thread)
CALLER(from_the_end)

static KEEP void *other_thread(void *iterations)
{
	from_thread((long)iterations);
	return NULL;
}

static KEEP void descend(int depth, unsigned long path)
{
	char room[232];

	if (!depth) {
		leaf(5 * CALL);
	} else if (depth <= 8 && (path >> depth & 1)) {
		descend(depth - 1, path);
		asm volatile("nopr" : : "r" (room));
	} else {
		descend(depth - 1, path);
		asm volatile("" : : "r" (room));
	}
}

int main(int argc, char **argv)
{
	long all = argc == 3 ? atol(argv[2]) * 1000000 : 0;
	pthread_t thread;

	if (!all) {
		fputs("usage: arcs shares|deep MILLIONS\n", stderr);
		return 2;
	}
	if (!strcmp(argv[1], "deep")) {
		for (long left = all; left > 0; left -= 5 * CALL)
			descend(26, random());
		return 0;
	}
	pthread_create(&thread, NULL, other_thread, (void *)(all / 10));
	for (long left = all; left > 0; left -= 10 * CALL) {
		from_sixty(6 * CALL);
		from_thirty(3 * CALL);
		from_ten(CALL);
	}
	pthread_join(thread, NULL);
	from_the_end(all / 10);
	return 0;
}
