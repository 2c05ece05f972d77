// SPDX-License-Identifier: GPL-2.0
/* Mapped files, their names and their cookies. */

#include <linux/cred.h>
#include <linux/export.h>
#include <linux/file.h>
#include <linux/namei.h>
#include <linux/profile.h>

#include "shim.h"

const struct path *kext_file_user_path(const struct file *file)
{
	return file_user_path(file);
}
EXPORT_SYMBOL_GPL(kext_file_user_path);

const struct path *kext_file_real_path(const struct file *file)
{
	return &file->f_path;
}
EXPORT_SYMBOL_GPL(kext_file_real_path);

u32 kext_path_name_hash(const struct path *path)
{
	/* It is salted with the parent. */
	return READ_ONCE(path->dentry->d_name.hash);
}
EXPORT_SYMBOL_GPL(kext_path_name_hash);

void kext_file_stamp(const struct file *file, struct kext_stamp *out)
{
	const struct inode *inode = file_inode(file);

	out->inode = inode->i_ino;
	out->size = i_size_read(inode);
	out->mtime = (u64)inode_get_mtime_sec(inode) * NSEC_PER_SEC + inode_get_mtime_nsec(inode);
	out->ctime = (u64)inode_get_ctime_sec(inode) * NSEC_PER_SEC + inode_get_ctime_nsec(inode);
	out->links = inode->i_nlink;
	out->name_hash = kext_path_name_hash(file_user_path(file));
}
EXPORT_SYMBOL_GPL(kext_file_stamp);

bool kext_file_is_named(const struct file *file, const char *prefix, const char *suffix)
{
	struct dentry *dentry = file_user_path(file)->dentry;

	guard(spinlock)(&dentry->d_lock);
	return strstarts(dentry->d_name.name, prefix) && strends(dentry->d_name.name, suffix);
}
EXPORT_SYMBOL_GPL(kext_file_is_named);

/* Opens @name as the current task sees it, without I/O and without following a last link. */
struct file *kext_open_cached(const char *name)
{
	struct file *file;
	struct path path;

	if (!preemptible() || !current->fs || kern_path(name, LOOKUP_CACHED, &path))
		return NULL;
	file = kext_path_open(&path);
	path_put(&path);
	return IS_ERR(file) ? NULL : file;
}
EXPORT_SYMBOL_GPL(kext_open_cached);

struct file *kext_path_open(const struct path *path)
{
	return dentry_open(path, O_PATH, current_cred());
}
EXPORT_SYMBOL_GPL(kext_path_open);

int kext_dcookie_register(int (*lookup)(void *data, u64 cookie, struct path *path), void *data)
{
#ifdef dcookie_register
	return dcookie_register(lookup, data);
#else
	return 0;
#endif
}
EXPORT_SYMBOL_GPL(kext_dcookie_register);

void kext_dcookie_unregister(void)
{
#ifdef dcookie_register
	dcookie_unregister();
#endif
}
EXPORT_SYMBOL_GPL(kext_dcookie_unregister);
