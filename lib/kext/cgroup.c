// SPDX-License-Identifier: GPL-2.0
/* A task's cgroup in the unified hierarchy. */

#include <linux/cgroup.h>

#include "shim.h"

bool kext_cgroup_is_unified(void *cgroup)
{
#ifdef CONFIG_CGROUPS
	return ((struct cgroup *)cgroup)->root == &cgrp_dfl_root;
#else
	return false;
#endif
}

void *kext_cgroup_of(struct task_struct *task)
{
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup;

	guard(rcu)();
	cgroup = task_dfl_cgroup(task);
	if (cgroup_tryget(cgroup))
		return cgroup;
#endif
	return NULL;
}

void kext_cgroup_get(void *cgroup)
{
#ifdef CONFIG_CGROUPS
	cgroup_get(cgroup);
#endif
}

void kext_cgroup_put(void *cgroup)
{
#ifdef CONFIG_CGROUPS
	cgroup_put(cgroup);
#endif
}

u64 kext_cgroup_id(void *cgroup)
{
	return cgroup_id(cgroup);
}

int kext_cgroup_path(void *cgroup, u8 *path, size_t size)
{
#ifdef CONFIG_CGROUPS
	return cgroup_path(cgroup, (char *)path, size);
#else
	return -ENOENT;
#endif
}
