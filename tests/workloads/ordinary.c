// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Calls that only .eh_frame tells of: it is built as a distribution would build it.
 *
 * Usage: ordinary MILLIONS [deep]
 */

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "library.h"

/* Keeps a call from becoming a jump. */
#define RETURN_HERE() asm volatile("" : : : "memory")

static long part;

static inline __attribute__((always_inline)) void inlined_mix(long iterations)
{
	SPIN(iterations); /* the hot line */
}

static KEEP void checksum(long iterations)
{
	inlined_mix(iterations);
}

static KEEP int compare_rows(const void *left, const void *right)
{
	checksum(2 * part);
	return *(const int *)left - *(const int *)right;
}

static KEEP void sort_rows(void)
{
	int rows[] = { 2, 1 };

	qsort(rows, 2, sizeof(*rows), compare_rows);
}

static KEEP void on_signal(int number)
{
	(void)number;
	checksum(part / 2);
	RETURN_HERE();
}

static KEEP void *serve(void *unused)
{
	checksum(part);
	return unused;
}

/* On s390x, its return address waits in a floating-point register. */
static KEEP void crowded_leaf(long left)
{
#ifdef __s390x__
	asm volatile("lghi %%r14,0; brctg %0,." : "+d" (left) : : "14");
#else
	COUNT_DOWN(left);
#endif
}

/* Only the frame pointer says where its frame ends. */
static KEEP void parse(int bytes)
{
	char *buffer = alloca(bytes);

	asm volatile("" : : "r" (buffer));
	crowded_leaf(3 * part);
	RETURN_HERE();
}

static KEEP void read_clock(void)
{
	struct timespec now;

	for (long round = 0; round < part / 200; round++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static KEEP void descend(int depth)
{
	volatile char frame[1000];

	frame[0] = 0;
	if (depth)
		descend(depth - 1);
	else
		checksum(part);
	(void)frame[0];
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 2)
		return 2;
	part = atol(argv[1]) * 1000000;
	if (argc > 2) {
		descend(40);
		return 0;
	}
	sort_rows();
	parse(argc * 100);
	read_clock();
	/* s390x has two kinds of frames for signals. */
	for (int flags = 0; flags <= SA_SIGINFO; flags += SA_SIGINFO) {
		struct sigaction action = { .sa_handler = on_signal, .sa_flags = flags };

		sigaction(SIGUSR1, &action, NULL);
		raise(SIGUSR1);
	}
	return pthread_create(&thread, NULL, serve, NULL) || pthread_join(thread, NULL);
}
