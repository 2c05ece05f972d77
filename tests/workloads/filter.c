// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Loads a BPF program called "counting", which is attached to nothing, and runs it for 0.2 s.
 * Usage: filter
 */

#include <err.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STEPS 2000

int main(void)
{
	static struct bpf_insn code[STEPS + 2] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K } };
	static char packet[64];
	union bpf_attr load = {
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		.insn_cnt = STEPS + 2,
		.insns = (uintptr_t)code,
		.license = (uintptr_t)"MIT",
		.prog_name = "counting",
	};
	static union bpf_attr run;
	long program;
	clock_t end;

	for (int i = 1; i <= STEPS; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_ADD | BPF_K, .imm = 1 };
	code[STEPS + 1].code = BPF_JMP | BPF_EXIT;
	program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	if (program < 0)
		err(1, "cannot load the program");

	/* A program names only the samples that cannot be older than it is. */
	sleep(2);
	run.test.prog_fd = program;
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	end = clock() + CLOCKS_PER_SEC / 5;
	while (clock() < end)
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
			err(1, "cannot run the program");
	sleep(1);
	return 0;
}
