// SPDX-License-Identifier: MIT OR Apache-2.0
/* The shared library of "calls". */

#include "library.h"

static KEEP void library_leaf(long iterations)
{
	SPIN(iterations);
}

void library_entry(long iterations)
{
	library_leaf(iterations);
}
