// SPDX-License-Identifier: GPL-2.0
/* Everything is exported, because Rust inlines the callers into other modules. */

#include <linux/compat.h>
#include <linux/cpumask.h>
#include <linux/cred.h>
#include <linux/export.h>
#include <linux/file.h>
#include <linux/fs_context.h>
#include <linux/hugetlb.h>
#include <linux/kernel_stat.h>
#include <linux/mm.h>
#include <linux/namei.h>
#include <linux/personality.h>
#include <linux/pid_namespace.h>
#include <linux/profile.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/tracepoint.h>
#include <linux/uaccess.h>
#include <linux/unistd.h>
#include <asm/syscall.h>

#include "shim.h"

bool kext_cpu_possible(unsigned int cpu)
{
	return cpu_possible(cpu);
}
EXPORT_SYMBOL_GPL(kext_cpu_possible);

bool kext_cpu_online(unsigned int cpu)
{
	return cpu_online(cpu);
}
EXPORT_SYMBOL_GPL(kext_cpu_online);

void kext_cpu_clocks(unsigned int cpu, struct kext_clocks *out)
{
	out->monotonic = ktime_get_ns();
	out->real = ktime_get_real_ns();
	out->stolen = READ_ONCE(kcpustat_cpu(cpu).cpustat[CPUTIME_STEAL]);
}
EXPORT_SYMBOL_GPL(kext_cpu_clocks);

unsigned long kext_local_irq_save(void)
{
	unsigned long flags;

	local_irq_save(flags);
	return flags;
}
EXPORT_SYMBOL_GPL(kext_local_irq_save);

void kext_local_irq_restore(unsigned long flags)
{
	local_irq_restore(flags);
}
EXPORT_SYMBOL_GPL(kext_local_irq_restore);

void kext_work_init(struct delayed_work *work, work_func_t func)
{
	INIT_DELAYED_WORK(work, func);
}
EXPORT_SYMBOL_GPL(kext_work_init);

void kext_work_queue(struct delayed_work *work, unsigned int delay_ms)
{
	queue_delayed_work(system_highpri_wq, work, msecs_to_jiffies(delay_ms));
}
EXPORT_SYMBOL_GPL(kext_work_queue);

void kext_work_hasten(struct delayed_work *work)
{
	mod_delayed_work(system_highpri_wq, work, 0);
}
EXPORT_SYMBOL_GPL(kext_work_hasten);

void kext_tracepoint_synchronize(void)
{
	tracepoint_synchronize_unregister();
}
EXPORT_SYMBOL_GPL(kext_tracepoint_synchronize);

struct task_struct *kext_find_get_task(pid_t nr)
{
	guard(rcu)();
	return get_pid_task(find_pid_ns(nr, &init_pid_ns), PIDTYPE_PID);
}
EXPORT_SYMBOL_GPL(kext_find_get_task);

pid_t kext_global_tgid(pid_t nr)
{
	struct task_struct *task;

	guard(rcu)();
	task = pid_task(find_vpid(nr), PIDTYPE_PID);
	return task ? task->tgid : 0;
}
EXPORT_SYMBOL_GPL(kext_global_tgid);

void kext_visit_descendants(pid_t tgid, void (*visit)(void *data, pid_t tgid), void *data)
{
	struct task_struct *process, *elder;

	guard(rcu)();
	for_each_process(process) {
		elder = process;
		while (elder->pid && elder->tgid != tgid && pid_alive(elder))
			elder = rcu_dereference(elder->real_parent);
		if (elder->tgid == tgid)
			visit(data, process->tgid);
	}
}
EXPORT_SYMBOL_GPL(kext_visit_descendants);

unsigned long kext_task_mm_address(struct task_struct *task)
{
	return (unsigned long)READ_ONCE(task->mm);
}
EXPORT_SYMBOL_GPL(kext_task_mm_address);

int kext_mm_map_count(struct mm_struct *mm)
{
	return READ_ONCE(mm->map_count);
}
EXPORT_SYMBOL_GPL(kext_mm_map_count);

u64 kext_process_birth(struct task_struct *task)
{
	guard(rcu)();
	return pid_alive(task) ? READ_ONCE(task->group_leader)->start_boottime : 0;
}
EXPORT_SYMBOL_GPL(kext_process_birth);

pid_t kext_current_own_tgid(void)
{
	return task_tgid_vnr(current);
}
EXPORT_SYMBOL_GPL(kext_current_own_tgid);

uid_t kext_current_fsuid(void)
{
	return from_kuid_munged(&init_user_ns, current_fsuid());
}
EXPORT_SYMBOL_GPL(kext_current_fsuid);

struct file *kext_mm_get_exe_file(struct mm_struct *mm)
{
	guard(rcu)();
	return get_file_rcu(&mm->exe_file);
}
EXPORT_SYMBOL_GPL(kext_mm_get_exe_file);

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
EXPORT_SYMBOL_GPL(kext_find_code_vma);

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
EXPORT_SYMBOL_GPL(kext_range_is_data);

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
EXPORT_SYMBOL_GPL(kext_get_mapping_call);

bool kext_vma_is_vdso(struct vm_area_struct *vma)
{
	const char *name = vma->vm_ops && vma->vm_ops->name ? vma->vm_ops->name(vma) : NULL;

	return name && !strcmp(name, "[vdso]");
}
EXPORT_SYMBOL_GPL(kext_vma_is_vdso);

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
EXPORT_SYMBOL_GPL(kext_vma_file);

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

int kext_module_notifier_register(struct notifier_block *block)
{
	return register_module_notifier(block);
}
EXPORT_SYMBOL_GPL(kext_module_notifier_register);

void kext_module_notifier_unregister(struct notifier_block *block)
{
	unregister_module_notifier(block);
}
EXPORT_SYMBOL_GPL(kext_module_notifier_unregister);

void kext_module_describe(const void *module, struct kext_module *out)
{
#ifdef CONFIG_MODULES
	const struct module *mod = module;

	out->start = (unsigned long)mod->mem[MOD_TEXT].base;
	out->end = out->start + mod->mem[MOD_TEXT].size;
	strscpy_pad(out->name, mod->name);
#endif
}
EXPORT_SYMBOL_GPL(kext_module_describe);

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

int kext_fs_register(struct kext_fs_type *fs)
{
	fs->type.init_fs_context = kext_fs_init_context;
	fs->type.kill_sb = kill_anon_super;
	return register_filesystem(&fs->type);
}
EXPORT_SYMBOL_GPL(kext_fs_register);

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
EXPORT_SYMBOL_GPL(kext_fs_create);
