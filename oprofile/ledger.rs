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
use kext::cpu::{
    self,
    PerCpu, //
};

const MAX_ACCOUNTS: usize = 64;

#[derive(Default)]
struct Page {
    counts: Counts,
    time: Option<Span>,
}

/// The books of one source at one interval.
struct Account {
    source: Source,
    pages: PerCpu<Option<Page>>,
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
    pub(crate) fn open(&self, source: Source) -> Result {
        let mut accounts = self.accounts.lock();
        accounts.retain(|account| account.pages.values().iter().any(Option::is_some));
        if accounts.iter().any(|account| account.source == source) {
            return Ok(());
        }
        if accounts.len() == MAX_ACCOUNTS {
            return Err(ENOBUFS);
        }
        let pages = PerCpu::new(GFP_KERNEL, |_| Ok(None))?;
        Ok(accounts.push(Account { source, pages }, GFP_KERNEL)?)
    }

    /// Adds what a drain has found. Does nothing unless `source` has been opened.
    pub(crate) fn post(&self, source: Source, cpu: CpuId, counts: &Counts, time: Option<Span>) {
        let mut accounts = self.accounts.lock();
        let account = accounts.iter_mut().find(|account| account.source == source);
        let Some(account) = account.filter(|_| time.is_some() || !counts.is_empty()) else {
            return;
        };
        let page = account.pages[cpu].get_or_insert_default();
        page.counts.add_all(counts);
        match (&mut page.time, time) {
            (Some(earlier), Some(later)) => earlier.extend(later),
            (earlier, later) => *earlier = earlier.or(later),
        }
    }

    /// Offers the next page to `deliver`, and drops it if that succeeds.
    pub(crate) fn take(&self, deliver: impl FnOnce(oprofile_books) -> Result) -> Result {
        for Account { source, pages } in self.accounts.lock().iter_mut() {
            for (slot, cpu) in pages.values_mut().iter_mut().zip(cpu::ids()) {
                if let Some(page) = slot {
                    return deliver(page.describe(*source, cpu)).map(|()| *slot = None);
                }
            }
        }
        Err(ENOENT)
    }
}

impl Page {
    fn describe(&self, Source([source, interval, per_us]): Source, cpu: CpuId) -> oprofile_books {
        let (counts, time) = (&self.counts, self.time.unwrap_or_default());
        oprofile_books {
            source,
            interval,
            units_per_us: per_us,
            cpu: cpu.as_u32().into(),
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
        }
    }
}
