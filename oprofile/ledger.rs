// SPDX-License-Identifier: GPL-2.0

//! The part of the books that the reader has yet to take.
//!
//! The statistics begin anew at each start. These reach the reader whole, however late it asks.

use crate::{
    meter::Span,
    stats::{
        Counts,
        Event,
        Fate, //
    },
    stream::Source,
    uapi::oprofile_books, //
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
        new_mutex,
        Mutex, //
    }, //
};

const MAX_ACCOUNTS: usize = 64;

#[derive(Clone, Default)]
struct Page {
    counts: Counts,
    time: Option<Span>,
}

/// The books of the runs that have had the same sources.
struct Account {
    sources: KVVec<Source>,
    /// For each CPU up to the last that has been online, a page for each source.
    pages: KVVec<Option<Page>>,
    /// Where to look first for the next page.
    cursor: usize,
}

impl Account {
    /// Makes room for the pages of `cpu`, and returns the index of the first.
    fn reserve(&mut self, cpu: CpuId) -> Result<usize> {
        let first = cpu.as_u32() as usize * self.sources.len();
        if let Some(more @ 1..) = (first + self.sources.len()).checked_sub(self.pages.len()) {
            kext::mm::check_room(more * size_of::<Option<Page>>())?;
            self.pages
                .extend_with(more, None, GFP_KERNEL | __GFP_NOWARN)?;
        }
        Ok(first)
    }

    /// Removes the next page, and also returns its index.
    fn take(&mut self) -> Option<(usize, Page)> {
        let mut indices = Iterator::chain(self.cursor..self.pages.len(), 0..self.cursor);
        self.cursor = indices.find(|index| self.pages[*index].is_some())?;
        Some((self.cursor, self.pages[self.cursor].take()?))
    }
}

#[pin_data]
pub(crate) struct Ledger {
    #[pin]
    accounts: Mutex<KVec<Account>>,
}

impl Ledger {
    pub(crate) fn new() -> impl PinInit<Self> {
        pin_init!(Self {
            accounts <- new_mutex!(KVec::new()),
        })
    }

    /// Makes room for a run. Fails with `ENOBUFS` if the reader is too many runs behind.
    pub(crate) fn open(&self, sources: &[Source]) -> Result {
        let mut accounts = self.accounts.lock();
        accounts.retain(|account| account.pages.iter().any(Option::is_some));
        if !accounts.iter().any(|account| account.sources == sources) {
            if accounts.len() == MAX_ACCOUNTS {
                return Err(ENOBUFS);
            }
            let mut account = Account {
                sources: KVVec::new(),
                pages: KVVec::new(),
                cursor: 0,
            };
            account.sources.extend_from_slice(sources, GFP_KERNEL)?;
            accounts.push(account, GFP_KERNEL)?;
        }
        drop(accounts);
        (kext::cpu::online().last()).map_or(Ok(()), |cpu| self.reserve(sources, cpu))
    }

    /// Makes sure that [`Ledger::post`] has room for `cpu`.
    pub(crate) fn reserve(&self, sources: &[Source], cpu: CpuId) -> Result {
        let mut accounts = self.accounts.lock();
        let account = (accounts.iter_mut()).find(|account| account.sources == sources);
        account.map_or(Ok(()), |account| account.reserve(cpu).map(drop))
    }

    /// Adds what a drain has found of each source. Does nothing unless those have been opened.
    pub(crate) fn post(
        &self,
        sources: &[Source],
        cpu: CpuId,
        counts: &[Counts],
        time: Option<Span>,
    ) {
        let mut accounts = self.accounts.lock();
        let Some(account) = accounts
            .iter_mut()
            .find(|account| account.sources == sources)
        else {
            return;
        };
        let Ok(first) = account.reserve(cpu) else {
            return;
        };
        for (page, counts) in account.pages[first..].iter_mut().zip(counts) {
            if time.is_some() || !counts.is_empty() {
                page.get_or_insert_default().add(counts, time);
            }
        }
    }

    /// Offers the next page to `deliver`, and drops it if that succeeds.
    ///
    /// No lock is held meanwhile, because a copy to user space can take for ever.
    pub(crate) fn take(&self, deliver: impl FnOnce(oprofile_books) -> Result) -> Result {
        let taken = self.accounts.lock().iter_mut().find_map(|account| {
            let (index, page) = account.take()?;
            let count = account.sources.len();
            Some((index, page, account.sources[index % count], count))
        });
        let (index, mut page, source, count) = taken.ok_or(ENOENT)?;
        deliver(page.describe(&source, index / count)).inspect_err(|_| {
            let mut accounts = self.accounts.lock();
            let is_its = |account: &&mut Account| {
                account.sources.len() == count && account.sources[index % count] == source
            };
            let account = accounts.iter_mut().find(is_its);
            if let Some(place) = account.and_then(|account| account.pages.get_mut(index)) {
                if let Some(later) = place {
                    page.add(&later.counts, later.time);
                }
                *place = Some(page);
            }
        })
    }
}

impl Page {
    fn add(&mut self, counts: &Counts, time: Option<Span>) {
        self.counts.add_all(counts);
        self.time = Span::join(self.time, time);
    }

    fn describe(&self, source: &Source, cpu: usize) -> oprofile_books {
        let (counts, time) = (&self.counts, self.time.unwrap_or_default());
        let gap = counts.last_gap.unwrap_or_default();
        oprofile_books {
            source: source.kind.into(),
            interval: source.interval,
            units_per_us: source.units_per_us,
            cpu: cpu as u64,
            begin: time.begin,
            end: time.end,
            sampled: time.sampled,
            stolen: time.stolen,
            sample_idle: counts.samples(Fate::Idle),
            sample_filtered: counts.samples(Fate::Filtered),
            sample_invalid_eip: counts.samples(Fate::Invalid),
            sample_lost_overflow: counts.samples(Fate::Overflow),
            event_lost_overflow: counts.samples(Fate::BufferFull),
            sample_lost_no_mm: counts.samples(Fate::NoSpace),
            sample_lost_no_mapping: counts.samples(Fate::NoMapping),
            sample_lost_no_cookie: counts.samples(Fate::NoCookie),
            sampling_gaps: counts.times(Event::Gap),
            backtrace_aborted: counts.times(Event::TraceCut),
            bt_lost_no_mapping: counts.times(Event::TraceUnmapped),
            group: source.group.into(),
            counter: source.counter.into(),
            perf_type: source.perf_type.into(),
            perf_config: source.perf_config,
            sample_in_nmi: counts.times(Event::InNmi),
            counter_throttled: counts.times(Event::Throttled),
            counter_unavailable: counts.times(Event::Unavailable),
            counter_turns: counts.times(Event::Turn),
            events: counts.times(Event::Counted),
            running_ns: counts.times(Event::RunningNs),
            enabled_ns: counts.times(Event::EnabledNs),
            gap_cause: gap.cause,
            gap_time: gap.time,
            waited: time.waited,
        }
    }
}
