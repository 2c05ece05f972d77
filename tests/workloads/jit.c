// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Generates code, and names it as a JIT compiler does.
 *
 * Usage: jit map|dump|timed|shared|forked|silent NAME
 *
 * NAME::hot takes 20 million instructions. NAME::old and NAME::new take 5 million each, at one
 * address. The program then waits for the end of its input, and cleans up. "shared" has a map
 * file, and its code in shared memory. "forked" has a map file, and a child runs the code.
 * "timed" has a dump with times, and gives those two 200 million instructions each.
 */

#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define ADDRESS ((void *)0x10000000)

static const uint16_t count_down[] = { 0xa727, 0, 0x07fe }; /* brctg %r2,.; br %r14 */
static const char *class;
static FILE *map, *dump;
static bool is_forked, is_timed;

static void generate(char *code, const char *method, long instructions)
{
	static uint64_t index;
	uint64_t address = (uintptr_t)code;
	char name[100];
	size_t length = snprintf(name, sizeof(name), "%s::%s", class, method) + 1;
	struct {
		uint32_t kind, length;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t vma, address, size, index;
	} load = {
		0, sizeof(load) + length + sizeof(count_down), 0, getpid(), getpid(),
		address, address, sizeof(count_down), index++,
	};
	struct timespec now;

	if (is_timed && !clock_gettime(CLOCK_MONOTONIC, &now))
		load.time = now.tv_sec * 1000000000 + now.tv_nsec;
	memcpy(code, count_down, sizeof(count_down));
	if (map)
		fprintf(map, "%lx %zx %s\n", address, sizeof(count_down), name);
	if (dump) {
		fwrite(&load, sizeof(load), 1, dump);
		fwrite(name, length, 1, dump);
		fwrite(count_down, sizeof(count_down), 1, dump);
	}
	fflush(NULL);
	if (is_forked && fork()) {
		wait(NULL);
		return;
	}
	((void (*)(long))code)(instructions);
	if (is_forked)
		_exit(0);
}

static FILE *create(const char *format)
{
	char path[100];
	FILE *file;

	snprintf(path, sizeof(path), format, getpid());
	file = fopen(path, "w+");
	if (!file)
		err(1, "%s", path);
	return file;
}

int main(int argc, char **argv)
{
	int sharing = MAP_PRIVATE;
	void *marker = NULL;
	char *code;

	if (argc != 3)
		errx(2, "usage: jit map|dump|timed|shared|forked|silent NAME");
	class = argv[2];
	is_forked = !strcmp(argv[1], "forked");
	is_timed = !strcmp(argv[1], "timed");
	if (is_timed || !strcmp(argv[1], "dump")) {
		uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 22, 0, getpid() };

		dump = create("/tmp/jit-%d.dump");
		fwrite(header, sizeof(header), 1, dump);
		marker = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
	} else if (strcmp(argv[1], "silent")) {
		map = create("/tmp/perf-%d.map");
		sharing = strcmp(argv[1], "shared") ? sharing : MAP_SHARED;
	}
	code = mmap(ADDRESS, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
		    sharing | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	if (code == MAP_FAILED || marker == MAP_FAILED)
		err(1, "mmap");

	generate(code + 64, "hot", 20000000);
	generate(code + 128, "old", is_timed ? 200000000 : 5000000);
	generate(code + 128, "new", is_timed ? 200000000 : 5000000);
	puts("done");
	fflush(stdout);
	while (getchar() != EOF)
		;

	munmap(code, PAGE);
	if (marker)
		munmap(marker, PAGE);
	return fcloseall();
}
