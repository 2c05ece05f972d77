// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Runs a command, and prints the audit records of its execs, exits and unmounts.
 *
 * Usage: audited COMMAND [ARG...]
 */

#include <err.h>
#include <linux/audit.h>
#include <linux/netlink.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int audit;
static struct {
	struct nlmsghdr header;
	char body[9000];
} message;

static void request(int type, const void *body, size_t size)
{
	message.header = (struct nlmsghdr){ NLMSG_LENGTH(size), type, NLM_F_REQUEST, 0, 0 };
	memcpy(message.body, body, size);
	if (send(audit, &message, message.header.nlmsg_len, 0) < 0)
		err(1, "audit");
}

int main(int argc, char **argv)
{
	struct audit_status status = {
		.mask = AUDIT_STATUS_ENABLED | AUDIT_STATUS_PID,
		.enabled = 1,
		.pid = getpid(),
	};
	struct audit_rule_data rule = { .flags = AUDIT_FILTER_EXIT, .action = AUDIT_ALWAYS };
	const int calls[] = { SYS_execve, SYS_exit_group, SYS_umount2 };
	int exit_status;

	if (argc < 2)
		errx(2, "usage: audited COMMAND [ARG...]");
	audit = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_AUDIT);
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		rule.mask[AUDIT_WORD(calls[i])] |= AUDIT_BIT(calls[i]);
	request(AUDIT_SET, &status, sizeof(status));
	request(AUDIT_ADD_RULE, &rule, sizeof(rule));

	if (!fork()) {
		execvp(argv[1], argv + 1);
		err(1, "%s", argv[1]);
	}
	wait(&exit_status);
	while (poll(&(struct pollfd){ audit, POLLIN, 0 }, 1, 200) > 0) {
		int length = recv(audit, &message, sizeof(message), 0) - NLMSG_HDRLEN;

		if (message.header.nlmsg_type >= AUDIT_SYSCALL)
			printf("%d %.*s\n", message.header.nlmsg_type, length, message.body);
	}
	request(AUDIT_DEL_RULE, &rule, sizeof(rule));
	status.enabled = status.pid = 0;
	request(AUDIT_SET, &status, sizeof(status));
	return exit_status != 0;
}
