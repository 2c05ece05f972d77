// SPDX-License-Identifier: MIT OR Apache-2.0

// Made by "tests/check/uapi --write". Change the header, not this file.

pub const OPROFILE_SUPER_MAGIC: u32 = 1869640303;
pub const OPROFILE_MIN_BUFFER_SIZE: u32 = 64;
pub const OPROFILE_MAX_BUFFER_SIZE: u32 = 16777216;
pub const OPROFILE_MAX_CPU_BUFFER_SIZE: u32 = 1048576;
pub const OPROFILE_MAX_DEPTH: u32 = 256;
pub const OPROFILE_DEFAULT_BUFFER_SIZE: u32 = 131072;
pub const OPROFILE_DEFAULT_WATERSHED: u32 = 32768;
pub const OPROFILE_DEFAULT_CPU_BUFFER_SIZE: u32 = 8192;
pub const OPROFILE_CPUS_PER_LANE: u32 = 8;
pub const OPROFILE_MIN_TIMER_NS: u32 = 10000;
pub const OPROFILE_MAX_TIMER_NS: u32 = 1000000000;
pub const OPROFILE_MAX_COUNTERS: u32 = 32;
pub const OPROFILE_MAX_GROUPS: u32 = 1024;
pub const OPROFILE_DEFAULT_GROUP_TIMEOUT_MS: u32 = 1000;
pub const OPROFILE_MAX_GROUP_TIMEOUT_MS: u32 = 3600000;
pub const OPROFILE_CODE_TASK: u32 = 1;
pub const OPROFILE_CODE_CPU: u32 = 2;
pub const OPROFILE_CODE_COOKIE: u32 = 3;
pub const OPROFILE_CODE_KERNEL: u32 = 4;
pub const OPROFILE_CODE_USER: u32 = 5;
pub const OPROFILE_CODE_MODULE: u32 = 6;
pub const OPROFILE_CODE_TGID: u32 = 7;
pub const OPROFILE_CODE_TRACE: u32 = 8;
pub const OPROFILE_CODE_SOURCE: u32 = 256;
pub const OPROFILE_CODE_REGION: u32 = 257;
pub const OPROFILE_CODE_GUEST: u32 = 258;
pub const OPROFILE_CODE_MODULE_IN: u32 = 259;
pub const OPROFILE_CODE_MODULE_OUT: u32 = 260;
pub const OPROFILE_CODE_GROUP_SWITCH: u32 = 261;
pub const OPROFILE_CODE_COUNTER: u32 = 262;
pub const OPROFILE_CODE_STACK_CODE: u32 = 263;
pub const OPROFILE_CODE_STACK: u32 = 264;
pub const OPROFILE_CODE_INIT_IN: u32 = 265;
pub const OPROFILE_CODE_INIT_OUT: u32 = 266;
pub const OPROFILE_CODE_TIME: u32 = 267;
pub const OPROFILE_CODE_NAMES: u32 = 268;
pub const OPROFILE_CODE_CGROUP: u32 = 269;
pub const OPROFILE_CODE_SPACE: u32 = 270;
pub const OPROFILE_CODE_NO_TRACE: u32 = 271;
pub const OPROFILE_MAX_SPACE_MAPPINGS: u32 = 512;
pub const OPROFILE_MODULE_NAME_WORDS: u32 = 7;
pub const OPROFILE_FUNCTION_NAME_WORDS: u32 = 32;
pub const OPROFILE_THREAD_NAME_WORDS: u32 = 2;
pub const OPROFILE_MAX_CGROUP_PATH: u32 = 4096;
pub const OPROFILE_STACK_REGISTERS: u32 = 32;
pub const OPROFILE_MAX_STACK_BYTES: u32 = 65536;
pub const OPROFILE_SOURCE_TIMER: u32 = 0;
pub const OPROFILE_SOURCE_HARDWARE: u32 = 1;
pub const OPROFILE_SOURCE_COUNTER: u32 = 2;
pub const OPROFILE_SOURCE_STACK_TIMER: u32 = 3;
pub const OPROFILE_REGION_ANONYMOUS: u32 = 0;
pub const OPROFILE_REGION_VDSO: u32 = 1;
pub const OPROFILE_REPEAT_SHIFT: u32 = 32;
pub const OPROFILE_EXTENSION_VERSION: u32 = 3;
pub const OPROFILE_MAX_COOKIES: u32 = 65536;
pub const OPROFILE_FILE_IMAGE: u32 = 0;
pub const OPROFILE_FILE_JIT_MAP: u32 = 1;
pub const OPROFILE_FILE_JIT_DUMP: u32 = 2;
pub const OPROFILE_FILE_JIT_INHERITED: u32 = 3;
pub const OPROFILE_NO_DESCRIPTOR: u32 = 4294967295;
pub const OPROFILE_MAX_PATH: u32 = 4096;
pub const OPROFILE_GAP_DROPPED: u32 = 1;
pub const OPROFILE_GAP_BROKEN_RING: u32 = 2;
pub const OPROFILE_GAP_UNAUTHORIZED: u32 = 3;
pub const OPROFILE_GAP_TAKEN_OVER: u32 = 4;
pub const OPROFILE_GAP_REFUSED: u32 = 5;
pub const OPROFILE_GAP_NO_MEMORY: u32 = 6;
pub const OPROFILE_FOLLOW_ALL: u32 = 0;
pub const OPROFILE_FOLLOW_PROCESS: u32 = 1;
pub const OPROFILE_FOLLOW_COMMAND: u32 = 2;
pub const OPROFILE_IOC_MAGIC: u32 = 190;
pub const OPROFILE_IOC_NR_EXTEND: u32 = 32;
pub const OPROFILE_IOC_NR_TAKE_FILE: u32 = 33;
pub const OPROFILE_IOC_NR_TAKE_BOOKS: u32 = 34;
pub const OPROFILE_IOC_NR_LAST_READ: u32 = 35;
pub const OPROFILE_IOC_NR_FOLLOW: u32 = 36;
pub const OPROFILE_IOC_NR_COPY_STACKS: u32 = 37;
pub const OPROFILE_IOC_NR_LAST_PATH: u32 = 38;
pub const OPROFILE_IOC_NR_FILES_CLOSED: u32 = 39;
pub const OPROFILE_IOC_NR_FLUSH: u32 = 40;
pub const OPROFILE_IOC_NR_EXACT_TIMES: u32 = 41;
pub const OPROFILE_IOC_NR_STACK_TIMER: u32 = 42;
pub type __u64 = ::std::os::raw::c_ulonglong;
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct oprofile_file {
    pub kind: __u64,
    pub name: __u64,
    pub contents: __u64,
    pub cookie: __u64,
    pub size: __u64,
    pub mtime: __u64,
    pub ctime: __u64,
    pub links: __u64,
    pub renamed: __u64,
    pub tgid: __u64,
    pub birth: __u64,
    pub uid: __u64,
    pub build_id: __u64,
    pub access_changed: __u64,
    pub overwritten: __u64,
    pub path_length: __u64,
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct oprofile_books {
    pub source: __u64,
    pub interval: __u64,
    pub units_per_us: __u64,
    pub cpu: __u64,
    pub begin: __u64,
    pub end: __u64,
    pub sampled: __u64,
    pub stolen: __u64,
    pub sample_idle: __u64,
    pub sample_filtered: __u64,
    pub sample_invalid_eip: __u64,
    pub sample_lost_overflow: __u64,
    pub event_lost_overflow: __u64,
    pub sample_lost_no_mm: __u64,
    pub sample_lost_no_mapping: __u64,
    pub sample_lost_no_cookie: __u64,
    pub sampling_gaps: __u64,
    pub backtrace_aborted: __u64,
    pub bt_lost_no_mapping: __u64,
    pub group: __u64,
    pub counter: __u64,
    pub perf_type: __u64,
    pub perf_config: __u64,
    pub sample_in_nmi: __u64,
    pub counter_throttled: __u64,
    pub counter_unavailable: __u64,
    pub counter_turns: __u64,
    pub events: __u64,
    pub running_ns: __u64,
    pub enabled_ns: __u64,
    pub gap_cause: __u64,
    pub gap_time: __u64,
    pub waited: __u64,
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct oprofile_read {
    pub is_dump: __u64,
    pub modules_gone: __u64,
    pub modules_gone_before: __u64,
    pub dumps_answered: __u64,
    pub dumps: __u64,
}
#[repr(C)]
#[derive(Debug, Default, Copy, Clone)]
pub struct oprofile_follow {
    pub kind: __u64,
    pub pid: __u64,
}
