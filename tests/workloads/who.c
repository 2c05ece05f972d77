// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Works under known names, and at known times.
 *
 * Usage: who spike|threads|reuse
 *
 * spike:   0.3 s of work between two stretches of light work. Prints the times of day of that
 *          less 20 ms at each end, and of what lies more than 20 ms before it and after it.
 * threads: two named threads, of which one is renamed, and a child that is renamed.
 * reuse:   two children in turn, with one id. It needs root.
 */

#include <err.h>
#include <linux/sched.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "library.h"

#define MS 1000000L

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

#define FUNCTION(name)							\
	static KEEP void name(long ms)					\
	{								\
		long end = now(CLOCK_THREAD_CPUTIME_ID) + ms * MS;	\
									\
		while (now(CLOCK_THREAD_CPUTIME_ID) < end)		\
			SPIN(30000);					\
	}

FUNCTION(light_work)
FUNCTION(spike)
FUNCTION(read_rows)
FUNCTION(write_rows)
FUNCTION(sort_rows)

static void print_time(const char *before, long ns, const char *after)
{
	time_t seconds = ns / (1000 * MS);
	char text[16];

	strftime(text, sizeof(text), "%T", localtime(&seconds));
	printf("%s%s.%03ld%s", before, text, ns / MS % 1000, after);
}

/* A shared CPU fills no block with these, so only a mark can date them. */
static void light_stretch(void)
{
	for (int round = 0; round < 4; round++) {
		light_work(2);
		usleep(100000);
	}
	light_work(2);
}

static void play_spike(void)
{
	long begin, end;

	light_stretch();
	begin = now(CLOCK_REALTIME);
	spike(300);
	end = now(CLOCK_REALTIME);
	usleep(100000);
	light_stretch();
	print_time("time:", begin + 20 * MS, "-");
	print_time("", end - 20 * MS, " ");
	print_time("time:-", begin - 20 * MS, " ");
	print_time("time:", end + 20 * MS, "-\n");
}

static void *run_reader(void *unused)
{
	prctl(PR_SET_NAME, "reader");
	read_rows(100);
	return unused;
}

static void *run_writer(void *unused)
{
	prctl(PR_SET_NAME, "writer");
	write_rows(200);
	prctl(PR_SET_NAME, "sorter <b>");
	sort_rows(50);
	return unused;
}

static void wait_for(pid_t child)
{
	int status = -1;

	if (child < 0 || waitpid(child, &status, __WALL) < 0 || status)
		errx(1, "a child has failed");
}

static void play_threads(void)
{
	pthread_t threads[2];
	pid_t child;

	if (pthread_create(&threads[0], NULL, run_reader, NULL) ||
	    pthread_create(&threads[1], NULL, run_writer, NULL))
		errx(1, "cannot start a thread");
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	child = fork();
	if (!child) {
		light_work(30);
		prctl(PR_SET_NAME, "renamed-child");
		spike(60);
		_exit(0);
	}
	wait_for(child);
}

static void play_reuse(void)
{
	pid_t id = 20000, child;
	struct clone_args args = { .set_tid = (unsigned long)&id, .set_tid_size = 1 };

	for (long ms = 40; ms <= 80; ms += 40) {
		child = syscall(SYS_clone3, &args, sizeof(args));
		if (!child) {
			spike(ms);
			_exit(0);
		}
		wait_for(child);
	}
}

int main(int argc, char **argv)
{
	const char *scene = argc == 2 ? argv[1] : "";

	if (!strcmp(scene, "spike"))
		play_spike();
	else if (!strcmp(scene, "threads"))
		play_threads();
	else if (!strcmp(scene, "reuse"))
		play_reuse();
	else
		errx(2, "usage: who spike|threads|reuse");
	return 0;
}
