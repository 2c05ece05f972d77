// SPDX-License-Identifier: GPL-2.0
/* Mapped files and their names. */

#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/namei.h>

#include "shim.h"

const struct path *kext_file_user_path(const struct file *file)
{
	return file_user_path(file);
}

const struct path *kext_file_real_path(const struct file *file)
{
	return &file->f_path;
}

u32 kext_path_name_hash(const struct path *path)
{
	/* It is salted with the parent. */
	return READ_ONCE(path->dentry->d_name.hash);
}

bool kext_file_is_named(const struct file *file, const char *prefix, const char *suffix)
{
	struct dentry *dentry = file_user_path(file)->dentry;

	guard(spinlock)(&dentry->d_lock);
	return strstarts(dentry->d_name.name, prefix) && strends(dentry->d_name.name, suffix);
}

/* Moves @path on to its entry @name and to what is mounted there, if that is cached. */
static bool kext_step_cached(struct path *path, const char *name)
{
	struct dentry *next = try_lookup_noperm(&QSTR(name), path->dentry);

	if (IS_ERR_OR_NULL(next))
		return false;
	dput(path->dentry);
	path->dentry = next;
	while (d_mountpoint(path->dentry) && follow_down_one(path))
		;
	return d_really_is_positive(path->dentry);
}

/*
 * Opens /@directory/@name as the current task sees it, and follows no link. A path walk would add a
 * record to the audit log of the task's system call, and might ask a network server.
 */
struct file *kext_open_cached(const char *directory, const char *name)
{
	struct file *file = NULL;
	struct path path;

	if (!kext_can_sleep() || !current->fs)
		return NULL;
	get_fs_root(current->fs, &path);
	if (kext_step_cached(&path, directory) && kext_step_cached(&path, name))
		file = kext_path_open(&path);
	path_put(&path);
	return IS_ERR(file) ? NULL : file;
}

struct file *kext_path_open(const struct path *path)
{
	return dentry_open(path, O_PATH, current_cred());
}
