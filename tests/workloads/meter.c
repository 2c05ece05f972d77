// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Prints how many instructions the whole machine executes while a command runs, under --icount.
 *
 * Usage: meter COMMAND [ARG...]
 *
 * A nanosecond is an instruction, unless the machine is idle. So a process of the lowest priority
 * takes up all idle time, and counts its own instructions.
 */

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Those of one round of the loop below. */
#define ROUND 64

static long not_soaked(volatile long *rounds)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec - *rounds * ROUND;
}

int main(int argc, char **argv)
{
	long *rounds = mmap(NULL, sizeof(*rounds), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t soaker, command;
	int status = -1;
	long before;

	if (argc < 2)
		errx(2, "usage: meter COMMAND [ARG...]");
	soaker = fork();
	if (soaker < 0)
		err(1, "fork");
	if (!soaker) {
		if (sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){}))
			err(1, "SCHED_IDLE");
		asm volatile("0: agsi %0,1; .rept %1; nopr; .endr; j 0b"
			     : "+S" (*rounds) : "i" (ROUND - 2));
	}

	before = not_soaked(rounds);
	command = fork();
	if (!command) {
		dup2(open("/dev/null", O_WRONLY), 1);
		execvp(argv[1], argv + 1);
		err(1, "%s", argv[1]);
	}
	waitpid(command, &status, 0);
	printf("%ld\n", not_soaked(rounds) - before);
	kill(soaker, SIGKILL);
	waitpid(soaker, NULL, 0);
	return status != 0;
}
