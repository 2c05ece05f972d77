// SPDX-License-Identifier: MIT OR Apache-2.0
/* Built as A and as B. A sample that is given to the wrong twin shows up in a decoy. */

#include "library.h"

#define FUNCTION(name) KEEP void name(long iterations) { SPIN(iterations); }

#ifdef TWIN_A
FUNCTION(work_a)
FUNCTION(decoy)
void (*const work)(long iterations) = work_a;
#else
FUNCTION(decoy)
FUNCTION(work_b)
void (*const work)(long iterations) = work_b;
#endif
