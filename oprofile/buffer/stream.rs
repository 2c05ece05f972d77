// SPDX-License-Identifier: GPL-2.0

//! The encoder of the event stream. This file needs no kernel, and is tested on the host.
//!
//! A daemon forgets all context at each read, and misreads a torn record. So the encoder states
//! the context anew after every read, and writes a sample with all its context or not at all.

use super::legacy_stream;
use crate::uapi::*;
use core::ops::Range;

/// The word that begins every record but a sample.
pub(crate) const ESCAPE: u64 = u64::MAX;

/// The most words that one sample needs: module, trace, source, CPU, time, group, counter, mode,
/// task, names, cookie, region and itself.
pub(crate) const LONGEST_RECORD: usize = 2 + 2 + 5 + 3 + 4 + 3 + 6 + 2 + 7 + 9 + 3 + 6 + 2;

const _: () = assert!(2 + 4 + OPROFILE_FUNCTION_NAME_WORDS as usize <= LONGEST_RECORD);

/// The words of a stack's record that come before the copy.
pub(crate) const STACK_HEAD: usize = 2 + OPROFILE_STACK_REGISTERS as usize;

/// A module's name, padded with zero bytes.
pub(crate) type ModuleName = [u8; 8 * OPROFILE_MODULE_NAME_WORDS as usize];

/// A thread's name, padded with zero bytes.
pub(crate) type ThreadName = [u8; 8 * OPROFILE_THREAD_NAME_WORDS as usize];

const COUNTERS: usize = OPROFILE_MAX_COUNTERS as usize;
/// The cgroups whose paths are known to have been stated.
const CGROUPS: usize = 32;

/// The address spaces whose mappings are known to have been stated.
const SPACES: usize = 32;

/// Stands for all the mappings that one process has at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SpaceName {
    /// The number of a snapshot, which is not 0.
    pub(crate) serial: u64,
    pub(crate) birth: u64,
}

impl SpaceName {
    fn slot(self) -> usize {
        (self.serial.wrapping_add(self.birth >> 8) % SPACES as u64) as usize
    }
}

/// What has taken a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SourceInfo {
    pub(crate) kind: u32,
    pub(crate) interval: u64,
    pub(crate) units_per_us: u64,
    /// The group, the counter and perf's two numbers are zero for any source but a counter.
    pub(crate) group: u16,
    pub(crate) counter: u16,
    pub(crate) perf_type: u32,
    pub(crate) perf_config: u64,
}

impl SourceInfo {
    pub(crate) fn timer(nanoseconds: u64) -> Self {
        Self {
            kind: OPROFILE_SOURCE_TIMER,
            interval: nanoseconds,
            units_per_us: 1000,
            ..Self::default()
        }
    }

    pub(crate) fn hardware(cycles: u64, per_us: u64) -> Self {
        Self {
            kind: OPROFILE_SOURCE_HARDWARE,
            interval: cycles,
            units_per_us: per_us,
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TaskInfo {
    pub(crate) tid: u32,
    pub(crate) tgid: u32,
    /// A cookie, or zero.
    pub(crate) executable: u64,
}

/// What a task was called when it was sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct TaskNames {
    /// When the process began, which tells it from others with its id.
    pub(crate) birth: u64,
    /// The id of a cgroup, or zero.
    pub(crate) cgroup: u64,
    /// Whether the task has come to that cgroup only after the sample.
    pub(crate) is_before_move: bool,
    pub(crate) thread: ThreadName,
    pub(crate) process: ThreadName,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Image {
    Kernel,
    /// The file with this cookie. The sample's address is an offset into it.
    File(u64),
    Anonymous {
        start: u64,
        end: u64,
        vdso: bool,
        /// When the process began, which tells it from others with its id.
        birth: u64,
    },
    /// Anywhere in a virtual machine. Only the extended stream can say so.
    Guest {
        user: bool,
    },
}

impl Image {
    /// The code that goes before its samples, and that code's operand.
    fn mode(self) -> (u32, Option<u64>) {
        match self {
            Self::Kernel => (OPROFILE_CODE_KERNEL, None),
            Self::File(_) | Self::Anonymous { .. } => (OPROFILE_CODE_USER, None),
            Self::Guest { user } => (OPROFILE_CODE_GUEST, Some(user.into())),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ResolvedSample<'a> {
    pub(crate) source: &'a SourceInfo,
    pub(crate) cpu: u32,
    pub(crate) task: TaskInfo,
    pub(crate) names: TaskNames,
    /// The earliest and the latest time.
    pub(crate) time: [u64; 2],
    pub(crate) image: Image,
    /// Never [`ESCAPE`].
    pub(crate) address: u64,
}

/// What the reader has been told since its last read.
#[derive(Default)]
struct Stated {
    source: Option<[u64; 3]>,
    cpu: Option<u32>,
    /// The group whose turn it is on `cpu`.
    group: Option<u16>,
    counters: [Option<[u64; 3]>; COUNTERS],
    /// The counter number of the last sample.
    counter: u64,
    mode: Option<(u32, Option<u64>)>,
    task: Option<TaskInfo>,
    /// The names of `task`.
    names: Option<TaskNames>,
    time: Option<[u64; 2]>,
    cgroups: [u64; CGROUPS],
    spaces: [SpaceName; SPACES],
    /// The image of user samples, which survives changes of mode and task.
    user_image: Option<Image>,
    /// Whether whatever does not begin a trace is a caller. Before version 3, that lasts.
    tracing: bool,
}

#[derive(Default)]
pub(crate) struct Encoder {
    extended: bool,
    tells_of_init_code: bool,
    tells_who_and_when: bool,
    stated: Stated,
    /// The reader has to look for itself which modules there are.
    modules_are_untold: bool,
    /// Whether the reader may have another encoder's trace before any context of ours.
    follows_traces: bool,
    length: usize,
}

impl Encoder {
    /// Turns on the records that OProfile's own daemon does not know.
    pub(crate) fn extend(&mut self, version: u32) {
        self.extended = true;
        self.tells_of_init_code = version >= 2;
        self.tells_who_and_when = version >= 3;
        let tracing = self.stated.tracing;
        self.stated = Stated::default();
        self.stated.tracing = tracing;
    }

    pub(crate) fn is_extended(&self) -> bool {
        self.extended
    }

    /// Tells the reader that the samples from here on may lie in a new module.
    pub(crate) fn add_module(&mut self, buffer: &mut [u64], code: Range<u64>, name: &ModuleName) {
        let mut words = [0; 2 + OPROFILE_MODULE_NAME_WORDS as usize];
        (words[0], words[1]) = (code.start, code.end);
        put_name(&mut words[2..], name);
        self.module_record(buffer, OPROFILE_CODE_MODULE_IN, &words);
    }

    /// Tells the reader of an init function of the module that has just been added.
    pub(crate) fn add_init_function(&mut self, buffer: &mut [u64], code: Range<u64>, name: &[u8]) {
        let mut words = [0; 2 + OPROFILE_FUNCTION_NAME_WORDS as usize];
        // A part of a name would be a wrong name.
        if self.tells_of_init_code && name.len() <= size_of_val(&words[2..]) {
            (words[0], words[1]) = (code.start, code.end);
            put_name(&mut words[2..], name);
            self.module_record(buffer, OPROFILE_CODE_INIT_IN, &words);
        }
    }

    /// Tells the reader that no further sample lies in the init functions within `code`.
    pub(crate) fn remove_init_code(&mut self, buffer: &mut [u64], code: Range<u64>) {
        if self.tells_of_init_code && !code.is_empty() {
            self.module_record(buffer, OPROFILE_CODE_INIT_OUT, &[code.start, code.end]);
        }
    }

    /// Tells the reader that no further sample lies in the module at `start`.
    pub(crate) fn remove_module(&mut self, buffer: &mut [u64], start: u64) {
        if self.extended {
            self.module_record(buffer, OPROFILE_CODE_MODULE_OUT, &[start]);
        }
    }

    fn module_record(&mut self, buffer: &mut [u64], code: u32, operands: &[u64]) {
        if self.extended && self.has_room(buffer) {
            self.tell_of_modules(buffer);
            self.record(buffer, code, operands);
        } else {
            self.modules_are_untold = true;
        }
    }

    /// Whether a change of the modules has had no record, and no sample has followed it yet.
    pub(crate) fn are_modules_untold(&self) -> bool {
        self.modules_are_untold
    }

    /// Has the reader look for itself which modules there are, before the next sample.
    pub(crate) fn leave_modules_untold(&mut self) {
        self.modules_are_untold = true;
    }

    fn tell_of_modules(&mut self, buffer: &mut [u64]) {
        if core::mem::take(&mut self.modules_are_untold) {
            self.record(buffer, OPROFILE_CODE_MODULE, &[]);
        }
    }

    /// Whether the reader has yet to learn the path of the cgroup with this `id`.
    pub(crate) fn lacks_cgroup(&self, id: u64) -> bool {
        self.tells_who_and_when && self.stated.cgroups[id as usize % CGROUPS] != id
    }

    /// Tells the reader a cgroup's path, if there is room for that and for a sample.
    pub(crate) fn add_cgroup(&mut self, buffer: &mut [u64], id: u64, path: &[u8]) {
        let words = path.len().div_ceil(8);
        if buffer.len().saturating_sub(self.length) >= 4 + words + LONGEST_RECORD {
            self.record(buffer, OPROFILE_CODE_CGROUP, &[id, words as u64]);
            put_name(&mut buffer[self.length..], path);
            self.length += words;
            self.stated.cgroups[id as usize % CGROUPS] = id;
        }
    }

    /// The number of words written.
    pub(crate) fn length(&self) -> usize {
        self.length
    }

    /// Begins again at the start of the buffer, after a read.
    pub(crate) fn restart(&mut self) {
        self.forget_context();
        self.length = 0;
    }

    /// States everything anew from here on, since another encoder's words may come between.
    pub(crate) fn forget_context(&mut self) {
        self.stated = Stated::default();
        self.stated.tracing = self.follows_traces;
    }

    /// From now on, keeps samples from passing for the callers of another encoder's trace.
    pub(crate) fn follow_traces(&mut self) {
        (self.follows_traces, self.stated.tracing) = (true, true);
    }

    /// Appends `count` equal samples to `buffer`, and returns how many of them fitted.
    pub(crate) fn write(
        &mut self,
        buffer: &mut [u64],
        sample: &ResolvedSample<'_>,
        count: u32,
    ) -> u32 {
        if count == 0 || !self.has_room(buffer) {
            return 0;
        }
        if self.tells_who_and_when && core::mem::take(&mut self.stated.tracing) {
            self.record(buffer, OPROFILE_CODE_NO_TRACE, &[]);
        }
        self.begin_sample(buffer, sample);
        self.put_samples(buffer, sample.address, count)
    }

    /// Appends samples that differ from the last in nothing but their address, for as long as
    /// `similar` gives addresses and counts and there is room. Returns how many of those samples have
    /// fitted, and how many have not.
    ///
    /// The last sample must have fitted, and have been the last thing written. No count may be
    /// zero.
    #[inline(never)]
    pub(crate) fn write_similar(
        &mut self,
        buffer: &mut [u64],
        mut similar: impl Iterator<Item = (u64, u32)>,
    ) -> (u64, u64) {
        let (mut written, mut lost) = (0u64, 0);
        if self.extended && !self.stated.tracing {
            // Nearly every sample passes here, so this loop is kept bare.
            let end = buffer.len().saturating_sub(LONGEST_RECORD - 2);
            let room = buffer.get_mut(self.length..end).unwrap_or_default();
            let (all, mut free) = (room.len(), room);
            let below = self.stated.counter.wrapping_sub(1 << OPROFILE_REPEAT_SHIFT);
            while free.len() >= 2 {
                let Some((address, count)) = similar.next() else {
                    break;
                };
                free[0] = address;
                free[1] = (u64::from(count) << OPROFILE_REPEAT_SHIFT).wrapping_add(below);
                (free, written) = (&mut free[2..], written.wrapping_add(count.into()));
            }
            self.length += all - free.len();
            return (written, 0);
        }
        while let Some((address, count)) = self.has_room(buffer).then(|| similar.next()).flatten() {
            if self.stated.tracing {
                self.record(buffer, OPROFILE_CODE_TRACE, &[]);
            }
            let fitted = self.put_samples(buffer, address, count);
            written += u64::from(fitted);
            lost += u64::from(count - fitted);
        }
        (written, lost)
    }

    #[inline(always)]
    fn put_samples(&mut self, buffer: &mut [u64], address: u64, count: u32) -> u32 {
        if self.extended || count == 1 {
            let repeats = u64::from(count - 1) << OPROFILE_REPEAT_SHIFT;
            self.put(buffer, &[address, repeats | self.stated.counter]);
            return count;
        }
        let separator = (self.stated.tracing).then_some([ESCAPE, OPROFILE_CODE_TRACE.into()]);
        let (room, sample) = (&mut buffer[self.length..], [address, self.stated.counter]);
        let (samples, words) = legacy_stream::repeat(room, sample, separator, count);
        self.length += words;
        samples
    }

    /// Appends a sample that callers may follow. Returns whether it fitted.
    pub(crate) fn begin_trace(&mut self, buffer: &mut [u64], sample: &ResolvedSample<'_>) -> bool {
        let fits = self.has_room(buffer);
        if fits {
            self.stated.tracing = true;
            self.begin_sample(buffer, sample);
            self.put_samples(buffer, sample.address, 1);
        }
        fits
    }

    /// Appends the next caller of the sample that began the last trace. Returns whether it fitted.
    pub(crate) fn add_caller(&mut self, buffer: &mut [u64], caller: &ResolvedSample<'_>) -> bool {
        let fits = self.has_room(buffer);
        if fits {
            self.state_context(buffer, caller);
            self.put(buffer, &[caller.address, self.stated.counter]);
        }
        fits
    }

    /// Says what is mapped at `code`, for the stack that follows. Returns whether that fitted.
    ///
    /// `offset` is where `code` begins in its file, if it has one.
    pub(crate) fn add_stack_code(
        &mut self,
        buffer: &mut [u64],
        code: Range<u64>,
        image: Image,
        offset: u64,
    ) -> bool {
        let words = match image {
            Image::File(cookie) => [code.start, code.end, cookie, offset, 0],
            Image::Anonymous { vdso, birth, .. } => {
                [code.start, code.end, 0, region_kind(vdso), birth]
            }
            Image::Kernel | Image::Guest { .. } => return false,
        };
        let fits = self.has_room(buffer);
        if fits {
            self.record(buffer, OPROFILE_CODE_STACK_CODE, &words);
        }
        fits
    }

    /// Appends a further caller in the kernel, after one that lies there. Returns whether it fitted.
    #[inline]
    pub(crate) fn add_kernel_caller(&mut self, buffer: &mut [u64], address: u64) -> bool {
        let fits = self.has_room(buffer);
        if fits {
            self.put(buffer, &[address, self.stated.counter]);
        }
        fits
    }

    /// Whether the reader has the mappings of this name, or `None` if it takes no such names.
    pub(crate) fn has_told_space(&self, name: SpaceName) -> Option<bool> {
        (self.tells_who_and_when).then(|| self.stated.spaces[name.slot()] == name)
    }

    /// Names the mappings of the stack that follows. They have just been stated, unless the reader
    /// has them. Returns whether that fitted.
    pub(crate) fn add_space(&mut self, buffer: &mut [u64], name: SpaceName) -> bool {
        let fits = self.has_room(buffer);
        if fits {
            self.record(buffer, OPROFILE_CODE_SPACE, &[name.serial, name.birth]);
            self.stated.spaces[name.slot()] = name;
        }
        fits
    }

    /// Ends the last trace with its program's registers and stack. Returns the room for so
    /// many `words` of them, if they fit.
    pub(crate) fn add_stack<'a>(
        &mut self,
        buffer: &'a mut [u64],
        words: usize,
    ) -> Option<&'a mut [u64]> {
        // The end of the buffer is for samples, which matter more than their stacks.
        let kept = LONGEST_RECORD.max(buffer.len() / 16);
        (buffer.len().saturating_sub(self.length) >= words + kept).then_some(())?;
        self.record(buffer, OPROFILE_CODE_STACK, &[words as u64]);
        self.length += words;
        buffer.get_mut(self.length - words..self.length)
    }

    fn has_room(&self, buffer: &[u64]) -> bool {
        buffer.len().saturating_sub(self.length) >= LONGEST_RECORD
    }

    fn begin_sample(&mut self, buffer: &mut [u64], sample: &ResolvedSample<'_>) {
        self.tell_of_modules(buffer);
        if self.stated.tracing {
            self.record(buffer, OPROFILE_CODE_TRACE, &[]);
        }
        self.state_context(buffer, sample);
    }

    fn state_context(&mut self, buffer: &mut [u64], sample: &ResolvedSample<'_>) {
        let source = sample.source;
        let is_counter = source.kind == OPROFILE_SOURCE_COUNTER;
        let interval = if is_counter { 0 } else { source.interval };
        let words = [source.kind.into(), interval, source.units_per_us];
        if self.extended && changes(&mut self.stated.source, words) {
            self.record(buffer, OPROFILE_CODE_SOURCE, &words);
        }
        if changes(&mut self.stated.cpu, sample.cpu) {
            self.record(buffer, OPROFILE_CODE_CPU, &[sample.cpu.into()]);
            self.stated.group = None;
        }
        if self.tells_who_and_when && changes(&mut self.stated.time, sample.time) {
            self.record(buffer, OPROFILE_CODE_TIME, &sample.time);
        }
        self.stated.counter = source.counter.into();
        if self.extended && is_counter {
            self.state_counter(buffer, source);
        }
        let (mode, operand) = sample.image.mode();
        if changes(&mut self.stated.mode, (mode, operand)) {
            self.record(buffer, mode, operand.as_slice());
        }
        let task = sample.task;
        if changes(&mut self.stated.task, task) {
            self.record(
                buffer,
                OPROFILE_CODE_TASK,
                &[task.tid.into(), task.executable],
            );
            self.record(buffer, OPROFILE_CODE_TGID, &[task.tgid.into()]);
            self.stated.names = None;
        }
        if self.tells_who_and_when && changes(&mut self.stated.names, sample.names) {
            self.state_names(buffer, &sample.names);
        }
        if mode != OPROFILE_CODE_USER || !changes(&mut self.stated.user_image, sample.image) {
            return;
        }
        match sample.image {
            Image::Kernel | Image::Guest { .. } => {}
            Image::File(cookie) => self.record(buffer, OPROFILE_CODE_COOKIE, &[cookie]),
            Image::Anonymous {
                start,
                end,
                vdso,
                birth,
            } => {
                self.record(buffer, OPROFILE_CODE_COOKIE, &[0]);
                if self.extended {
                    self.record(
                        buffer,
                        OPROFILE_CODE_REGION,
                        &[start, end, region_kind(vdso), birth],
                    );
                }
            }
        }
    }

    fn state_names(&mut self, buffer: &mut [u64], names: &TaskNames) {
        let head = [names.birth, names.cgroup, names.is_before_move.into()];
        self.record(buffer, OPROFILE_CODE_NAMES, &head);
        for name in [&names.thread, &names.process] {
            put_name(&mut buffer[self.length..], name);
            self.length += OPROFILE_THREAD_NAME_WORDS as usize;
        }
    }

    fn state_counter(&mut self, buffer: &mut [u64], source: &SourceInfo) {
        if changes(&mut self.stated.group, source.group) {
            self.record(buffer, OPROFILE_CODE_GROUP_SWITCH, &[source.group.into()]);
        }
        let words @ [kind, config, count] =
            [source.perf_type.into(), source.perf_config, source.interval];
        if changes(
            &mut self.stated.counters[usize::from(source.counter) % COUNTERS],
            words,
        ) {
            self.record(
                buffer,
                OPROFILE_CODE_COUNTER,
                &[source.counter.into(), kind, config, count],
            );
        }
    }

    fn record(&mut self, buffer: &mut [u64], code: u32, operands: &[u64]) {
        self.put(buffer, &[ESCAPE, code.into()]);
        self.put(buffer, operands);
    }

    #[inline(always)]
    fn put(&mut self, buffer: &mut [u64], words: &[u64]) {
        buffer[self.length..][..words.len()].copy_from_slice(words);
        self.length += words.len();
    }
}

fn put_name(words: &mut [u64], name: &[u8]) {
    for (word, part) in words.iter_mut().zip(name.chunks(8)) {
        let mut bytes = [0; 8];
        bytes[..part.len()].copy_from_slice(part);
        *word = u64::from_ne_bytes(bytes);
    }
}

fn region_kind(vdso: bool) -> u64 {
    match vdso {
        true => OPROFILE_REGION_VDSO.into(),
        false => OPROFILE_REGION_ANONYMOUS.into(),
    }
}

/// Notes `value` as stated, and returns whether it is news.
fn changes<T: PartialEq + Copy>(stated: &mut Option<T>, value: T) -> bool {
    stated.replace(value) != Some(value)
}
