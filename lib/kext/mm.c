// SPDX-License-Identifier: GPL-2.0
/* Address spaces, and the system calls that change them. */

#include <linux/compat.h>
#include <linux/file.h>
#include <linux/hugetlb.h>
#include <linux/mm.h>
#include <linux/personality.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <linux/unistd.h>
#include <asm/syscall.h>

#include "shim.h"

int kext_mm_map_count(struct mm_struct *mm)
{
	return READ_ONCE(mm->map_count);
}

struct file *kext_mm_get_exe_file(struct mm_struct *mm)
{
	guard(rcu)();
	return get_file_rcu(&mm->exe_file);
}

struct vm_area_struct *kext_find_code_vma(struct mm_struct *mm, unsigned long from,
					  unsigned long to)
{
	VMA_ITERATOR(vmi, mm, from);
	struct vm_area_struct *vma = vma_lookup(mm, from);

	/* Most ranges lie in one mapping, which is found more cheaply like this. */
	if (vma && vma->vm_end >= to)
		return vma->vm_flags & VM_EXEC ? vma : NULL;
	for_each_vma_range(vmi, vma, to) {
		if (vma->vm_flags & VM_EXEC)
			return vma;
	}
	return NULL;
}

/* Whether no code lies in the range. If so, that may be widened to more such addresses. */
bool kext_range_is_data(struct mm_struct *mm, u64 *from, u64 *to)
{
	struct vm_area_struct *vma = vma_lookup(mm, *from);

	if (!vma || vma->vm_end < *to)
		return !kext_find_code_vma(mm, *from, *to);
	if (vma->vm_flags & VM_EXEC)
		return false;
	*from = vma->vm_start;
	*to = vma->vm_end;
	return true;
}

static __always_inline void kext_get_arguments(struct pt_regs *regs, u64 arguments[4])
{
#ifdef CONFIG_S390
	/* syscall_get_arguments() has a loop here, which is a tenth of all that a call costs us. */
	unsigned long all[] = { regs->orig_gpr2, regs->gprs[3], regs->gprs[4], regs->gprs[5] };
#else
	unsigned long all[6];

	syscall_get_arguments(current, regs, all);
#endif

	arguments[0] = untagged_addr(all[0]);
	arguments[1] = all[1];
	arguments[2] = all[2];
	arguments[3] = all[3];
}

/* On s390, this one call has its arguments in memory. */
static __always_inline bool kext_get_mmap_arguments(struct pt_regs *regs, u64 arguments[4])
{
	kext_get_arguments(regs, arguments);
	if (!IS_ENABLED(CONFIG_S390))
		return true;
	guard(pagefault)();
	return !__copy_from_user_inatomic(arguments, u64_to_user_ptr(arguments[0]), 4 * sizeof(u64));
}

/* The call is unknown too where its arguments do not tell what becomes executable. */
unsigned int kext_get_mapping_call(u64 arguments[4])
{
	struct pt_regs *regs = task_pt_regs(current);

	if (current->in_execve)
		return KEXT_CALL_LOAD;
	if (!is_user_task(current) || current->personality & READ_IMPLIES_EXEC ||
	    in_compat_syscall())
		return KEXT_CALL_UNKNOWN;

	switch (syscall_get_nr(current, regs)) {
	case __NR_mmap:
		return kext_get_mmap_arguments(regs, arguments) ? KEXT_CALL_MMAP : KEXT_CALL_UNKNOWN;
	case __NR_munmap:
		kext_get_arguments(regs, arguments);
		return KEXT_CALL_MUNMAP;
	case __NR_mprotect:
		kext_get_arguments(regs, arguments);
		return KEXT_CALL_MPROTECT;
	case __NR_mremap:
		kext_get_arguments(regs, arguments);
		return KEXT_CALL_MREMAP;
	case __NR_brk:
		/* It unmaps what lies above the new end. Zero only asks where the heap ends. */
		kext_get_arguments(regs, arguments);
		arguments[1] = 0;
		if (arguments[0] && arguments[0] < current->mm->brk)
			arguments[1] = current->mm->brk - arguments[0];
		return KEXT_CALL_MUNMAP;
	case __NR_madvise:
		return KEXT_CALL_MADVISE;
#ifdef __NR_fork
	case __NR_fork:
	case __NR_vfork:
#endif
	case __NR_clone:
	case __NR_clone3:
		return KEXT_CALL_FORK;
	}
	return KEXT_CALL_UNKNOWN;
}

/* A reference to the file that the current task is asking mmap() for, or NULL. */
struct file *kext_get_mmap_file(void)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long all[6];

	if (!is_user_task(current) || syscall_get_nr(current, regs) != __NR_mmap)
		return NULL;
	syscall_get_arguments(current, regs, all);
	if (IS_ENABLED(CONFIG_S390) && copy_from_user_nofault(all, (void __user *)all[0], sizeof(all)))
		return NULL;
	return all[3] & MAP_ANONYMOUS ? NULL : fget(all[4]);
}

bool kext_vma_is_vdso(struct vm_area_struct *vma)
{
	const char *name = vma->vm_ops && vma->vm_ops->name ? vma->vm_ops->name(vma) : NULL;

	return name && !strcmp(name, "[vdso]");
}

/* NULL also if the file only serves as memory: shared, or made of huge pages. */
struct file *kext_vma_file(struct vm_area_struct *vma)
{
	struct file *file = vma->vm_file;

	if (vma_is_anonymous(vma) || !file)
		return NULL;
	if (!file_inode(file)->i_nlink && (vma->vm_flags & VM_MAYSHARE || is_file_hugepages(file)))
		return NULL;
	return file;
}
