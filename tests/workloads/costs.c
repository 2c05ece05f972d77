// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Repeats what a profiler has to watch, in a process with some more mappings, of which every
 * tenth is code.
 *
 * Usage: costs fork|data|code|scattered-data|scattered-code TIMES MAPPINGS
 *
 * "fork" prints the median nanoseconds of one. A scattered mapping outlives the next few, so that no
 * address is unmapped twice in a row.
 */

#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define SCATTER 7

static void *map(int file, int protection, int page)
{
	void *address = mmap(NULL, PAGE, protection, MAP_PRIVATE | (file < 0 ? MAP_ANONYMOUS : 0),
			     file, file < 0 ? 0 : page * PAGE);

	if (address == MAP_FAILED)
		err(1, "mmap");
	return address;
}

static void fork_and_exec(char *program)
{
	pid_t child = fork();
	int status = -1;

	if (!child) {
		execl("/proc/self/exe", program, "data", "0", "0", NULL);
		err(1, "%s", program);
	}
	waitpid(child, &status, 0);
	if (status)
		errx(1, "a child has failed");
}

static int by_size(const void *left, const void *right)
{
	return (*(long *)left > *(long *)right) - (*(long *)left < *(long *)right);
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int time_forks(char *program, int times)
{
	long lengths[times];

	for (int i = 0; i < times; i++) {
		lengths[i] = -now();
		fork_and_exec(program);
		lengths[i] += now();
	}
	qsort(lengths, times, sizeof(*lengths), by_size);
	printf("%ld\n", lengths[times / 2]);
	return 0;
}

int main(int argc, char **argv)
{
	int file = open("/bin/busybox", O_RDONLY);
	bool is_scattered = argc > 1 && strstr(argv[1], "scattered");
	void *kept[SCATTER] = {};

	if (argc != 4 || file < 0)
		errx(2, "usage: costs KIND TIMES MAPPINGS");
	/* Mappings of one page of a file never merge. */
	for (int i = atoi(argv[3]); i; i--)
		map(file, i % 10 ? PROT_READ : PROT_READ | PROT_EXEC, 0);
	if (!strcmp(argv[1], "fork"))
		return time_forks(argv[0], atoi(argv[2]));
	for (int i = atoi(argv[2]); i; i--) {
		void **oldest = &kept[i % SCATTER], *gone;

		if (strstr(argv[1], "code"))
			gone = map(file, PROT_READ | PROT_EXEC, 2 + i % 100 * 2);
		else if (is_scattered)
			gone = map(file, PROT_READ, 0);
		else
			gone = map(-1, PROT_READ | PROT_WRITE, 0);
		if (is_scattered) {
			void *newest = gone;

			gone = *oldest;
			*oldest = newest;
		}
		if (gone)
			munmap(gone, PAGE);
	}
	return 0;
}
