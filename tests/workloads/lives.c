// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Processes that end, and code that goes, before their samples are read.
 *
 * Usage: lives-a SCENE COUNT [TWIN]
 *
 * A scene is played COUNT times, and each turn at work takes 3 million instructions.
 */

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TURN 3000000

extern void (*const work)(long iterations);

static char *twin;

static void alone(int round)
{
	(void)round;
	work(TURN);
}

static void *become_twin(void *unused)
{
	(void)unused;
	execl(twin, twin, "alone", "1", NULL);
	err(1, "%s", twin);
}

static void await(pid_t child)
{
	int status;

	if (child < 0 || waitpid(child, &status, 0) != child || status)
		errx(1, "a child has failed");
}

/* True for one round in each pair, and with no period that a sampler could keep step with. */
static int is_twins_turn(int round)
{
	return __builtin_parity(round);
}

static void live(pid_t child, int round)
{
	if (child)
		return await(child);
	if (is_twins_turn(round))
		become_twin(NULL);
	work(TURN);
	_exit(0);
}

/* Half of the children work as the twin. */
static void crowd(int round)
{
	live(fork(), round);
}

/* Like crowd(), but all children have one id. */
static void heirs(int round)
{
	pid_t id = 30000;
	struct clone_args args = {
		.exit_signal = SIGCHLD,
		.set_tid = (unsigned long)&id,
		.set_tid_size = 1,
	};

	live(syscall(SYS_clone3, &args, sizeof(args)), round);
}

/* In the next three, each child works and then becomes the twin. */
static void borrowers(int round)
{
	pid_t child = vfork();

	(void)round;
	if (!child) {
		work(TURN);
		become_twin(NULL);
	}
	await(child);
}

static void *work_and_become_twin(void *unused)
{
	work(TURN);
	return become_twin(unused);
}

static void threads(int round)
{
	pid_t child = fork();
	pthread_t thread;

	(void)round;
	if (!child) {
		if (!pthread_create(&thread, NULL, work_and_become_twin, NULL))
			pause();
		_exit(1);
	}
	await(child);
}

static void migrants(int round)
{
	pid_t child = fork();

	if (child)
		return await(child);
	for (int step = 0; step < 3; step++) {
		cpu_set_t cpus;

		CPU_ZERO(&cpus);
		CPU_SET((round + step) % 2, &cpus);
		if (sched_setaffinity(0, sizeof(cpus), &cpus))
			err(1, "CPU");
		if (step < 2)
			work(TURN / 2);
	}
	become_twin(NULL);
}

/* Two libraries take turns at one address. Every second time, each does so in a child. */
static void libraries(int round)
{
	static void *first;
	void *library = dlopen(is_twins_turn(round) ? "libtwin-b.so" : "libtwin-a.so", RTLD_NOW);
	void (**entry)(long iterations) = library ? dlsym(library, "work") : NULL;

	if (!entry)
		errx(1, "%s", dlerror());
	first = first ?: entry;
	if (entry != first)
		errx(1, "the libraries lie at different addresses");
	if (round % 4 < 2) {
		(*entry)(TURN);
	} else {
		pid_t child = fork();

		if (!child) {
			(*entry)(TURN);
			_exit(0);
		}
		await(child);
	}
	dlclose(library);
}

/* Runs a few microseconds of code from a new file. */
static void files(int round)
{
	unsigned short code[] = { 0xa727, 0, 0x07fe }; /* brctg %r2,.; br %r14 */
	int file = open("/tmp", O_TMPFILE | O_RDWR, 0600);
	void (*spin)(long iterations);

	(void)round;
	if (write(file, code, sizeof(code)) < 0)
		err(1, "/tmp");
	spin = mmap(NULL, sizeof(code), PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
	spin(20000);
	munmap(spin, sizeof(code));
	close(file);
}

/* Like files(), but in a new process. */
static void churn(int round)
{
	pid_t child = fork();

	if (child)
		return await(child);
	files(round);
	_exit(0);
}

/* A child spends half a turn in code that it has generated. */
static void generators(int round)
{
	unsigned short code[] = { 0xa727, 0, 0x07fe }; /* brctg %r2,.; br %r14 */
	void (*spin)(long iterations);
	pid_t child = fork();

	(void)round;
	if (child)
		return await(child);
	spin = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(spin, code, sizeof(code));
	spin(TURN / 2);
	_exit(0);
}

static void *hold_mmap_lock(void *unused)
{
	size_t size = 4 << 20;
	void *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	while (!mprotect(memory, size, PROT_READ) && !mprotect(memory, size, PROT_WRITE))
		;
	return unused;
}

/* Works and spawns the twin, while another thread keeps changing the address space. */
static void spawners(int round)
{
	pthread_t thread;
	pid_t child = -1;

	if (!round && pthread_create(&thread, NULL, hold_mmap_lock, NULL))
		errx(1, "no thread");
	work(TURN);
	posix_spawn(&child, twin, NULL, NULL, (char *[]){ twin, "alone", "1", NULL }, NULL);
	await(child);
}

/* Works in the library TWIN, and keeps it mapped for as long as its input stays open. */
static void tenant(int round)
{
	void *library = dlopen(twin, RTLD_NOW);
	void (**entry)(long iterations) = library ? dlsym(library, "work") : NULL;

	if (!entry)
		errx(1, "%s", dlerror());
	(*entry)(10 * TURN);
	write(STDOUT_FILENO, "worked\n", 7);
	read(STDIN_FILENO, &round, 1);
	/* The library's destructors may have been overwritten. */
	_exit(0);
}

static void clocks(int round)
{
	struct timespec now;

	for (round = 0; round < 10000; round++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

/* Looks like one of QEMU's virtual CPUs. */
static void vcpu(int round)
{
	prctl(PR_SET_NAME, "CPU 3/KVM");
	alone(round);
}

#define SCENE(name) { #name, name }

static const struct {
	const char *name;
	void (*play)(int round);
} scenes[] = {
	SCENE(alone), SCENE(crowd), SCENE(heirs), SCENE(borrowers), SCENE(threads),
	SCENE(migrants), SCENE(libraries), SCENE(files), SCENE(churn), SCENE(clocks),
	SCENE(vcpu), SCENE(generators), SCENE(spawners), SCENE(tenant),
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name))
			continue;
		twin = argv[3];
		for (int round = 0, count = atoi(argv[2]); round < count; round++)
			scenes[i].play(round);
		/* Stays for as long as its input does. */
		while (scenes[i].play == vcpu && read(0, &argc, 1) > 0)
			;
		return 0;
	}
	errx(2, "usage: %s SCENE COUNT [TWIN]", argv[0]);
}
