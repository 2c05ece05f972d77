// SPDX-License-Identifier: GPL-2.0
/* The mounts that files lie on, and the system call that removes them. */

#include <linux/audit.h>
#include <linux/compat.h>
#include <linux/delay.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>
#include <linux/user_namespace.h>
#include <asm/syscall.h>

#include "shim.h"

u32 kext_path_device(const struct path *path)
{
	return path->mnt->mnt_sb->s_dev;
}

bool kext_path_is_on_current_root(const struct path *path)
{
	return current->fs && READ_ONCE(current->fs->root.mnt) == path->mnt;
}

bool kext_path_is_detached(const struct path *path)
{
	return READ_ONCE(path->mnt->mnt_flags) & MNT_UMOUNT;
}

/* What the current task would call @path, or its mount point; or NULL. It lies in @buffer. */
const char *kext_path_text(const struct path *path, bool mount_only, char *buffer, int size)
{
	struct path top = { .mnt = path->mnt, .dentry = path->mnt->mnt_root };
	char *text = current->fs ? d_path(mount_only ? &top : path, buffer, size) : NULL;

	return IS_ERR(text) ? NULL : text;
}

/* The system call has made this look-up already, and the audit log is not to show it twice. */
static int kext_lookup_unaudited(const char __user *name, unsigned int flags, struct path *path)
{
	struct audit_context *context = audit_context();
	int err;

	audit_set_context(current, NULL);
	err = user_path_at(AT_FDCWD, name, flags, path);
	audit_set_context(current, context);
	return err;
}

/*
 * Whether a capability that has just been granted is the one with which umount2() begins, and for
 * an unmount that fails if the mount is in use. That check comes before any lock is taken.
 */
bool kext_get_unmount(const struct user_namespace *namespace, int capability, u32 *device,
		      bool *is_admin)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned int flags = LOOKUP_MOUNTPOINT;
	unsigned long arguments[6];
	struct path path;
	bool is_mount;

	if (capability != CAP_SYS_ADMIN || !is_user_task(current) ||
	    syscall_get_nr(current, regs) != __NR_umount2 || in_compat_syscall())
		return false;
	/* A file system may ask for the same capability in the middle of a path walk. */
	if (current->nameidata || !current->fs || !kext_can_sleep())
		return false;

	syscall_get_arguments(current, regs, arguments);
	if (arguments[1] & (MNT_DETACH | MNT_EXPIRE))
		return false;
	if (!(arguments[1] & UMOUNT_NOFOLLOW))
		flags |= LOOKUP_FOLLOW;
	if (kext_lookup_unaudited((const char __user *)arguments[0], flags, &path))
		return false;
	is_mount = path.dentry == path.mnt->mnt_root;
	*device = kext_path_device(&path);
	*is_admin = namespace == &init_user_ns;
	path_put(&path);
	return is_mount;
}

void kext_finish_closes(void)
{
	flush_delayed_fput();
	/* A kernel thread's last put of a mount or an address space is put off too, by a tick. */
	fsleep(2 * TICK_USEC);
}
