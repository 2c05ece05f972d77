/* SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef LIBRARY_H
#define LIBRARY_H

#define KEEP __attribute__((noipa))

/* One instruction an iteration. */
#define SPIN(iterations)					\
	do {							\
		long left = (iterations);			\
								\
		asm volatile("brctg %0,." : "+d" (left));	\
	} while (0)

void library_entry(long iterations);

#endif
