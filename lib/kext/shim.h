/* SPDX-License-Identifier: GPL-2.0 */
/* What Rust cannot reach: inline functions, macros, and types that kernel::bindings lacks. */
#ifndef KEXT_SHIM_H
#define KEXT_SHIM_H

#include <linux/fs.h>
#include <linux/irq_work.h>
#include <linux/jiffies.h>
#include <linux/mm_types.h>
#include <linux/mman.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

static const u64 KEXT_TICK_NSEC = TICK_NSEC;
static const u32 KEXT_PID_MAX_LIMIT = PID_MAX_LIMIT;
static const size_t KEXT_COMM_LEN = TASK_COMM_LEN;
static const u64 KEXT_MAP_FIXED = MAP_FIXED;
static const u64 KEXT_MAP_HUGETLB = MAP_HUGETLB;
static const u64 KEXT_MREMAP_FIXED = MREMAP_FIXED;
static const u64 KEXT_PROT_EXEC = PROT_EXEC;

/* The system calls that take the mmap lock, by numbers that all architectures share. */
enum {
	KEXT_CALL_UNKNOWN,
	KEXT_CALL_LOAD,
	KEXT_CALL_FORK,
	KEXT_CALL_MADVISE,
	KEXT_CALL_MMAP,
	KEXT_CALL_MPROTECT,
	KEXT_CALL_MREMAP,
	KEXT_CALL_MUNMAP,
};

struct kext_interrupted {
	u64 address;
	bool user;
	bool idle;
	bool guest;
};

struct kext_registers {
	u64 address;
	u64 link;
	u64 frame;
};

struct kext_user_state {
	u64 address;
	u64 stack;
	u64 registers[32];	/* by their numbers in DWARF */
	u64 thread_pointer;
	u64 first_stack;	/* the stack pointer that the program began with */
};

struct kext_clocks {
	u64 monotonic;
	u64 real;
	u64 stolen;
	u64 waited;
};

struct kext_stamp {
	u64 inode;
	u64 size;
	u64 mtime;
	u64 ctime;
	u32 device;
	u32 generation;
	u32 links;
	u32 access;
};

struct kext_module {
	u64 start;
	u64 end;
	u64 init_start;
	u64 init_end;
	char name[MODULE_NAME_LEN];
};

struct kext_function {
	u64 start;
	u64 end;
	const char *name;
};

void kext_cpu_clocks(unsigned int cpu, struct kext_clocks *out);
u64 kext_boot_ns(void);
u64 kext_real_ns(void);
unsigned long kext_local_irq_save(void);
void kext_local_irq_restore(unsigned long flags);

bool kext_cgroup_is_unified(void *cgroup);
void *kext_cgroup_of(struct task_struct *task);
void kext_cgroup_get(void *cgroup);
void kext_cgroup_put(void *cgroup);
u64 kext_cgroup_id(void *cgroup);
int kext_cgroup_path(void *cgroup, u8 *path, size_t size);

struct pt_regs *kext_irq_regs(void);
bool kext_in_nmi(void);
void kext_get_interrupted(struct pt_regs *regs, struct kext_interrupted *out);
bool kext_get_registers(struct pt_regs *regs, bool user, struct kext_registers *out);
bool kext_get_user_state(struct pt_regs *regs, struct kext_user_state *out);
bool kext_read_nofault(bool user, void *to, u64 from, size_t size);
bool kext_walk_kernel_stack(struct pt_regs *regs,
			    bool (*visit)(void *data, u64 address, bool returns), void *data);

void kext_work_init(struct delayed_work *work, work_func_t func, const char *name,
		    struct lock_class_key *key);
void kext_work_queue(struct delayed_work *work, unsigned int delay_ms);
void kext_work_queue_now(struct delayed_work *work);

void kext_tracepoint_synchronize(void);

struct task_struct *kext_find_get_task(pid_t nr);
pid_t kext_global_tgid(pid_t nr);
void kext_visit_descendants(pid_t tgid, void (*visit)(void *data, pid_t tgid), void *data);
unsigned long kext_task_mm_address(struct task_struct *task);
int kext_mm_map_count(struct mm_struct *mm);
unsigned int kext_task_cpu(struct task_struct *task);
u64 kext_process_birth(struct task_struct *task);
void kext_task_names(struct task_struct *task, u8 *thread, u8 *process);
bool kext_current_is_in_exec(void);
pid_t kext_forked_from(unsigned int generations, pid_t *tgid, u64 *birth);
uid_t kext_current_fsuid(void);
bool kext_current_is_vfork_child(void);
bool kext_can_sleep(void);
struct file *kext_mm_get_exe_file(struct mm_struct *mm);
struct vm_area_struct *kext_find_code_vma(struct mm_struct *mm, unsigned long from,
					  unsigned long to);
bool kext_range_is_data(struct mm_struct *mm, u64 *from, u64 *to);
unsigned int kext_get_mapping_call(u64 arguments[4]);
struct file *kext_get_mmap_file(void);
bool kext_vma_is_vdso(struct vm_area_struct *vma);
struct file *kext_vma_file(struct vm_area_struct *vma);
const struct path *kext_file_user_path(const struct file *file);
const struct path *kext_file_real_path(const struct file *file);
bool kext_file_is_named(const struct file *file, const char *prefix, const char *suffix);
struct file *kext_open_cached(const char *directory, const char *name);
u32 kext_path_name_hash(const struct path *path);
struct file *kext_path_open(const struct path *path);

struct inode *kext_file_real_inode(const struct file *file);
struct inode *kext_path_inode(const struct path *path);
void kext_inode_stamp(const struct inode *inode, struct kext_stamp *out);
bool kext_inode_may_have_code_mapping(struct inode *inode);
const void *kext_inode_map_head(struct inode *inode, struct folio **folio);
void kext_inode_unmap_head(const void *head, struct folio *folio);

u32 kext_path_device(const struct path *path);
bool kext_path_is_on_current_root(const struct path *path);
bool kext_path_is_detached(const struct path *path);
const char *kext_path_text(const struct path *path, bool mount_only, char *buffer, int size);
bool kext_get_unmount(const struct user_namespace *namespace, int capability, u32 *device,
		      bool *is_admin);
void kext_finish_closes(void);

int kext_dcookie_register(int (*lookup)(void *data, u64 cookie, struct path *path), void *data);
void kext_dcookie_unregister(void);
int kext_module_notifier_register(struct notifier_block *block);
void kext_module_notifier_unregister(struct notifier_block *block);
void kext_module_describe(const void *module, struct kext_module *out);
bool kext_module_next_function(const void *module, u32 *index, struct kext_function *out);

/* A file system whose tree is made by @populate. @depopulate is told before that goes. */
struct kext_fs_type {
	struct file_system_type type;
	unsigned long magic;
	int (*populate)(struct kext_fs_type *fs, struct dentry *root);
	void (*depopulate)(struct kext_fs_type *fs);
};

int kext_fs_register(struct kext_fs_type *fs);
struct dentry *kext_fs_create(struct dentry *parent, const char *name, umode_t mode,
			      const struct file_operations *fops, void *data);

#ifdef CONFIG_PERF_EVENTS
struct kext_perf_attr {
	u64 config;
	u64 config1;
	u64 period;
	u32 type;
	bool kernel;
	bool user;
};

struct kext_perf_handler {
	void (*overflow)(const struct kext_perf_handler *handler, struct pt_regs *regs,
			 bool is_throttled);
};

struct perf_event *kext_perf_create(const struct kext_perf_attr *wanted, int cpu,
				    const struct kext_perf_handler *handler);
bool kext_perf_is_active(struct perf_event *event);
bool kext_perf_enable(struct perf_event *event);
void kext_perf_disable(struct perf_event *event);
u64 kext_perf_read(struct perf_event *event, u64 *running);
u64 kext_perf_read_here(struct perf_event *event);
void kext_perf_release(struct perf_event *event);

struct kext_waker {
	struct irq_work work;
	wait_queue_head_t waiters;
	atomic_t is_woken;
};

void kext_waker_init(struct kext_waker *waker);
void kext_waker_wake(struct kext_waker *waker);
void kext_waker_sync(struct kext_waker *waker);
bool kext_waker_wait(struct kext_waker *waker, s64 timeout_ms);
struct task_struct *kext_thread_start(int (*main)(void *data), void *data, const char *name,
				      unsigned int cpu);
void kext_thread_stop(struct task_struct *task);
#endif

#ifdef CONFIG_S390
bool kext_get_guest(struct pt_regs *regs, struct kext_interrupted *out);
#endif

#endif
