// SPDX-License-Identifier: GPL-2.0
/* The state and the cached contents of files. Nothing here waits for I/O. */

#include <linux/highmem.h>
#include <linux/magic.h>
#include <linux/pagemap.h>

#include "shim.h"

/* Under overlayfs, the inode that a mapping of @file would be of. */
struct inode *kext_file_real_inode(const struct file *file)
{
	return d_real_inode(file->f_path.dentry);
}

struct inode *kext_path_inode(const struct path *path)
{
	return d_inode(path->dentry);
}

void kext_inode_stamp(const struct inode *inode, struct kext_stamp *out)
{
	out->inode = inode->i_ino;
	out->size = i_size_read(inode);
	out->mtime = (u64)inode_get_mtime_sec(inode) * NSEC_PER_SEC + inode_get_mtime_nsec(inode);
	out->ctime = (u64)inode_get_ctime_sec(inode) * NSEC_PER_SEC + inode_get_ctime_nsec(inode);
	out->device = inode->i_sb->s_dev;
	out->generation = inode->i_generation;
	out->links = inode->i_nlink;
	out->access = (__kuid_val(inode->i_uid) * 65537 + __kgid_val(inode->i_gid)) * 65537 +
		      inode->i_mode;
}

bool kext_inode_may_have_code_mapping(struct inode *inode)
{
	struct address_space *mapping = inode->i_mapping;
	struct rb_node *node;

	if (!i_mmap_trylock_read(mapping))
		return true;
	for (node = rb_first_cached(&mapping->i_mmap); node; node = rb_next(node)) {
		if (rb_entry(node, struct vm_area_struct, shared.rb)->vm_flags & VM_EXEC)
			break;
	}
	i_mmap_unlock_read(mapping);
	return node;
}

/* The first page, or NULL if that is not in the page cache. */
const void *kext_inode_map_head(struct inode *inode, struct folio **folio)
{
	/* The pages of these two kinds are not in the kernel's own mapping. */
	if (mapping_inaccessible(inode->i_mapping) || inode->i_sb->s_magic == SECRETMEM_MAGIC)
		return NULL;
	*folio = filemap_get_folio(inode->i_mapping, 0);
	if (IS_ERR(*folio))
		return NULL;
	if (folio_test_uptodate(*folio))
		return kmap_local_folio(*folio, 0);
	folio_put(*folio);
	return NULL;
}

void kext_inode_unmap_head(const void *head, struct folio *folio)
{
	kunmap_local(head);
	folio_put(folio);
}
