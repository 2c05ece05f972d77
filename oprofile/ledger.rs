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
    cpu::{
        nr_cpu_ids,
        CpuId, //
    },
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
    /// For each CPU, a page for each source.
    pages: KVVec<Option<Page>>,
    /// Where to look first for the next page.
    cursor: usize,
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
        if accounts.iter().any(|account| account.sources == sources) {
            return Ok(());
        }
        if accounts.len() == MAX_ACCOUNTS {
            return Err(ENOBUFS);
        }
        let pages = sources.len() * nr_cpu_ids() as usize;
        kext::mm::check_room(pages * size_of::<Option<Page>>())?;
        let mut account = Account {
            sources: KVVec::new(),
            pages: KVVec::from_elem(None, pages, GFP_KERNEL | __GFP_NOWARN)?,
            cursor: 0,
        };
        account.sources.extend_from_slice(sources, GFP_KERNEL)?;
        Ok(accounts.push(account, GFP_KERNEL)?)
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
        let pages = account
            .pages
            .iter_mut()
            .skip(cpu.as_u32() as usize * sources.len());
        for (page, counts) in pages.zip(counts) {
            if time.is_none() && counts.is_empty() {
                continue;
            }
            let page = page.get_or_insert_default();
            page.counts.add_all(counts);
            match (&mut page.time, time) {
                (Some(earlier), Some(later)) => earlier.extend(later),
                (earlier, later) => *earlier = earlier.or(later),
            }
        }
    }

    /// Offers the next page to `deliver`, and drops it if that succeeds.
    pub(crate) fn take(&self, deliver: impl FnOnce(oprofile_books) -> Result) -> Result {
        for Account {
            sources,
            pages,
            cursor,
        } in self.accounts.lock().iter_mut()
        {
            for index in Iterator::chain(*cursor..pages.len(), 0..*cursor) {
                if let Some(page) = &pages[index] {
                    *cursor = index;
                    let books =
                        page.describe(&sources[index % sources.len()], index / sources.len());
                    return deliver(books).map(|()| pages[index] = None);
                }
            }
        }
        Err(ENOENT)
    }
}

impl Page {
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
        }
    }
}
