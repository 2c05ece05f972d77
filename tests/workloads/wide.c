// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Processes that all run at once, each through all of the same addresses, so that a profiler
 * hardly ever meets one sample twice.
 *
 * Usage: wide PROCESSES 20000|200000 MILLIONS
 *
 * Together they take that many million instructions.
 */

#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Functions of 100 instructions. Each runs into the next, and the last returns. */
asm(".pushsection .text; .altmacro\n"
    ".macro part number\n"
    "	.globl part\\number; .type part\\number, @function\n"
    "part\\number: .rept 100; nopr; .endr\n"
    "	.size part\\number, 200\n"
    ".endm\n"
    "left = 2000; .rept 2000; part %left; left = left - 1; .endr\n"
    "br %r14; .noaltmacro; .popsection");

void part200(void);
void part2000(void);

int main(int argc, char **argv)
{
	long processes = argc == 4 ? atol(argv[1]) : 0;
	long addresses = argc == 4 ? atol(argv[2]) : 0;
	int status;

	if (processes < 1 || (addresses != 20000 && addresses != 200000))
		errx(2, "usage: wide PROCESSES 20000|200000 MILLIONS");
	for (long process = 0; process < processes; process++) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (child)
			continue;
		for (long left = atol(argv[3]) * 1000000 / processes / addresses; left; left--)
			addresses == 20000 ? part200() : part2000();
		_exit(0);
	}
	while (wait(&status) > 0)
		if (status)
			errx(1, "a child has failed");
	return 0;
}
