// SPDX-License-Identifier: MIT OR Apache-2.0
/* Reads standard input into memory whose page fault is never answered, and says when it is stuck. */

#include <err.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SIZE (1 << 20)

static void *read_into(void *memory)
{
	errx(1, "the read has returned %zd", read(STDIN_FILENO, memory, SIZE));
}

int main(void)
{
	void *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = {
		.range = { (unsigned long)memory, SIZE },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	int faults = syscall(SYS_userfaultfd, 0);
	struct uffd_msg fault;
	pthread_t reader;

	if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) ||
	    ioctl(faults, UFFDIO_REGISTER, &range) ||
	    pthread_create(&reader, NULL, read_into, memory) ||
	    read(faults, &fault, sizeof(fault)) < 0)
		err(1, "userfaultfd");
	write(STDOUT_FILENO, "stuck\n", 6);
	pause();
}
