// SPDX-License-Identifier: GPL-2.0
/* The lookup_dcookie system call, which only a patched kernel has. */

#include <linux/profile.h>

#include "shim.h"

int kext_dcookie_register(int (*lookup)(void *data, u64 cookie, struct path *path), void *data)
{
#ifdef dcookie_register
	return dcookie_register(lookup, data);
#else
	return 0;
#endif
}

void kext_dcookie_unregister(void)
{
#ifdef dcookie_register
	dcookie_unregister();
#endif
}
