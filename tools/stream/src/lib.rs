// SPDX-License-Identifier: MIT OR Apache-2.0

//! Decodes what one read of oprofilefs' `buffer` returns.

/// The constants and structures of `include/uapi/linux/oprofile.h`.
#[allow(missing_docs, non_camel_case_types)]
pub mod uapi {
    include!(concat!(env!("OUT_DIR"), "/uapi.rs"));
}

mod stack;

pub use stack::{Code, Stack};

use std::ops::Range;
use uapi::*;

const ESCAPE: u64 = u64::MAX;

/// What took a sample, and how often it takes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A timer.
    Timer {
        /// The interval.
        nanoseconds: u64,
    },
    /// The sampling facility.
    Hardware {
        /// The interval.
        cycles: u64,
        /// The CPUs' speed.
        cycles_per_us: u64,
    },
    /// A performance counter.
    Counter(Counter),
}

/// A performance counter, as it has been set up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Counter {
    /// From 1; or 0 if there are no groups.
    pub group: u16,
    /// That of its directory.
    pub number: u16,
    /// perf's type of the event.
    pub kind: u32,
    /// perf's code for it.
    pub config: u64,
    /// The interval.
    pub count: u64,
}

fn narrow<T: TryFrom<u64>>(word: u64) -> Result<T, Error> {
    word.try_into().map_err(|_| Error::Unknown(word))
}

impl Source {
    /// That which a page of the books is about.
    pub fn of(books: &oprofile_books) -> Result<Self, Error> {
        Ok(
            match Self::new(books.source, books.interval, books.units_per_us)? {
                Self::Counter(_) => Self::Counter(Counter {
                    group: narrow(books.group)?,
                    number: narrow(books.counter)?,
                    kind: narrow(books.perf_type)?,
                    config: books.perf_config,
                    count: books.interval,
                }),
                source => source,
            },
        )
    }

    /// From the kernel's three words, which do not say which counter.
    fn new(kind: u64, interval: u64, units_per_us: u64) -> Result<Self, Error> {
        match kind.try_into() {
            Ok(OPROFILE_SOURCE_TIMER) => Ok(Self::Timer {
                nanoseconds: interval,
            }),
            Ok(OPROFILE_SOURCE_HARDWARE) => Ok(Self::Hardware {
                cycles: interval,
                cycles_per_us: units_per_us,
            }),
            Ok(OPROFILE_SOURCE_COUNTER) => Ok(Self::Counter(Counter::default())),
            _ => Err(Error::Unknown(kind)),
        }
    }
}

/// The thread that was running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    /// Its id.
    pub tid: u64,
    /// Its process's id, or 0 if that is not known.
    pub tgid: u64,
    /// The cookie of its program, or 0.
    pub executable: u64,
}

/// A mapping without a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// Its first address.
    pub start: u64,
    /// The address after its last.
    pub end: u64,
    /// Whether it is the vDSO.
    pub vdso: bool,
    /// When its process began, in nanoseconds since the boot.
    pub birth: u64,
}

/// What a sample lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Image {
    /// The kernel or a module.
    Kernel,
    /// The file with this cookie. The address is an offset into it.
    File(u64),
    /// Anonymous memory. Only the extended stream says which.
    Anonymous(Option<Region>),
    /// A virtual machine. The thread is its virtual CPU, and the address is its own.
    Guest {
        /// Whether that was in user mode.
        user: bool,
    },
}

/// One or more equal samples, or one of their callers, with all the context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// Only the extended stream has it.
    pub source: Option<Source>,
    /// The number of its counter's directory, or 0.
    pub counter: u32,
    /// The CPU that took it.
    pub cpu: u64,
    /// Who ran.
    pub task: Task,
    /// Where.
    pub image: Image,
    /// An address or a file offset, as `image` says.
    pub address: u64,
    /// How many times.
    pub count: u64,
    /// If this is a caller, the image and the address in the function that it has called.
    pub callee: Option<(Image, u64)>,
}

/// What a read holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// Samples, or a caller.
    Sample(Sample),
    /// The end of the last sample's trace.
    Stack(Stack),
    /// Later samples may lie in this module.
    ModuleIn {
        /// Its name.
        name: String,
        /// Its code.
        code: Range<u64>,
    },
    /// No later sample lies in the module whose code began here.
    ModuleOut(u64),
    /// Modules have come or gone, and the stream does not say which.
    ModulesChanged,
}

/// Why the rest of a read cannot be decoded.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The words end in the middle of a record.
    #[error("a record is cut short")]
    Truncated,
    /// A code or an operand has no meaning.
    #[error("unknown code {0:#x}; the modules are newer than these tools")]
    Unknown(u64),
    /// A sample comes before its CPU, group, counter, mode, task or image.
    #[error("a sample comes before its context")]
    NoContext,
}

#[derive(Clone, Copy)]
enum Mode {
    Kernel,
    User,
    Guest { user: bool },
}

/// Yields the items of one read, and ends after the first error.
#[derive(Default)]
pub struct Decoder<'a> {
    bytes: &'a [u8],
    source: Option<Source>,
    cpu: Option<u64>,
    /// On that CPU.
    group: Option<u16>,
    counters: [Option<Counter>; OPROFILE_MAX_COUNTERS as usize],
    /// The number of the last sample's.
    counter: u32,
    mode: Option<Mode>,
    task: Option<Task>,
    user_image: Option<Image>,
    tracing: bool,
    /// The last address of the trace so far.
    callee: Option<(Image, u64)>,
    /// For its stack.
    code: Vec<Code>,
}

impl<'a> Decoder<'a> {
    /// `bytes` are native 64-bit words.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }

    /// The address and the count of the next item, if that is a sample in `range` and differs
    /// from the last in nothing else. That is much quicker than [`Iterator::next`].
    #[inline]
    pub fn next_similar(&mut self, range: &Range<u64>) -> Option<(u64, u64)> {
        let (address, rest) = self.bytes.split_first_chunk()?;
        let (counter, rest) = rest.split_first_chunk()?;
        // No range holds the escape word.
        let (address, counter) = (u64::from_ne_bytes(*address), u64::from_ne_bytes(*counter));
        (range.contains(&address) && counter as u32 == self.counter && !self.tracing).then(|| {
            self.bytes = rest;
            (address, (counter >> OPROFILE_REPEAT_SHIFT) + 1)
        })
    }

    fn word(&mut self) -> Result<u64, Error> {
        let (word, rest) = self.bytes.split_first_chunk().ok_or(Error::Truncated)?;
        self.bytes = rest;
        Ok(u64::from_ne_bytes(*word))
    }

    fn code(&mut self) -> Result<u32, Error> {
        narrow(self.word()?)
    }

    fn next_item(&mut self) -> Result<Option<Item>, Error> {
        while !self.bytes.is_empty() {
            match self.word()? {
                ESCAPE => {
                    if let Some(item) = self.record()? {
                        return Ok(Some(item));
                    }
                }
                address => {
                    let counter = self.word()?;
                    self.counter = counter as u32;
                    let count = (counter >> OPROFILE_REPEAT_SHIFT) + 1;
                    let sample = self.sample(address, count).ok_or(Error::NoContext)?;
                    self.callee = self.tracing.then_some((sample.image, address));
                    return Ok(Some(Item::Sample(sample)));
                }
            }
        }
        Ok(None)
    }

    fn sample(&self, address: u64, count: u64) -> Option<Sample> {
        Some(Sample {
            source: match self.source {
                Some(Source::Counter(_)) => Some(Source::Counter(Counter {
                    group: self.group?,
                    ..(*self.counters.get(self.counter as usize)?)?
                })),
                source => source,
            },
            counter: self.counter,
            cpu: self.cpu?,
            task: self.task?,
            image: match self.mode? {
                Mode::Kernel => Image::Kernel,
                Mode::User => self.user_image?,
                Mode::Guest { user } => Image::Guest { user },
            },
            address,
            count,
            callee: self.callee,
        })
    }

    fn record(&mut self) -> Result<Option<Item>, Error> {
        match self.code()? {
            OPROFILE_CODE_CPU => (self.cpu, self.group) = (Some(self.word()?), None),
            OPROFILE_CODE_GROUP_SWITCH => self.group = Some(narrow(self.word()?)?),
            OPROFILE_CODE_COUNTER => {
                let counter = Counter {
                    group: 0,
                    number: narrow(self.word()?)?,
                    kind: self.code()?,
                    config: self.word()?,
                    count: self.word()?,
                };
                let slot = self.counters.get_mut(usize::from(counter.number));
                *slot.ok_or(Error::Unknown(counter.number.into()))? = Some(counter);
            }
            OPROFILE_CODE_KERNEL => self.mode = Some(Mode::Kernel),
            OPROFILE_CODE_USER => self.mode = Some(Mode::User),
            OPROFILE_CODE_GUEST => {
                let user = self.word()? != 0;
                self.mode = Some(Mode::Guest { user });
            }
            OPROFILE_CODE_MODULE => return Ok(Some(Item::ModulesChanged)),
            OPROFILE_CODE_MODULE_IN => return self.new_module().map(Some),
            OPROFILE_CODE_MODULE_OUT => return Ok(Some(Item::ModuleOut(self.word()?))),
            OPROFILE_CODE_TRACE => {
                (self.tracing, self.callee) = (true, None);
                self.code.clear();
            }
            OPROFILE_CODE_STACK_CODE => self.stack_code()?,
            OPROFILE_CODE_STACK => return Ok(Some(Item::Stack(self.stack()?))),
            OPROFILE_CODE_TASK => {
                let (tid, executable) = (self.word()?, self.word()?);
                if (self.word()?, self.code()?) != (ESCAPE, OPROFILE_CODE_TGID) {
                    return Err(Error::Truncated);
                }
                let tgid = self.word()?;
                self.task = Some(Task {
                    tid,
                    tgid,
                    executable,
                });
            }
            OPROFILE_CODE_COOKIE => {
                self.user_image = Some(match self.word()? {
                    0 => Image::Anonymous(None),
                    cookie => Image::File(cookie),
                });
            }
            OPROFILE_CODE_REGION => {
                self.user_image = Some(Image::Anonymous(Some(Region {
                    start: self.word()?,
                    end: self.word()?,
                    vdso: self.code()? == OPROFILE_REGION_VDSO,
                    birth: self.word()?,
                })));
            }
            OPROFILE_CODE_SOURCE => {
                self.source = Some(Source::new(self.word()?, self.word()?, self.word()?)?);
            }
            unknown => return Err(Error::Unknown(unknown.into())),
        }
        Ok(None)
    }

    fn new_module(&mut self) -> Result<Item, Error> {
        let code = self.word()?..self.word()?;
        let mut name = Vec::new();
        for _ in 0..OPROFILE_MODULE_NAME_WORDS {
            name.extend(self.word()?.to_ne_bytes());
        }
        name.retain(|&byte| byte != 0);
        let name = String::from_utf8_lossy(&name).into();
        Ok(Item::ModuleIn { name, code })
    }
}

impl Iterator for Decoder<'_> {
    type Item = Result<Item, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_item()
            .inspect_err(|_| self.bytes = &[])
            .transpose()
    }
}

/// What the books call the cause of a gap. `None` for 0, which stands for no gap.
pub fn gap_name(cause: u64) -> Option<&'static str> {
    Some(match u32::try_from(cause).unwrap_or(u32::MAX) {
        0 => return None,
        uapi::OPROFILE_GAP_DROPPED => "dropped",
        uapi::OPROFILE_GAP_BROKEN_RING => "broken_ring",
        uapi::OPROFILE_GAP_UNAUTHORIZED => "unauthorized",
        uapi::OPROFILE_GAP_TAKEN_OVER => "taken_over",
        uapi::OPROFILE_GAP_REFUSED => "refused",
        uapi::OPROFILE_GAP_NO_MEMORY => "no_memory",
        _ => "unknown",
    })
}
