// SPDX-License-Identifier: MIT OR Apache-2.0

//! Decodes what one read of the event buffer returns.

use crate::uapi::*;
use oprofile_record::{
    AnonymousRegion, Code, CodeRange, CounterId, Record, Records, Sample, Site, Source, StackCopy,
    Task, TaskNames, ThreadName, TimeSpan,
};
use std::{collections::BTreeMap, ops::Range, sync::Arc};

const ESCAPE: u64 = u64::MAX;

pub(crate) fn narrow<T: TryFrom<u64>>(word: u64) -> Result<T, DecodeError> {
    word.try_into().map_err(|_| DecodeError::Unknown(word))
}

/// The source that the kernel's three words stand for. They do not say which counter it is.
pub(crate) fn source_of(
    kind: u64,
    interval: u64,
    units_per_us: u64,
) -> Result<Source, DecodeError> {
    match kind.try_into() {
        Ok(OPROFILE_SOURCE_TIMER) => Ok(Source::Timer {
            nanoseconds: interval,
        }),
        Ok(OPROFILE_SOURCE_STACK_TIMER) => Ok(Source::StackTimer {
            nanoseconds: interval,
        }),
        Ok(OPROFILE_SOURCE_HARDWARE) => Ok(Source::Hardware {
            cycles: interval,
            cycles_per_us: units_per_us,
        }),
        Ok(OPROFILE_SOURCE_COUNTER) => Ok(Source::Counter(CounterId::default())),
        _ => Err(DecodeError::Unknown(kind)),
    }
}

/// Why the rest of a read cannot be decoded.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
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

/// Yields the records of one read, and ends after the first error.
///
/// OProfile's plain stream has no source, no time and no anonymous region, so those come out as
/// zeros.
#[derive(Default)]
pub struct Decoder<'a> {
    bytes: &'a [u8],
    source: Option<Source>,
    cpu: Option<u64>,
    time: TimeSpan,
    /// The paths of the cgroups, by their ids.
    cgroups: BTreeMap<u64, Arc<[u8]>>,
    /// The group of counters that has its turn on that CPU.
    group: Option<u16>,
    counters: [Option<CounterId>; OPROFILE_MAX_COUNTERS as usize],
    /// The number of the last sample's counter.
    counter: u32,
    mode: Option<Mode>,
    task: Option<Task>,
    user_code: Option<Code>,
    /// Whether each sample begins a trace.
    tracing: bool,
    /// Whether the present trace has had its sample, so that further addresses are callers.
    has_sample: bool,
    /// The mappings that the next stack points into.
    stack_code: Vec<CodeRange>,
    /// The mappings of whole address spaces, by their names.
    spaces: BTreeMap<[u64; 2], Arc<[CodeRange]>>,
    /// The mappings of the next stack, if it names a whole address space.
    space: Option<Arc<[CodeRange]>>,
}

impl<'a> Decoder<'a> {
    /// Decodes `bytes`, which are native 64-bit words.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }

    fn word(&mut self) -> Result<u64, DecodeError> {
        let (word, rest) = self
            .bytes
            .split_first_chunk()
            .ok_or(DecodeError::Truncated)?;
        self.bytes = rest;
        Ok(u64::from_ne_bytes(*word))
    }

    fn code(&mut self) -> Result<u32, DecodeError> {
        narrow(self.word()?)
    }

    fn next_record(&mut self) -> Result<Option<Record>, DecodeError> {
        while !self.bytes.is_empty() {
            match self.word()? {
                ESCAPE => {
                    if let Some(record) = self.escape_record()? {
                        return Ok(Some(record));
                    }
                }
                address => {
                    let counter = self.word()?;
                    self.counter = counter as u32;
                    if self.has_sample {
                        let site = self.site(address).ok_or(DecodeError::NoContext)?;
                        return Ok(Some(Record::Caller(site)));
                    }
                    let count = (counter >> OPROFILE_REPEAT_SHIFT) + 1;
                    let sample = self.sample(address, count).ok_or(DecodeError::NoContext)?;
                    self.has_sample = self.tracing;
                    return Ok(Some(Record::Sample(sample)));
                }
            }
        }
        Ok(None)
    }

    fn sample(&self, address: u64, count: u64) -> Option<Sample> {
        Some(Sample {
            source: match self.source {
                Some(Source::Counter(_)) => Source::Counter(CounterId {
                    group: self.group?,
                    ..(*self.counters.get(self.counter as usize)?)?
                }),
                source => source.unwrap_or(Source::Timer { nanoseconds: 0 }),
            },
            cpu: self.cpu?,
            time: self.time,
            task: self.task?,
            site: self.site(address)?,
            count,
        })
    }

    #[inline]
    fn site(&self, address: u64) -> Option<Site> {
        let code = match self.mode? {
            Mode::Kernel => Code::Kernel,
            Mode::User => self.user_code?,
            Mode::Guest { user } => Code::Guest { user },
        };
        Some(Site { code, address })
    }

    fn escape_record(&mut self) -> Result<Option<Record>, DecodeError> {
        match self.code()? {
            OPROFILE_CODE_CPU => (self.cpu, self.group) = (Some(self.word()?), None),
            OPROFILE_CODE_GROUP_SWITCH => self.group = Some(narrow(self.word()?)?),
            OPROFILE_CODE_COUNTER => {
                let counter = CounterId {
                    group: 0,
                    number: narrow(self.word()?)?,
                    kind: self.code()?,
                    config: self.word()?,
                    count: self.word()?,
                };
                let slot = self.counters.get_mut(usize::from(counter.number));
                *slot.ok_or(DecodeError::Unknown(counter.number.into()))? = Some(counter);
            }
            OPROFILE_CODE_TIME => {
                let (earliest, latest) = (self.word()?, self.word()?);
                self.time = TimeSpan {
                    earliest: earliest.min(latest),
                    latest,
                };
            }
            OPROFILE_CODE_NAMES => return self.names().map(Some),
            OPROFILE_CODE_CGROUP => {
                let (id, words) = (self.word()?, self.code()?);
                let path = self.name(words)?;
                self.cgroups
                    .extend((!path.is_empty()).then(|| (id, path.into())));
            }
            OPROFILE_CODE_KERNEL => self.mode = Some(Mode::Kernel),
            OPROFILE_CODE_USER => self.mode = Some(Mode::User),
            OPROFILE_CODE_GUEST => {
                let user = self.word()? != 0;
                self.mode = Some(Mode::Guest { user });
            }
            OPROFILE_CODE_MODULE => return Ok(Some(Record::ModulesChanged)),
            OPROFILE_CODE_MODULE_IN => return self.new_module().map(Some),
            OPROFILE_CODE_MODULE_OUT => return Ok(Some(Record::ModuleUnloaded(self.word()?))),
            OPROFILE_CODE_INIT_IN => {
                let code = self.word()?..self.word()?;
                let name = self.name(OPROFILE_FUNCTION_NAME_WORDS)?.into();
                return Ok(Some(Record::InitFunctionLoaded { name, code }));
            }
            OPROFILE_CODE_INIT_OUT => {
                return Ok(Some(Record::InitCodeFreed(self.word()?..self.word()?)))
            }
            OPROFILE_CODE_TRACE => {
                (self.tracing, self.has_sample) = (true, false);
                self.stack_code.clear();
                self.space = None;
            }
            OPROFILE_CODE_NO_TRACE => (self.tracing, self.has_sample) = (false, false),
            OPROFILE_CODE_SPACE => {
                let name = [self.word()?, self.word()?];
                if !self.stack_code.is_empty() {
                    self.spaces
                        .insert(name, self.stack_code.drain(..).collect());
                }
                self.space = self.spaces.get(&name).cloned();
            }
            OPROFILE_CODE_STACK_CODE => self.mapping_of_stack()?,
            OPROFILE_CODE_STACK => return Ok(Some(Record::Stack(self.stack()?.into()))),
            OPROFILE_CODE_TASK => {
                let (tid, executable) = (self.word()?, self.word()?);
                if (self.word()?, self.code()?) != (ESCAPE, OPROFILE_CODE_TGID) {
                    return Err(DecodeError::Truncated);
                }
                let tgid = self.word()?;
                self.task = Some(Task {
                    tid,
                    tgid,
                    executable,
                });
            }
            OPROFILE_CODE_COOKIE => {
                self.user_code = Some(match self.word()? {
                    0 => Code::Anonymous(AnonymousRegion::default()),
                    cookie => Code::File(cookie),
                });
            }
            OPROFILE_CODE_REGION => {
                self.user_code = Some(Code::Anonymous(AnonymousRegion {
                    start: self.word()?,
                    end: self.word()?,
                    vdso: self.code()? == OPROFILE_REGION_VDSO,
                    birth: self.word()?,
                }));
            }
            OPROFILE_CODE_SOURCE => {
                self.source = Some(source_of(self.word()?, self.word()?, self.word()?)?);
            }
            unknown => return Err(DecodeError::Unknown(unknown.into())),
        }
        Ok(None)
    }

    fn names(&mut self) -> Result<Record, DecodeError> {
        let (birth, cgroup) = (self.word()?, self.word()?);
        let names = TaskNames {
            birth,
            cgroup: self.cgroups.get(&cgroup).cloned(),
            is_before_move: self.word()? != 0,
            thread: ThreadName::new(self.name(OPROFILE_THREAD_NAME_WORDS)?),
            process: ThreadName::new(self.name(OPROFILE_THREAD_NAME_WORDS)?),
        };
        let task = self.task.ok_or(DecodeError::NoContext)?;
        Ok(match task.tid {
            0 => Record::Names(0, TaskNames::of_idle_task()),
            tid => Record::Names(tid, names),
        })
    }

    fn mapping_of_stack(&mut self) -> Result<(), DecodeError> {
        let (start, end) = (self.word()?, self.word()?);
        let (code, address) = match (self.word()?, self.word()?, self.word()?) {
            (0, kind, birth) => {
                let vdso = kind == u64::from(OPROFILE_REGION_VDSO);
                (
                    Code::Anonymous(AnonymousRegion {
                        start,
                        end,
                        vdso,
                        birth,
                    }),
                    start,
                )
            }
            (cookie, offset, _) => (Code::File(cookie), offset),
        };
        self.stack_code.push(CodeRange {
            range: start..end,
            first: Site { code, address },
        });
        Ok(())
    }

    fn stack(&mut self) -> Result<StackCopy, DecodeError> {
        let copied = self
            .word()?
            .checked_sub(2 + u64::from(OPROFILE_STACK_REGISTERS));
        let (address, start) = (self.word()?, self.word()?);
        let parts = self
            .bytes
            .split_first_chunk::<{ 8 * OPROFILE_STACK_REGISTERS as usize }>();
        let (words, rest) = parts.ok_or(DecodeError::Truncated)?;
        let registers =
            std::array::from_fn(|number| u64::from_ne_bytes(words.as_chunks().0[number]));
        self.bytes = rest;
        let length = copied.and_then(|words| usize::try_from(words).ok()?.checked_mul(8));
        let parts = length.and_then(|length| self.bytes.split_at_checked(length));
        let (bytes, rest) = parts.ok_or(DecodeError::Truncated)?;
        self.bytes = rest;
        let code = (self.space.take()).unwrap_or_else(|| self.stack_code.drain(..).collect());
        Ok(StackCopy {
            address,
            registers,
            start,
            bytes: bytes.into(),
            code,
        })
    }

    fn new_module(&mut self) -> Result<Record, DecodeError> {
        let code = self.word()?..self.word()?;
        let name = String::from_utf8_lossy(self.name(OPROFILE_MODULE_NAME_WORDS)?).into();
        Ok(Record::ModuleLoaded { name, code })
    }

    /// Takes so many words, and returns their bytes up to the first zero.
    fn name(&mut self, words: u32) -> Result<&'a [u8], DecodeError> {
        let parts = self.bytes.split_at_checked(8 * words as usize);
        let (name, rest) = parts.ok_or(DecodeError::Truncated)?;
        self.bytes = rest;
        Ok(name.split(|byte| *byte == 0).next().unwrap_or_default())
    }
}

impl Iterator for Decoder<'_> {
    type Item = Result<Record, DecodeError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_record()
            .inspect_err(|_| self.bytes = &[])
            .transpose()
    }
}

impl Records for Decoder<'_> {
    type Error = DecodeError;

    #[inline]
    fn similar(&mut self, range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
        let length = range.end.saturating_sub(range.start);
        Similar {
            rest: self.bytes,
            bytes: &mut self.bytes,
            start: range.start,
            length: if self.tracing { 0 } else { length },
            counter: self.counter,
        }
    }
}

/// It has all that its loop needs by value, so that this can stay in registers.
struct Similar<'b, 'a> {
    rest: &'a [u8],
    bytes: &'b mut &'a [u8],
    start: u64,
    length: u64,
    counter: u32,
}

impl Iterator for Similar<'_, '_> {
    type Item = (u64, u64);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (record, rest) = self.rest.split_first_chunk::<16>()?;
        let [address, counter] = [0, 1].map(|word| u64::from_ne_bytes(record.as_chunks().0[word]));
        // No range holds the escape word.
        (address.wrapping_sub(self.start) < self.length && counter as u32 == self.counter).then(
            || {
                self.rest = rest;
                (address, (counter >> OPROFILE_REPEAT_SHIFT) + 1)
            },
        )
    }
}

impl Drop for Similar<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.bytes = self.rest;
    }
}
