/* SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef LIBRARY_H
#define LIBRARY_H

#define KEEP __attribute__((noipa))

/*
 * An iteration takes one instruction on s390x, and two elsewhere. The emulator runs straight code far
 * faster than branches, so s390x has one of those in 20 iterations.
 */
#ifdef __s390x__
#define COUNT_DOWN(left) \
	asm volatile("0: .rept 18\n nopr\n .endr\n aghi %0,-20\n jh 0b" : "+d" (left) : : "cc")
#elif defined(__x86_64__)
#define COUNT_DOWN(left) asm volatile("0: dec %0; jnz 0b" : "+r" (left) : : "cc")
#else
#define COUNT_DOWN(left) asm volatile("sub %0, %0, 1; cbnz %0, . - 4" : "+r" (left))
#endif

#define SPIN(iterations)			\
	do {					\
		long left = (iterations);	\
						\
		COUNT_DOWN(left);		\
	} while (0)

void library_entry(long iterations);

#endif
