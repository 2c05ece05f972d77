// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Work that a sampler could keep step with. Each kind has 50 million instructions in periodic_work().
 *
 * Usage: periodic timer MICROSECONDS	500 times on a 1 ms timer, so much after the full millisecond
 *	  periodic tick			125 times, each directly after a tick of the kernel's
 */

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "library.h"

static volatile sig_atomic_t ticks_left = 125;

static KEEP void periodic_work(long iterations)
{
	SPIN(iterations);
}

static void on_tick(int number)
{
	(void)number;
	if (ticks_left) {
		periodic_work(400000);
		ticks_left--;
	}
}

static void follow_tick(void)
{
	struct itimerval at_once = { .it_interval.tv_usec = 1, .it_value.tv_usec = 1 };

	/* The kernel looks at this kind of timer only in its tick. */
	signal(SIGPROF, on_tick);
	setitimer(ITIMER_PROF, &at_once, NULL);
	while (ticks_left)
		;
}

static void follow_timer(long phase_us)
{
	struct itimerspec times = { .it_interval.tv_nsec = 1000000 };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	unsigned long expiries;

	clock_gettime(CLOCK_MONOTONIC, &times.it_value);
	/* A time of 0 would turn the timer off. */
	times.it_value.tv_nsec = phase_us * 1000 + 1;
	if (timerfd_settime(timer, TFD_TIMER_ABSTIME, &times, NULL))
		err(1, "timer");
	for (int left = 500; left && read(timer, &expiries, sizeof(expiries)) > 0; left--)
		periodic_work(100000);
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "timer"))
		follow_timer(atol(argv[2]));
	else if (argc == 2 && !strcmp(argv[1], "tick"))
		follow_tick();
	else
		errx(2, "usage: periodic timer MICROSECONDS | periodic tick");
}
