// SPDX-License-Identifier: MIT OR Apache-2.0

//! Each sample's thread, container, CPU and time, from the records to the reports.

use super::*;
use oprofile_report::{Breakdown, CallGraph, Dimension};

const MS: u64 = 1_000_000;
const DIMENSIONS: [Dimension; 5] = [
    Dimension::Process,
    Dimension::Thread,
    Dimension::Container,
    Dimension::Cpu,
    Dimension::Time,
];

fn names(process: &str, thread: &str, cgroup: &str, birth: u64) -> TaskNames {
    TaskNames {
        birth,
        thread: ThreadName::new(thread.as_bytes()),
        process: ThreadName::new(process.as_bytes()),
        cgroup: Some(cgroup.as_bytes().into()),
        is_before_move: false,
    }
}

/// Samples of a process and a thread at a millisecond. Each thread keeps to one of two CPUs.
fn at(site: Site, [tgid, tid]: [u64; 2], ms: u64, count: u64) -> Record {
    Record::Sample(Sample {
        source: TIMER,
        cpu: tid % 2,
        time: TimeSpan::at(ms * MS),
        task: Task {
            tid,
            tgid,
            executable: PROGRAM,
        },
        site,
        count,
    })
}

impl Rig {
    /// A recording of three seconds, in which a thread is renamed and an id is reused.
    fn with_threads() -> Self {
        let mut rig = Self::new();
        rig.config.recorded = Some(RecordedMachine::default());
        rig.backend.push_file(held(&rig.program, false));
        rig.push_threads();
        rig
    }

    fn push_threads(&self) {
        let (leaf, parent) = (site_in(sampled_leaf), site_in(sampled_parent));
        self.backend.push_records(vec![
            Record::Names(10, names("server", "server", "/system.slice/a.service", 1)),
            Record::Names(11, names("server", "reader", "/system.slice/a.service", 1)),
            at(parent, [10, 10], 1000, 1),
            at(leaf, [10, 11], 1500, 2),
            Record::Caller(parent),
            Record::Names(11, names("server", "writer", "/system.slice/a.service", 1)),
            at(leaf, [10, 11], 2100, 4),
            Record::Names(10, names("server", "server", "/system.slice/b.service", 2)),
            at(parent, [10, 10], 3999, 8),
        ]);
    }

    fn by(&self, dimension: Dimension, words: &[&str]) -> Vec<String> {
        let (arrangement, mut images) = self.arranged(words, false);
        let table = Breakdown::new(
            &arrangement,
            &mut images,
            &SymbolFilter::default(),
            dimension,
        );
        let rows = table.unwrap().events.remove(0).1.into_iter();
        let rows = rows.filter_map(|row| {
            let (cells, (largest, _)) = (row.subject.cells(dimension).join(" "), row.largest?);
            Some(format!("{} {cells} {largest}", row.samples))
        });
        rows.collect()
    }

    fn sum_by(&self, dimension: Dimension) -> u64 {
        let first = |row: &String| row.split(' ').next().unwrap().parse::<u64>().unwrap();
        self.by(dimension, &[]).iter().map(first).sum()
    }
}

#[test]
fn each_dimension_has_its_rows_however_the_files_are_separated() {
    for is_separated in [false, true] {
        let mut rig = Rig::with_threads();
        (rig.config.separation.thread, rig.config.separation.cpu) = (is_separated, is_separated);
        rig.collect();
        assert_eq!(
            DIMENSIONS.map(|dimension| rig.by(dimension, &[]).join(", ")),
            [
                "8 10 server sampled_parent, 7 10 server sampled_leaf",
                "8 10 10 server server sampled_parent, 4 10 11 server writer sampled_leaf, \
                 2 10 11 server reader sampled_leaf, 1 10 10 server server sampled_parent",
                "8 b.service sampled_parent, 7 a.service sampled_leaf",
                "9 0 sampled_parent, 6 1 sampled_leaf",
                "1 0 sampled_parent, 2 5 sampled_leaf, 4 11 sampled_leaf, 8 29 sampled_parent",
            ]
        );
        for (word, leaf, parent) in [
            ("thread:writer", 4, 0),
            ("thread:*er,x", 6, 9),
            ("tid:11", 6, 0),
            ("thread:10", 0, 9),
            ("cpu:0", 0, 9),
            ("container:a", 6, 1),
            ("process:serv*", 6, 9),
            ("time:0.4-1.2", 6, 0),
            ("time:1-", 4, 8),
        ] {
            let mut due = rows([("sampled_leaf", leaf), ("sampled_parent", parent)]);
            due.retain(|_, count| *count > 0);
            assert_eq!(rig.report(&[word]), due, "{word}");
        }
    }
}

#[test]
fn a_large_document_gives_up_its_cpus_and_keeps_its_times() {
    let rig = Rig::with_threads();
    let Record::Sample(sample) = at(site_in(sampled_leaf), [10, 11], 3100, 16) else {
        unreachable!()
    };
    rig.backend.push_records(vec![
        Record::Names(11, names("server", "writer", "/system.slice/a.service", 1)),
        Record::Sample(Sample { cpu: 5, ..sample }),
    ]);
    rig.collect();
    let writers = |most_with_cpus| {
        let (arrangement, mut images) = rig.arranged(&["thread:writer"], false);
        let arrangement = Arrangement::new(arrangement.selection, &[]);
        let contents = Contents {
            threads: true,
            most_with_cpus,
            steps: 4,
            listed_functions: 0,
        };
        let document = Document::new(
            &arrangement,
            &mut images,
            &SymbolFilter::default(),
            contents,
        );
        Vec::from_iter((document.samples.into_iter()).map(|it| (it.cpu, it.count, it.times)))
    };
    assert_eq!(
        writers(2),
        [(Some(1), 4, vec![[1, 4]]), (Some(5), 16, vec![[2, 16]])]
    );
    assert_eq!(writers(1), [(None, 20, vec![[1, 4], [2, 16]])]);
}

#[test]
fn a_choice_holds_for_stacks_and_arcs_too() {
    let rig = Rig::with_threads();
    rig.collect();
    let calls = |word| {
        let (arrangement, mut images) = rig.arranged(&[word], true);
        let graph = CallGraph::new(&arrangement, &mut images, &SymbolFilter::default(), 0.0);
        graph
            .nodes
            .iter()
            .map(|node| node.callers.total.get(0))
            .sum::<u64>()
    };
    assert_eq!([calls("thread:reader"), calls("thread:writer")], [2, 0]);
    assert_eq!(
        rig.stacks(&["tid:11"]),
        rows([("sampled_leaf", 4), ("sampled_leaf sampled_parent", 2)])
    );
}

#[test]
fn a_sample_from_before_a_move_keeps_its_old_container_or_has_none() {
    let (rig, leaf) = (Rig::with_threads(), site_in(sampled_leaf));
    let moved = |birth| TaskNames {
        is_before_move: true,
        ..names("server", "server", "/new", birth)
    };
    rig.backend.push_records(vec![
        Record::Names(10, names("server", "server", "/new", 2)),
        at(leaf, [10, 10], 5000, 100),
        Record::Names(10, moved(2)),
        at(leaf, [10, 10], 4000, 20),
        Record::Names(10, moved(3)),
        at(leaf, [10, 10], 6000, 3),
    ]);
    rig.collect();
    assert_eq!(
        rig.by(Dimension::Container, &[]),
        [
            "100 /new sampled_leaf",
            "28 b.service sampled_leaf",
            "7 a.service sampled_leaf",
            "3 (not recorded) sampled_leaf"
        ]
    );
}

#[test]
fn a_log_that_ends_anywhere_costs_only_its_tail_and_can_be_added_to() {
    let mut rig = Rig::with_threads();
    let path = rig.config.session.current().log_file();
    let collect_again = |rig: &mut Rig| {
        rig.backend = Replay::default();
        rig.backend.push_file(held(&rig.program, false));
        rig.push_threads();
        rig.collect();
    };
    rig.collect();
    let first = fs::read(&path).unwrap().len();
    collect_again(&mut rig);
    let whole = fs::read(&path).unwrap();
    for (length, recorded) in [
        (first, 15),
        (first + 20, 15),
        (first + 60, 15),
        (whole.len() - 1, 30),
    ] {
        fs::write(&path, &whole[..length]).unwrap();
        assert_eq!(DIMENSIONS.map(|dimension| rig.sum_by(dimension)), [30; 5]);
        assert_eq!(
            rig.report(&["process:server"]).values().sum::<u64>(),
            recorded
        );
    }
    fs::write(&path, &whole[..first + 60]).unwrap();
    collect_again(&mut rig);
    assert_eq!(
        rig.by(Dimension::Cpu, &[])[2],
        "15 (not recorded) sampled_parent"
    );
    assert_eq!(rig.stacks(&[])["sampled_leaf sampled_parent"], 4);
    assert_eq!(rig.books().get(Cause::RECORDED), 30);
}

#[test]
fn the_log_has_nothing_of_the_images_that_are_not_wanted() {
    let mut rig = Rig::with_threads();
    rig.config.only_images = vec![rig.program.clone()];
    let in_kernel = Site {
        code: Code::Kernel,
        address: 0x9000,
    };
    rig.backend.push_records(vec![
        Record::Names(77, names("secret", "secret", "/", 1)),
        at(in_kernel, [77, 77], 2000, 50),
    ]);
    rig.collect();
    let log = rig.config.session.current().log().unwrap().unwrap();
    let segment = log.segment(log.sample_frames().next().unwrap()).unwrap();
    assert_eq!((segment.runs.samples(), segment.places.len()), (15, 1));
    assert!(segment.threads.iter().all(|thread| thread.pid == 10));
    let causes = [Cause::RECORDED, Cause::FILTERED_BY_IMAGE];
    assert_eq!(causes.map(|cause| rig.books().get(cause)), [15, 50]);
}

#[test]
fn a_reused_address_gets_the_function_that_was_there() {
    let rig = Rig::with_threads();
    let region = AnonymousRegion {
        start: 0x7000,
        end: 0x8000,
        vdso: false,
        birth: 0,
    };
    let generated = Site {
        code: Code::Anonymous(region),
        address: 0x7010,
    };
    rig.backend.push_records(vec![
        at(generated, [10, 10], 1500, 100),
        at(generated, [10, 10], 2000, 1),
        at(generated, [10, 10], 2500, 200),
        at(site_in(sampled_leaf), [10, 10], 2600, 30),
        Record::Caller(generated),
    ]);
    rig.collect();
    let map = rig
        .config
        .session
        .current()
        .symbols_file(&"0-10".to_owned().try_into().unwrap());
    fs::create_dir_all(map.parent().unwrap()).unwrap();
    fs::write(map, "at 1000\n7000 20 first\nat 2000\n7008 20 second\n").unwrap();
    let report = rig.report(&[]);
    assert_eq!(
        ["first", "second", "(ambiguous: first | second)"].map(|name| report[name]),
        [100, 200, 1]
    );
    assert_eq!(
        rig.report(&["time:1.2-2"]),
        rows([("second", 200), ("sampled_leaf", 30)])
    );
    assert_eq!(rig.stacks(&[])["sampled_leaf second"], 30);
    assert_eq!(rig.sum_by(Dimension::Thread), 346);
}
