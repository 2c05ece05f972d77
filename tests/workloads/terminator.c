// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Sends a program SIGTERM directly after the Nth call with which it sets up its signals.
 *
 * Usage: terminator N PROGRAM [ARG...]
 *
 * Prints "ended" or "lives on"; or "fewer" if the program does not make N such calls at its start.
 */

#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Whether the child has changed its state within two seconds. */
static bool await(pid_t child, int *status)
{
	pid_t found;

	alarm(2);
	found = waitpid(child, status, 0);
	alarm(0);
	return found == child;
}

static void on_alarm(int number)
{
	(void)number;
}

int main(int argc, char **argv)
{
	struct __ptrace_syscall_info call;
	bool is_about_signals = false;
	int left, status;
	pid_t child;

	if (argc < 3)
		errx(2, "usage: terminator N PROGRAM [ARG...]");
	child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(argv[2], argv + 2);
		err(1, "%s", argv[2]);
	}
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	await(child, &status);
	ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);

	left = atoi(argv[1]);
	for (int calls = 0; left; calls++) {
		ptrace(PTRACE_SYSCALL, child, NULL, NULL);
		if (calls == 4000 || !await(child, &status) || !WIFSTOPPED(status))
			return puts("fewer") < 0;
		ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof(call), &call);
		if (call.op == PTRACE_SYSCALL_INFO_ENTRY)
			is_about_signals = call.entry.nr == SYS_rt_sigaction ||
					   call.entry.nr == SYS_rt_sigprocmask;
		else
			left -= is_about_signals;
	}
	kill(child, SIGTERM);
	ptrace(PTRACE_DETACH, child, NULL, NULL);
	puts(await(child, &status) ? "ended" : "lives on");
}
