// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Processes that are hard on a profiler.
 *
 * Usage: odd mappings COUNT		spins, with so many mappings of code
 *	  odd contention COUNT		spins, while so many threads fight for its mmap lock
 *	  odd id PID PROGRAM [ARG...]	runs a program under that id
 */

#include <err.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096

static void *map(int protection, int flags, int file)
{
	void *address = mmap(NULL, PAGE, protection, MAP_PRIVATE | flags, file, 0);

	if (address == MAP_FAILED)
		err(1, "mmap");
	return address;
}

static void *fight(void *unused)
{
	while (!munmap(map(PROT_READ, MAP_ANONYMOUS, -1), PAGE))
		;
	return unused;
}

static int run_as(pid_t id, char **command)
{
	struct clone_args arguments = {
		.exit_signal = SIGCHLD,
		.set_tid = (unsigned long)&id,
		.set_tid_size = 1,
	};
	long child = syscall(SYS_clone3, &arguments, sizeof(arguments));
	int status;

	if (!child)
		execv(command[0], command);
	if (child <= 0 || wait(&status) < 0)
		err(1, "%s", command[0]);
	return status != 0;
}

int main(int argc, char **argv)
{
	int file = open("/bin/busybox", O_RDONLY);
	pthread_t thread;

	if (argc < 3 || file < 0)
		errx(2, "usage: odd mappings|contention|id NUMBER [PROGRAM...]");
	if (!strcmp(argv[1], "id"))
		return run_as(atoi(argv[2]), argv + 3);
	for (int left = atoi(argv[2]); left; left--) {
		if (!strcmp(argv[1], "mappings"))
			map(PROT_READ | PROT_EXEC, 0, file);
		else if (pthread_create(&thread, NULL, fight, NULL))
			errx(1, "no thread");
	}
	/* Until it is killed, so that its samples are drained while it lives. */
	write(STDOUT_FILENO, "ready\n", 6);
	for (;;)
		;
}
