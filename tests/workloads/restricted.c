// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Runs a command without some system calls.
 *
 * Usage: restricted old-kernel|container COMMAND [ARG...]
 *
 * The old kernel lacks every call that is newer than Linux 5.0. The container forbids
 * perf_event_open, as Docker's default rules do.
 */

#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int is_old = argc > 1 && !strcmp(argv[1], "old-kernel");
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | (is_old ? BPF_JGE : BPF_JEQ) | BPF_K,
			 is_old ? SYS_pidfd_send_signal : SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (is_old ? ENOSYS : EPERM)),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	if (argc < 3)
		errx(2, "usage: restricted old-kernel|container COMMAND [ARG...]");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		err(1, "seccomp");
	execvp(argv[2], argv + 2);
	err(1, "%s", argv[2]);
}
