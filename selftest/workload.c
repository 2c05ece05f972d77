// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Spends 600, 300 and 100 ms in three functions, or tries one of the facility's instructions. */

#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SPIN_UNTIL(name, milliseconds)					\
	static __attribute__((noipa)) void name(void)			\
	{								\
		while (clock() < (milliseconds) * (CLOCKS_PER_SEC / 1000))	\
			for (volatile int i = 0; i < 200000; i++)	\
				;					\
	}

SPIN_UNTIL(sixty_percent, 600)
SPIN_UNTIL(thirty_percent, 900)
SPIN_UNTIL(ten_percent, 1000)

static void on_illegal(int number, siginfo_t *info, void *context)
{
	(void)number, (void)context;
	_exit(info->si_code != ILL_PRVOPC);
}

int main(int count, char **words)
{
	struct sigaction action = { .sa_sigaction = on_illegal, .sa_flags = SA_SIGINFO };
	static unsigned long operand[8];

	if (count < 2) {
		sixty_percent();
		thirty_percent();
		ten_percent();
		return 0;
	}
	sigaction(SIGILL, &action, NULL);
	if (strcmp(words[1], "query") == 0)
		asm volatile(".insn s,0xb2860000,%0" : "=Q"(operand) : : "cc");
	else
		asm volatile(".insn s,0xb2870000,%0" : : "Q"(operand) : "cc");
	return 1;
}
