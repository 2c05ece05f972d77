// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * A program with a known call graph. It is C because stable Rust cannot make a back chain.
 *
 * Usage: calls MILLIONS [kernel|forged|roomy]
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"

/* Has no frame, so only the link register says who called it. */
static KEEP void leaf(long iterations)
{
	SPIN(iterations);
}

static KEEP void three_parts(long part)
{
	leaf(3 * part);
}

/* Spins after a call, when the link register points back into itself. */
static KEEP void two_parts(long part)
{
	leaf(part);
	SPIN(part);
}

static KEEP void recurse(int depth, long part)
{
	if (depth)
		recurse(depth - 1, part);
	else
		leaf(part);
}

static KEEP void shallow(long part)
{
	leaf(part);
	asm volatile("");
}

/* At first nothing touches the lowest pages of its frame, and then nothing the middle ones. */
static KEEP void roomy(long part)
{
	char room[3 * 4096];

	leaf(part);
	shallow(part);
	asm volatile("" : : "r" (room));
}

/* Goes deeper than the loader has been. */
static KEEP void fresh_stack(long part)
{
	char room[1 << 17];

	roomy(part);
	asm volatile("" : : "r" (room));
}

static KEEP void enter_kernel(long times)
{
	/* sched_yield */
	while (times--)
#ifdef __s390x__
		asm volatile("svc 158" : : : "2", "memory");
#else
		asm volatile("mov x8, 124; svc 0" : : : "x0", "x8", "memory");
#endif
}

/* Seems to have been called by an instruction that lies in data. */
static KEEP void forged(long part)
{
	void *volatile *saved_link, *link;
#ifdef __s390x__
	static unsigned short fake_call[] = { 0, 0, 0x0de1, 0 };

	asm volatile("lg %0,0(%%r15); la %0,14*8(%0)" : "=a" (saved_link));
#else
	static unsigned int fake_call[] = { 0, 0, 0xd63f0020, 0 };

	saved_link = (void **)__builtin_frame_address(0) + 1;
#endif
	link = *saved_link;
	*saved_link = &fake_call[3];
	leaf(part);
	*saved_link = link;
}

int main(int argc, char **argv)
{
	long part;

	if (argc < 2) {
		fputs("usage: calls MILLIONS [kernel|forged|roomy]\n", stderr);
		return 2;
	}
	part = atol(argv[1]) * 1000000;
	if (argc == 2) {
		three_parts(part);
		two_parts(part);
		recurse(4, part);
		library_entry(2 * part);
	} else if (!strcmp(argv[2], "kernel")) {
		enter_kernel(part / 100);
	} else if (!strcmp(argv[2], "roomy")) {
		fresh_stack(part);
	} else {
		forged(part);
	}
	return 0;
}
