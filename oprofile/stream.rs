// SPDX-License-Identifier: GPL-2.0

//! The encoder of the event stream. This file needs no kernel, and is tested on the host.
//!
//! A daemon forgets all context at each read, and misreads a torn record. So the encoder states
//! the context anew after every read, and writes a sample with all its context or not at all.

use crate::uapi::*;

/// The word that begins every record but a sample.
pub(crate) const ESCAPE: u64 = u64::MAX;

/// The most words that one sample needs: module, trace, source, CPU, mode, task, cookie, region
/// and itself.
pub(crate) const LONGEST_RECORD: usize = 2 + 2 + 5 + 3 + 2 + 7 + 3 + 5 + 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Source([u64; 3]);

impl Source {
    pub(crate) const fn timer(nanoseconds: u64) -> Self {
        Self([OPROFILE_SOURCE_TIMER as u64, nanoseconds, 1000])
    }

    pub(crate) const fn hardware(cycles: u64, per_us: u64) -> Self {
        Self([OPROFILE_SOURCE_HARDWARE as u64, cycles, per_us])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Task {
    pub(crate) tid: u32,
    pub(crate) tgid: u32,
    /// A cookie, or zero.
    pub(crate) executable: u64,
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
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub(crate) source: Source,
    pub(crate) cpu: u32,
    pub(crate) task: Task,
    pub(crate) image: Image,
    /// Never [`ESCAPE`].
    pub(crate) address: u64,
}

/// What the reader has been told since its last read.
#[derive(Clone, Copy, Default)]
struct Stated {
    source: Option<Source>,
    cpu: Option<u32>,
    kernel: Option<bool>,
    task: Option<Task>,
    /// The image of user samples, which survives changes of mode and task.
    user_image: Option<Image>,
    /// A trace has no end. From the first on, whatever does not begin another is a caller.
    tracing: bool,
}

#[derive(Default)]
pub(crate) struct Encoder {
    extended: bool,
    stated: Stated,
    module_is_new: bool,
    length: usize,
}

impl Encoder {
    /// Turns on the records that OProfile's own daemon does not know.
    pub(crate) fn extend(&mut self) {
        self.extended = true;
        self.stated = Stated {
            tracing: self.stated.tracing,
            ..Stated::default()
        };
    }

    /// Tells the reader, before the next sample, that a module has been loaded.
    pub(crate) fn announce_module(&mut self) {
        self.module_is_new = true;
    }

    /// The number of words written.
    pub(crate) fn length(&self) -> usize {
        self.length
    }

    /// Begins again at the start of the buffer, after a read.
    pub(crate) fn restart(&mut self) {
        self.stated = Stated::default();
        self.length = 0;
    }

    /// Appends `count` equal samples to `buffer`, and returns how many of them fitted.
    pub(crate) fn write(&mut self, buffer: &mut [u64], sample: &Sample, count: u32) -> u32 {
        if count == 0 || !self.has_room(buffer) {
            return 0;
        }
        self.begin_sample(buffer, sample);
        if self.extended {
            let repeats = u64::from(count - 1) << OPROFILE_REPEAT_SHIFT;
            self.put(buffer, &[sample.address, repeats]);
            return count;
        }
        self.put(buffer, &[sample.address, 0]);
        let repeat = [ESCAPE, OPROFILE_CODE_TRACE.into(), sample.address, 0];
        let repeat = &repeat[if self.stated.tracing { 0 } else { 2 }..];
        let repeats = (count as usize - 1).min((buffer.len() - self.length) / repeat.len());
        for _ in 0..repeats {
            self.put(buffer, repeat);
        }
        repeats as u32 + 1
    }

    /// Appends a sample that callers may follow. Returns whether it fitted.
    pub(crate) fn begin_trace(&mut self, buffer: &mut [u64], sample: &Sample) -> bool {
        self.stated.tracing |= self.has_room(buffer);
        self.write(buffer, sample, 1) == 1
    }

    /// Appends the next caller of the sample that began the last trace. Returns whether it fitted.
    pub(crate) fn add_caller(&mut self, buffer: &mut [u64], caller: &Sample) -> bool {
        let fits = self.has_room(buffer);
        if fits {
            self.state_context(buffer, caller);
            self.put(buffer, &[caller.address, 0]);
        }
        fits
    }

    fn has_room(&self, buffer: &[u64]) -> bool {
        buffer.len().saturating_sub(self.length) >= LONGEST_RECORD
    }

    fn begin_sample(&mut self, buffer: &mut [u64], sample: &Sample) {
        if core::mem::take(&mut self.module_is_new) {
            self.record(buffer, OPROFILE_CODE_MODULE, &[]);
        }
        if self.stated.tracing {
            self.record(buffer, OPROFILE_CODE_TRACE, &[]);
        }
        self.state_context(buffer, sample);
    }

    fn state_context(&mut self, buffer: &mut [u64], sample: &Sample) {
        if changes(&mut self.stated.source, sample.source) && self.extended {
            self.record(buffer, OPROFILE_CODE_SOURCE, &sample.source.0);
        }
        if changes(&mut self.stated.cpu, sample.cpu) {
            self.record(buffer, OPROFILE_CODE_CPU, &[sample.cpu.into()]);
        }
        let kernel = sample.image == Image::Kernel;
        if changes(&mut self.stated.kernel, kernel) {
            let code = if kernel {
                OPROFILE_CODE_KERNEL
            } else {
                OPROFILE_CODE_USER
            };
            self.record(buffer, code, &[]);
        }
        let task = sample.task;
        if changes(&mut self.stated.task, task) {
            self.record(
                buffer,
                OPROFILE_CODE_TASK,
                &[task.tid.into(), task.executable],
            );
            self.record(buffer, OPROFILE_CODE_TGID, &[task.tgid.into()]);
        }
        if kernel || !changes(&mut self.stated.user_image, sample.image) {
            return;
        }
        match sample.image {
            Image::Kernel => {}
            Image::File(cookie) => self.record(buffer, OPROFILE_CODE_COOKIE, &[cookie]),
            Image::Anonymous { start, end, vdso } => {
                self.record(buffer, OPROFILE_CODE_COOKIE, &[0]);
                if self.extended {
                    let kind = if vdso {
                        OPROFILE_REGION_VDSO
                    } else {
                        OPROFILE_REGION_ANONYMOUS
                    };
                    self.record(buffer, OPROFILE_CODE_REGION, &[start, end, kind.into()]);
                }
            }
        }
    }

    fn record(&mut self, buffer: &mut [u64], code: u32, operands: &[u64]) {
        self.put(buffer, &[ESCAPE, code.into()]);
        self.put(buffer, operands);
    }

    fn put(&mut self, buffer: &mut [u64], words: &[u64]) {
        buffer[self.length..][..words.len()].copy_from_slice(words);
        self.length += words.len();
    }
}

/// Notes `value` as stated, and returns whether it is news.
fn changes<T: PartialEq + Copy>(stated: &mut Option<T>, value: T) -> bool {
    stated.replace(value) != Some(value)
}
