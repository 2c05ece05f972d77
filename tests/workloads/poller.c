// SPDX-License-Identifier: MIT OR Apache-2.0
/*
 * Polls, reads and flushes oprofilefs' buffer, and fails at the first wrong answer. It expects a
 * buffer of 1024 words that wakes its reader at 256, and a source that takes 1000 samples a second.
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/oprofile.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

static __u64 words[1024];
static int buffer, epoll;

static void put(const char *path, const char *digit)
{
	int file = open(path, O_WRONLY);

	if (write(file, digit, 1) != 1 || close(file))
		err(1, "%s", path);
}

static long samples_received(void)
{
	FILE *file = fopen("/dev/oprofile/stats/cpu0/sample_received", "r");
	long count;

	CHECK(file && fscanf(file, "%ld", &count) == 1 && !fclose(file));
	return count;
}

static long long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static void spin(int ms)
{
	for (long long end = now_us() + ms * 1000; now_us() < end;)
		;
}

static bool is_readable(void)
{
	struct pollfd wanted = { .fd = buffer, .events = POLLIN | POLLOUT };

	CHECK(poll(&wanted, 1, 0) >= 0 && !(wanted.revents & ~POLLIN));
	return wanted.revents;
}

static ssize_t read_buffer(void)
{
	return read(buffer, words, sizeof(words));
}

static bool would_block(void)
{
	return !is_readable() && read_buffer() < 0 && errno == EAGAIN;
}

/* Whether the last read has answered so many dumps, and no further one has been asked for. */
static bool has_dumps(__u64 count)
{
	struct oprofile_read last;

	CHECK(!ioctl(buffer, OPROFILE_IOC_LAST_READ, &last));
	return last.is_dump == !!count && last.dumps == count && last.dumps_answered == count;
}

static void *wait_in_read(void *unused)
{
	CHECK(read_buffer() > 0);
	return unused;
}

static void *wait_in_epoll(void *unused)
{
	struct epoll_event event;

	CHECK(epoll_wait(epoll, &event, 1, -1) == 1 && event.events == EPOLLIN);
	return unused;
}

/* Starts a thread, and checks that it is still waiting some samples later. */
static pthread_t start_waiting(void *(*wait)(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, wait, NULL));
	usleep(2000);
	spin(10);
	CHECK(pthread_tryjoin_np(thread, NULL) == EBUSY);
	return thread;
}

static bool ends_within(pthread_t thread, int ms)
{
	for (; ms > 0; ms -= 10) {
		spin(10);
		if (!pthread_tryjoin_np(thread, NULL))
			return true;
	}
	return false;
}

int main(void)
{
	void *volatile nowhere = NULL;
	pthread_t thread;
	long long began;

	buffer = open("/dev/oprofile/buffer", O_RDONLY | O_NONBLOCK);
	epoll = epoll_create1(0);
	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, buffer, &(struct epoll_event){ .events = EPOLLIN }));
	CHECK(would_block());

	/* While sampling is off, a flush only wakes the reader. */
	CHECK(!ioctl(buffer, OPROFILE_IOC_FLUSH) && is_readable() && read_buffer() == 0);
	CHECK(would_block());

	/* These samples fill no block, so only a drain to the end finds them. */
	put("/dev/oprofile/enable", "1");
	spin(50);
	CHECK(would_block());
	CHECK(!ioctl(buffer, OPROFILE_IOC_FLUSH));
	CHECK(samples_received() >= 49 && samples_received() <= 60);
	CHECK(is_readable());

	/* A read that fails takes nothing out. */
	CHECK(read(buffer, nowhere, sizeof(words)) < 0 && errno == EFAULT && is_readable());
	CHECK(read_buffer() >= 49 * 16 && has_dumps(0));
	CHECK(would_block());

	CHECK(!fcntl(buffer, F_SETFL, 0));
	thread = start_waiting(wait_in_read);
	CHECK(!ioctl(buffer, OPROFILE_IOC_FLUSH) && ends_within(thread, 50) && has_dumps(0));
	CHECK(!fcntl(buffer, F_SETFL, O_NONBLOCK));

	/* The watershed wakes a poller, and so does a dump. */
	thread = start_waiting(wait_in_epoll);
	CHECK(ends_within(thread, 500) && read_buffer() >= 256 * 8 && has_dumps(0));
	CHECK(!ioctl(buffer, OPROFILE_IOC_FLUSH) && read_buffer() >= 0);
	thread = start_waiting(wait_in_epoll);
	put("/dev/oprofile/dump", "1");
	CHECK(ends_within(thread, 50) && read_buffer() > 0 && has_dumps(1));

	/* An ordinary user who holds the file gets a flush every 250 ms. */
	put("/dev/oprofile/enable", "0");
	CHECK(!setuid(65534));
	began = now_us();
	for (int i = 0; i < 3; i++)
		CHECK(!ioctl(buffer, OPROFILE_IOC_FLUSH));
	CHECK(now_us() - began >= 500000 && now_us() - began < 750000);
	return 0;
}
