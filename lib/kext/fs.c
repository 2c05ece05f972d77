// SPDX-License-Identifier: GPL-2.0
/* A file system that has one tree. */

#include <linux/fs_context.h>

#include "shim.h"

static int kext_fs_fill_super(struct super_block *sb, struct fs_context *fc)
{
	static const struct tree_descr no_files[] = { { "" } };
	struct kext_fs_type *fs = container_of(sb->s_type, struct kext_fs_type, type);

	return simple_fill_super(sb, fs->magic, no_files) ?: fs->populate(fs, sb->s_root);
}

static int kext_fs_get_tree(struct fs_context *fc)
{
	return get_tree_single(fc, kext_fs_fill_super);
}

static int kext_fs_init_context(struct fs_context *fc)
{
	static const struct fs_context_operations ops = { .get_tree = kext_fs_get_tree };

	fc->ops = &ops;
	return 0;
}

static void kext_fs_kill_super(struct super_block *sb)
{
	struct kext_fs_type *fs = container_of(sb->s_type, struct kext_fs_type, type);

	fs->depopulate(fs);
	kill_anon_super(sb);
}

int kext_fs_register(struct kext_fs_type *fs)
{
	fs->type.init_fs_context = kext_fs_init_context;
	fs->type.kill_sb = kext_fs_kill_super;
	return register_filesystem(&fs->type);
}

/* Makes a directory if @fops is NULL. The new dentry lives as long as the superblock. */
struct dentry *kext_fs_create(struct dentry *parent, const char *name, umode_t mode,
			      const struct file_operations *fops, void *data)
{
	struct dentry *dentry = simple_start_creating(parent, name);
	struct inode *inode;

	if (IS_ERR(dentry))
		return dentry;
	inode = new_inode(parent->d_sb);
	if (!inode) {
		simple_done_creating(dentry);
		return ERR_PTR(-ENOMEM);
	}
	inode->i_ino = get_next_ino();
	inode->i_mode = mode | (fops ? S_IFREG : S_IFDIR);
	inode->i_fop = fops ?: &simple_dir_operations;
	inode->i_private = data;
	simple_inode_init_ts(inode);
	if (!fops) {
		inode->i_op = &simple_dir_inode_operations;
		set_nlink(inode, 2);
		inc_nlink(d_inode(parent));
	}
	d_make_persistent(dentry, inode);
	simple_done_creating(dentry);
	return dentry;
}
