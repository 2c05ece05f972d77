// SPDX-License-Identifier: MIT OR Apache-2.0

//! Turns a perf.data file into a session, which every report can then read as one of ours.
//!
//! [`convert`] feeds the file's records to the collector, as the daemon would feed it live ones.
//! A program is taken from this machine only if it is the recorded build. It is looked for where a
//! report would look, and in the cache that `perf record` and `perf archive` keep in `~/.debug`.
//!
//! ```
//! let paths = oprofile_report::SearchPaths::default();
//! let error = oprofile_convert::convert("/etc/passwd".as_ref(), &paths).unwrap_err();
//! assert!(format!("{error:#}").contains("not a perf.data file"));
//! ```

mod finder;
mod kernel;

use anyhow::{anyhow, ensure, Context, Result};
use finder::Finder;
use oprofile_backend_perf::{PerfData, RecordedEvent, Summary};
use oprofile_collect::{session_setup, Config, Pipeline, Replay, Separation};
use oprofile_events::{CounterEvent, Encoding};
use oprofile_record::{Backend, CounterId, MappedState, Source};
use oprofile_report::SearchPaths;
use oprofile_store::SessionDir;
use std::{fs::File, io, path::Path, sync::mpsc, thread, time::Duration};
use tempfile::TempDir;

/// How often a feeder that waits looks whether the collector has failed.
const PATIENCE: Duration = Duration::from_millis(100);

/// Reads the file at `path`, or standard input for `-`. The session lasts as long as the result.
pub fn convert(path: &Path, paths: &SearchPaths) -> Result<TempDir> {
    let convert = || {
        let file = open(path)?;
        let summary = Summary::of(&file)?;
        if summary.is_incomplete {
            log::warn!(
                "{path:?} is cut off or damaged; the report has the samples before that point"
            );
        }
        let directory = tempfile::Builder::new().prefix("perf-data-").tempdir()?;
        let session = SessionDir::new(directory.path());
        let _claim = session_setup::prepare(&session)?;
        let mut finder = Finder::new(paths, &summary, &file)?;
        let (mut recorded, vmlinux) = kernel::describe(&summary, &finder, &session)?;
        // A recording's clock began at some boot, so its last sample is dated by the file.
        let end_ns = MappedState::of(&file.metadata()?).mtime_ns;
        recorded.clock_epoch = end_ns.wrapping_sub(summary.time.as_ref().map_or(0, |it| it.end));
        let config = Config {
            separation: Separation {
                library: true,
                kernel: true,
                ..Separation::default()
            },
            vmlinux,
            recorded: Some(recorded),
            counter_events: summary.events.iter().filter_map(counter_event).collect(),
            is_of_command: summary.is_of_command,
            ..Config::new(session.clone())
        };
        collect(PerfData::new(&file, &summary, &mut finder)?, config, end_ns)?;
        session.write(
            &session.abi_file(),
            oprofile_store::describe_abi().as_bytes(),
        )?;
        finder.warn_of_unproven_files();
        anyhow::Ok(directory)
    };
    convert().with_context(|| format!("cannot read {path:?}"))
}

/// Opens a recording. It is read twice, so what comes through a pipe is saved first.
fn open(path: &Path) -> Result<File> {
    let mut file = File::open(if path == "-" {
        "/dev/stdin".as_ref()
    } else {
        path
    })?;
    let metadata = file.metadata()?;
    ensure!(
        !metadata.is_dir(),
        "it is a directory; record without --threads and --kcore"
    );
    if metadata.is_file() {
        return Ok(file);
    }
    ensure!(
        std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type()),
        "it is neither a file nor a pipe"
    );
    let mut saved = tempfile::tempfile()?;
    io::copy(&mut file, &mut saved)?;
    Ok(saved)
}

fn counter_event(event: &RecordedEvent) -> Option<(CounterId, CounterEvent)> {
    let Source::Counter(id) = event.source else {
        return None;
    };
    let mut counter = CounterEvent::unnamed(Encoding {
        kind: id.kind,
        config: id.config,
        config1: 0,
    });
    if !event.name.is_empty() {
        // The name becomes a part of the sample files' names.
        let plain = |letter: char| {
            if letter.is_ascii_alphanumeric() || "-:".contains(letter) {
                letter
            } else {
                '_'
            }
        };
        counter.name = event.name.chars().take(64).map(plain).collect();
        counter.description = format!("perf's {}", event.name);
    }
    Some((id, counter))
}

/// Runs the collector in a thread of its own, and feeds it.
fn collect(mut data: PerfData<'_>, config: Config, end_ns: u64) -> Result<()> {
    let (replay, (sender, controller)) = (Replay::default(), mpsc::channel());
    let backend = replay.clone();
    let collector = thread::Builder::new().spawn(move || {
        let pipeline = Pipeline::start(backend, config, None)?;
        let _ = sender.send(pipeline.controller());
        pipeline.run()?.close()
    })?;
    if let Ok(controller) = controller.recv() {
        for (files, records) in &mut data {
            files.into_iter().for_each(|file| replay.push_file(file));
            replay.push_records(records);
            replay.flush()?;
            while !replay.wait_until_read(PATIENCE) && !collector.is_finished() {}
        }
        data.reports(end_ns)
            .into_iter()
            .for_each(|report| replay.push_report(report));
        controller.finish();
    }
    collector
        .join()
        .map_err(|_| anyhow!("the collector has failed"))?
}
