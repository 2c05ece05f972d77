// SPDX-License-Identifier: MIT OR Apache-2.0

//! From a back end's records to a report's rows, with this test's own program as the image.

mod lent_stacks;
mod who_and_when;

use oprofile_collect::{
    Config, LiveWatcher, PeriodConsumer, Pipeline, RecordedMachine, Replay, Rotation, Separation,
};
use oprofile_demangle::Demangling;
use oprofile_record::*;
use oprofile_report::{
    document::{Contents, Document},
    Arrangement, FileScope, FunctionProfile, ImageLoader, Merge, SearchPaths, Selection,
    Specification, SymbolFilter,
};
use oprofile_store::{CpuStats, SessionDir};
use procfs::process::Process;
use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    hint::black_box,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::mpsc::{self, Sender},
    thread,
    time::Duration,
};
use tempfile::TempDir;

const TIMER: Source = Source::Timer {
    nanoseconds: 1_000_000,
};
const PROGRAM: u64 = 1;

#[no_mangle]
#[inline(never)]
fn sampled_parent() -> u32 {
    black_box(sampled_leaf()) + 1
}

#[no_mangle]
#[inline(never)]
fn sampled_leaf() -> u32 {
    black_box(2)
}

/// A site within a function of this program.
fn site_in(function: fn() -> u32) -> Site {
    let address = function as usize as u64 + 2;
    let maps = Process::myself().unwrap().maps().unwrap();
    let map = maps
        .iter()
        .find(|map| (map.address.0..map.address.1).contains(&address))
        .unwrap();
    Site {
        code: Code::File(PROGRAM),
        address: address - map.address.0 + map.offset,
    }
}

fn sample(site: Site, cpu: u64, count: u64) -> Record {
    let task = Task {
        tid: 40,
        tgid: 40,
        executable: PROGRAM,
    };
    Record::Sample(Sample {
        source: TIMER,
        cpu,
        time: TimeSpan::default(),
        task,
        site,
        count,
    })
}

fn held(path: &Path, is_overwritten: bool) -> HeldFile {
    let (open, now) = (|| fs::File::open(path).unwrap(), path.metadata().unwrap());
    let ns = |seconds: i64, rest: i64| (seconds * 1_000_000_000 + rest) as u64;
    let mapped = MappedState {
        size: now.len(),
        mtime_ns: ns(now.mtime(), now.mtime_nsec()),
        ctime_ns: ns(now.ctime(), now.ctime_nsec()),
        links: now.nlink(),
        is_overwritten,
        ..MappedState::default()
    };
    HeldFile {
        kind: FileKind::Image {
            number: PROGRAM,
            mapped,
        },
        handles: Some(FileHandles {
            name: open(),
            contents: open(),
        }),
        path: None,
        recorded_id: None,
        guard: None,
    }
}

struct Rig {
    backend: Replay,
    config: Config,
    program: PathBuf,
    _directory: TempDir,
}

impl Rig {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let program = directory.path().canonicalize().unwrap().join("program");
        fs::copy(env::current_exe().unwrap(), &program).unwrap();
        let config = Config::new(SessionDir::new(directory.path().join("session")));
        Self {
            backend: Replay::default(),
            config,
            program,
            _directory: directory,
        }
    }

    /// Like `new`, with 30 samples in the leaf on two CPUs, and 10 in its parent.
    fn with_samples() -> Self {
        let rig = Self::new();
        rig.backend.push_file(held(&rig.program, false));
        rig.push_samples();
        rig
    }

    fn push_samples(&self) {
        let (leaf, parent) = (site_in(sampled_leaf), site_in(sampled_parent));
        self.backend.push_records(vec![
            sample(leaf, 0, 20),
            sample(parent, 0, 10),
            sample(leaf, 1, 10),
        ]);
    }

    fn start(&self, consumer: Option<Box<dyn PeriodConsumer>>) -> Pipeline<Replay> {
        Pipeline::start(self.backend.clone(), self.config.clone(), consumer).unwrap()
    }

    fn collect(&self) {
        let pipeline = self.start(None);
        pipeline.controller().finish();
        pipeline.run().unwrap().close().unwrap();
    }

    fn books(&self) -> CpuStats {
        self.config
            .session
            .current()
            .manifest()
            .unwrap()
            .unwrap()
            .books
            .total()
    }

    fn arranged(&self, words: &[&str], arcs: bool) -> (Arrangement, ImageLoader) {
        let paths = SearchPaths {
            session_dir: self.config.session.path().into(),
            ..SearchPaths::default()
        };
        let specification =
            Specification::parse(&Vec::from_iter(words.iter().map(Into::into))).unwrap();
        let scope = FileScope {
            arcs,
            dependents: true,
        };
        let selection = Selection::load(&specification, &paths, scope).unwrap();
        let arrangement = Arrangement::new(selection, &[Merge::Lib, Merge::Cpu, Merge::Tgid]);
        let images = ImageLoader::new(&arrangement.selection.locator, Demangling::Smart);
        (arrangement, images)
    }

    /// The samples of each stack, whose functions are listed from the innermost on.
    fn stacks(&self, words: &[&str]) -> BTreeMap<String, u64> {
        let (arrangement, mut images) = self.arranged(words, true);
        let document = Document::new(
            &arrangement,
            &mut images,
            &SymbolFilter::default(),
            Contents::FUNCTIONS,
        );
        let name =
            |location: &usize| &*document.functions[document.locations[*location].function].name;
        let mut stacks = BTreeMap::new();
        for sample in &document.samples {
            let names = Vec::from_iter(sample.stack.iter().map(name));
            *stacks.entry(names.join(" ")).or_default() += sample.count;
        }
        stacks
    }

    /// The samples of each function, as opreport would show them.
    fn report(&self, words: &[&str]) -> BTreeMap<String, u64> {
        let (arrangement, mut images) = self.arranged(words, false);
        let functions =
            FunctionProfile::new(&arrangement, &mut images, &SymbolFilter::default(), false);
        functions
            .rows
            .iter()
            .map(|row| (row.function.name().into(), row.counts.get(0)))
            .collect()
    }
}

fn rows<const N: usize>(rows: [(&str, u64); N]) -> BTreeMap<String, u64> {
    rows.into_iter()
        .map(|(name, count)| (name.into(), count))
        .collect()
}

#[test]
fn samples_get_their_names_even_when_the_program_has_gone() {
    let rig = Rig::with_samples();
    rig.collect();
    fs::remove_file(&rig.program).unwrap();
    assert_eq!(
        rig.report(&[]),
        rows([("sampled_leaf", 30), ("sampled_parent", 10)])
    );
}

/// The rows of kernel records that were taken on such a machine.
fn kernel_rows(architecture: &str, records: Vec<Record>) -> BTreeMap<String, u64> {
    let mut rig = Rig::new();
    rig.config.recorded = Some(RecordedMachine {
        architecture: architecture.into(),
        ..RecordedMachine::default()
    });
    rig.backend.push_records(records);
    rig.collect();
    let mut rows = rig.report(&[]);
    rows.retain(|name, _| !name.contains("no-vmlinux") && name != "(no symbols)");
    rows
}

fn in_kernel(address: u64, count: u64) -> Record {
    let code = Code::Kernel;
    sample(Site { code, address }, 0, count)
}

#[test]
fn only_ibm_z_has_code_in_its_lowcore() {
    let records = || vec![in_kernel(0x400, 3), in_kernel(0x2000, 5)];
    assert_eq!(
        kernel_rows("s390x", records()),
        rows([("[kernel exit]", 3)])
    );
    assert_eq!(kernel_rows("x86_64", records()), rows([]));
}

#[test]
fn an_init_function_names_only_the_samples_from_while_it_was_there() {
    let loaded = |name: &str| Record::InitFunctionLoaded {
        name: name.as_bytes().into(),
        code: 0x9000..0x9010,
    };
    let module = Record::ModuleLoaded {
        name: "driver".into(),
        code: 0x5000..0x6000,
    };
    let records = vec![
        in_kernel(0x9000, 1),
        module.clone(),
        loaded("first"),
        loaded("init_module"),
        in_kernel(0x9000, 2),
        in_kernel(0x9010, 4),
        Record::InitCodeFreed(0x9000..0xa000),
        in_kernel(0x9000, 8),
        module,
        loaded("second"),
        in_kernel(0x9008, 16),
        Record::ModulesChanged,
        in_kernel(0x9008, 32),
    ];
    assert_eq!(
        kernel_rows("s390x", records),
        rows([("first", 2), ("second", 16)])
    );
}

#[test]
fn a_stack_that_is_cut_hangs_under_a_root_that_says_why() {
    let mut rig = Rig::new();
    (rig.config.most_callers, rig.config.has_stack_copies) = (2, true);
    let (leaf, caller) = (
        site_in(sampled_leaf),
        Record::Caller(site_in(sampled_parent)),
    );
    let bytes = vec![0; 64];
    let unknown = Record::Stack(
        StackCopy {
            bytes,
            ..StackCopy::default()
        }
        .into(),
    );
    rig.backend.push_file(held(&rig.program, false));
    rig.backend
        .push_records(vec![sample(leaf, 0, 1), caller.clone(), caller]);
    rig.backend
        .push_records(vec![sample(leaf, 0, 1), unknown, sample(leaf, 0, 1)]);
    rig.collect();
    let causes = [
        Cause::STACK_TOO_DEEP,
        Cause::STACK_UNKNOWN_FRAME,
        Cause::STACK_CUT_SHORT,
    ];
    assert_eq!(causes.map(|cause| rig.books().get(cause)), [1, 1, 0]);

    assert_eq!(
        BTreeSet::from_iter(rig.stacks(&[]).into_keys()),
        BTreeSet::from([
            "sampled_leaf sampled_parent sampled_parent [cut: too deep]".into(),
            "sampled_leaf [cut: unknown frame]".into(),
            "sampled_leaf [cut: no copy]".into(),
        ])
    );
}

#[test]
fn cpus_can_be_kept_apart() {
    let mut rig = Rig::with_samples();
    rig.config.separation = Separation {
        cpu: true,
        ..Separation::default()
    };
    rig.collect();
    assert_eq!(rig.report(&["cpu:1"]), rows([("sampled_leaf", 10)]));
}

#[test]
fn an_overwritten_file_keeps_its_counts_and_lends_no_name() {
    let rig = Rig::new();
    rig.backend.push_file(held(&rig.program, true));
    rig.push_samples();
    rig.collect();
    let report = rig.report(&[]);
    assert_eq!(Vec::from_iter(report.values()), [&40]);
    assert!(
        report.keys().all(|name| !name.contains("sampled")),
        "{report:?}"
    );
}

#[test]
fn every_sample_is_in_the_books_under_its_cause() {
    let mut rig = Rig::with_samples();
    rig.config.only_images = vec!["/another/program".into()];
    let never_handed_over = Site {
        code: Code::File(99),
        address: 0,
    };
    rig.backend
        .push_records(vec![sample(never_handed_over, 0, 3)]);
    rig.backend.push_report(CpuReport {
        counts: vec![(Cause::IDLE, 500), (Cause::QUEUE_FULL, 7), (Cause::GAPS, 1)],
        gap: Some(Gap {
            cause: GapCause::DROPPED,
            time_ns: 5,
        }),
        ..CpuReport::new(TIMER, 0)
    });
    rig.collect();
    let books = rig.books();
    let causes = [
        Cause::FILTERED_BY_IMAGE,
        Cause::UNWRITTEN,
        Cause::IDLE,
        Cause::QUEUE_FULL,
    ];
    assert_eq!(causes.map(|cause| books.get(cause)), [40, 3, 500, 7]);
    assert_eq!((books.taken(), books.gaps["dropped"]), (550, 5));
}

#[test]
fn callers_become_arcs_and_a_whole_stack_and_are_no_samples() {
    let rig = Rig::new();
    let (leaf, parent) = (site_in(sampled_leaf), site_in(sampled_parent));
    rig.backend.push_file(held(&rig.program, false));
    for _ in 0..3 {
        rig.backend.push_records(vec![
            sample(leaf, 0, 1),
            Record::Caller(parent),
            Record::Caller(parent),
        ]);
    }
    rig.collect();
    assert_eq!(rig.report(&[]), rows([("sampled_leaf", 3)]));

    let profile = rig.config.session.current();
    let (_, arcs) = profile
        .files()
        .flatten()
        .find(|(name, _)| name.callee.is_some())
        .unwrap();
    let arc_to = |callee: Site| (oprofile_store::arc_key(parent.address, callee.address), 3);
    assert_eq!(arcs.counts, [arc_to(leaf), arc_to(parent)].into());
    assert_eq!(
        rig.stacks(&[]),
        rows([("sampled_leaf sampled_parent sampled_parent", 3)])
    );
}

#[test]
fn a_watcher_gets_each_sample_once_and_causes_no_write() {
    let rig = Rig::new();
    rig.backend.push_file(held(&rig.program, false));
    let pipeline = rig.start(None);
    pipeline.serve_watchers().unwrap();
    let (controller, session) = (pipeline.controller(), &rig.config.session);
    let (watched, dumps) = thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut watcher = LiveWatcher::connect(session).unwrap();
            watcher.take().unwrap();
            let mut watched = [0; 2];
            for sum in &mut watched {
                rig.push_samples();
                // A request that comes too soon after the last gets no flush.
                for _ in 0..600 {
                    let files = watcher.take().unwrap().unwrap().files;
                    *sum += files
                        .iter()
                        .flat_map(|file| file.counts.values())
                        .sum::<u64>();
                    if *sum > 0 {
                        break;
                    }
                    thread::sleep(Duration::from_millis(50));
                }
            }
            let dumps = rig.backend.progress().unwrap().dumps;
            controller.finish();
            (watched, dumps)
        });
        pipeline.run().unwrap().close().unwrap();
        watcher.join().unwrap()
    });
    assert_eq!((watched, dumps), ([40, 40], 0));
    assert_eq!(
        rig.report(&[]),
        rows([("sampled_leaf", 60), ("sampled_parent", 20)])
    );
}

struct Names(Sender<String>, BTreeSet<String>);

impl PeriodConsumer for Names {
    fn take(&mut self, name: String) {
        self.0.send(name).unwrap();
    }

    fn waiting(&mut self) -> &BTreeSet<String> {
        &self.1
    }

    fn finish(self: Box<Self>) {}
}

#[test]
fn the_last_period_is_closed_and_passed_on() {
    let mut rig = Rig::with_samples();
    rig.config.rotation = Some(Rotation::Every(Duration::from_secs(3600)));
    let (sender, names) = mpsc::channel();
    let pipeline = rig.start(Some(Box::new(Names(sender, BTreeSet::new()))));
    pipeline.controller().finish();
    pipeline.run().unwrap().close().unwrap();
    let names = Vec::from_iter(names);
    assert_eq!(names.len(), 1);
    assert_eq!(
        rig.report(&[&format!("session:{}", names[0])])["sampled_leaf"],
        30
    );
    assert!(rig.config.session.current().manifest().unwrap().is_none());
}
