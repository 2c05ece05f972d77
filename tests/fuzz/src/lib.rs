// SPDX-License-Identifier: MIT OR Apache-2.0

//! For each parser, a function that panics if some input has made it go wrong.

mod processes;

use object::{Object, ObjectSection};
use oprofile_backend_oprofilefs::Decoder;
use oprofile_backend_perf::{FileFinder, PerfData, RecordedFile, Summary};
use oprofile_control::Daemonrc;
use oprofile_demangle::{java_method, Demangling};
use oprofile_events::Catalogue;
use oprofile_plan::{CounterChoice, CounterSpec, EventSpec, GroupSpec};
use oprofile_record::{Cause, Record, Records, SampleClass};
use oprofile_report::{gaps, text::printable, Container, Glob, ProfileRequest};
use oprofile_stap::script::{analyse, excerpt, position, MessageTranslator};
use oprofile_store::{
    log::{Merger, Segment},
    Books, Event, Image, Manifest, SampleFile, SampleName, Stacks,
};
use oprofile_symbols::{
    debug_files_under, go::GoTable, plt::PltStubs, Binary, DebugSearch, DumpCursor, KeyBase,
    MapCursor, MapEntry, SymbolMap,
};
use oprofile_unwind::FrameTable;
use oprofile_upload::{parse_headers, Labels};
use std::{
    ffi::{OsStr, OsString},
    fmt::{Debug, Display},
    fs::File,
    io::{Cursor, Write},
    os::unix::ffi::OsStrExt,
    path::Path,
    str::FromStr,
};

/// A check of one parser. It must accept any bytes without a panic.
pub type Check = fn(&[u8]);

/// Every check, with the name of its folder in `cases`.
pub const ALL: [(&str, Check); 17] = [
    ("stream", stream),
    ("sample-file", sample_file),
    ("manifest", manifest),
    ("segment", segment),
    ("daemonrc", daemonrc),
    ("events", events),
    ("specification", specification),
    ("jit", jit),
    ("script", script),
    ("elf", elf),
    ("go", go),
    ("plt", plt),
    ("debug-links", debug_links),
    ("perf-data", perf_data),
    ("name", name),
    ("jvm", processes::jvm),
    ("stack", processes::stack),
];

thread_local! {
    static CATALOGUE: Catalogue = Catalogue::open(Some("z17")).expect("it is built in");
}

/// The decoder's fast path for similar samples finds the same samples as its general path.
fn stream(bytes: &[u8]) {
    let sample_of = |item| match item {
        Ok(Record::Sample(sample)) => Some(sample),
        _ => None,
    };
    let slow = Decoder::new(bytes).filter_map(sample_of);
    let slow = Vec::from_iter(slow.map(|sample| (sample.site.address, sample.count)));
    let (mut decoder, mut quick) = (Decoder::new(bytes), Vec::new());
    while let Some(item) = decoder.next() {
        if let Some(sample) = sample_of(item) {
            quick.push((sample.site.address, sample.count));
            quick.extend(decoder.similar(0..u64::MAX).next());
            decoder.similar(0..u64::MAX).for_each(|it| quick.push(it));
        }
    }
    assert_eq!(quick, slow);
}

/// A sample file or its name that can be read can also be written and read again.
fn sample_file(bytes: &[u8]) {
    if let Ok(mut file) = SampleFile::decode(bytes) {
        let again = SampleFile::decode(&file.encode()).unwrap();
        file.counts.retain(|_, count| *count > 0);
        assert_eq!(again.counts, file.counts);
        assert_eq!(again.encode(), file.encode());
    }
    if let Some(name) = SampleName::parse(Path::new(OsStr::from_bytes(bytes))) {
        let path = name.to_path();
        assert!(path.is_relative() && path.iter().all(|part| part != ".."));
    }
}

/// A manifest survives being written and read again, and its counts can be added up and shown.
fn manifest(bytes: &[u8]) {
    if let Ok(stacks) = Stacks::decode(bytes) {
        for (name, chains) in &stacks.files {
            assert!(name.to_path().iter().all(|part| part != ".."));
            let mut callers = chains.iter().flat_map(|chain| &chain.callers);
            assert!(callers.all(|(image, _)| stacks.images.get(*image).is_some()));
        }
    }
    let Ok(manifest) = Manifest::decode(bytes) else {
        return;
    };
    assert_eq!(Manifest::decode(&manifest.encode()).unwrap(), manifest);
    let mut sum = Books::default();
    sum.add(&manifest.books);
    sum.add(&manifest.books);
    assert!(sum.total().taken() >= manifest.books.total().taken());
    for account in &sum.0 {
        let total = account.total();
        std::hint::black_box((account.due(&total), account.estimate()));
    }
    for line in gaps::of_books(&sum) {
        assert!(!line.contains(char::is_control));
    }
}

/// A segment of the log survives being written again, and merging keeps all its samples.
fn segment(bytes: &[u8]) {
    let Some(segment) = Segment::decode(bytes, 0) else {
        return;
    };
    assert_eq!(
        Segment::decode(&segment.encode(), 0).unwrap().runs,
        segment.runs
    );
    let runs = segment.runs.list().iter();
    let samples = runs.flat_map(|run| segment.runs.samples_of(run, segment.nodes.len()));
    let mut merger = Merger::default();
    merger.add(&segment, |_, _| true);
    let sum = samples.fold(0, |sum, (_, count)| count.saturating_add(sum));
    assert_eq!(merger.finish().runs.samples(), sum);
    for container in segment
        .threads
        .iter()
        .filter_map(|it| Container::of(&it.cgroup))
    {
        assert!(!container.name.contains(char::is_control));
    }
}

/// Saving changes no setting, and neither does an editor.
fn daemonrc(bytes: &[u8]) {
    std::hint::black_box(parse_headers(bytes).is_ok());
    round_trip::<Labels>(&String::from_utf8_lossy(bytes));
    let Ok(settings) = Daemonrc::parse(bytes) else {
        return;
    };
    let saved = settings.to_bytes();
    assert_eq!(Daemonrc::parse(&saved).unwrap(), settings);
    let lines = Vec::from_iter(saved.split(|&byte| byte == b'\n'));
    // An editor that writes a byte-order mark writes UTF-8.
    let mark = str::from_utf8(&saved).map_or("", |_| "\u{feff}");
    let edited = [mark.as_bytes(), b"\r\n ", &lines.join(&b" \r\n\r\n\t"[..])].concat();
    assert_eq!(Daemonrc::parse(&edited).unwrap(), settings);
}

fn round_trip<T: FromStr<Err: Debug> + Display + Debug + PartialEq>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    let saved = value.to_string();
    assert_eq!(saved.parse::<T>().unwrap(), value);
    Some(value)
}

/// Checks the round trip of a value that must hold no space, because spaces separate saved groups.
fn as_one_word<T: FromStr<Err: Debug> + Display + Debug + PartialEq>(text: &str) -> Option<T> {
    let value: T = round_trip(text)?;
    assert!(!value.to_string().contains(char::is_whitespace), "{value}");
    Some(value)
}

/// An event or a group means the same once it has been saved.
fn events(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    as_one_word::<EventSpec>(&text);
    let event = as_one_word::<CounterSpec>(&text).map(|event| CounterChoice::Events(vec![event]));
    let group = as_one_word::<GroupSpec>(&text).map(|group| CounterChoice::Groups(vec![group]));
    for choice in event.into_iter().chain(group) {
        drop(CATALOGUE.with(|catalogue| choice.resolve(catalogue)));
    }
}

/// Any words can be matched against names, and shown.
fn specification(bytes: &[u8]) {
    let words = bytes.split(|&byte| byte == b' ').map(OsStr::from_bytes);
    let words = Vec::from_iter(words.map(OsString::from));
    let image = Image::File("/usr/lib/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.so".into());
    let event = Event {
        name: Event::HARDWARE.into(),
        group: Some(1),
        count: 1,
        unit_mask: 0,
    };
    let name = SampleName::new(image.clone(), image, event);
    if let Ok(ProfileRequest { first, second }) = ProfileRequest::parse(&words) {
        for specification in second.iter().chain([&first]) {
            std::hint::black_box((specification.allows(&name), specification.sessions()));
        }
    }
    for word in &words {
        std::hint::black_box(Glob::new(word).matches(name.to_path()));
    }
    assert!(!printable(bytes).contains(char::is_control));
}

/// A file that is read while it grows gives the same names, and no two of those overlap.
fn jit(bytes: &[u8]) {
    let read = |lengths: &[usize]| {
        let (mut map, mut dump) = (MapCursor::default(), DumpCursor::default());
        let (mut mapped, mut dumped) = (Vec::new(), Vec::new());
        for &length in lengths {
            let (part, is_complete) = (Cursor::new(&bytes[..length]), length == bytes.len());
            let found = |listed: MapEntry| listed.write_to(&mut mapped);
            map.advance(part.clone(), is_complete, found).unwrap();
            drop(dump.advance(part, |listed, time| dumped.push((listed.code, time))));
        }
        (mapped, dumped)
    };
    let whole = read(&[bytes.len()]);
    if bytes.len() > 1 {
        assert_eq!(read(&[bytes.len() / 2, bytes.len()]), whole);
    }
    let table = SymbolMap::parse(&whole.0).table(0..u64::MAX);
    let keys = Vec::from_iter(table.symbols().iter().map(|symbol| &symbol.keys));
    assert!(keys.windows(2).all(|pair| pair[0].end <= pair[1].start));
}

/// No name comes out empty, and a Java method's never grows.
fn name(bytes: &[u8]) {
    for demangling in [Demangling::Normal, Demangling::Smart] {
        assert_eq!(demangling.apply(bytes).is_empty(), bytes.is_empty());
    }
    assert!(java_method(bytes).is_none_or(|short| short.len() <= bytes.len()));
}

/// Each line of a script stays where it is, and a message can point anywhere.
fn script(script: &[u8]) {
    let edits = match CATALOGUE.with(|catalogue| analyse(script, catalogue)) {
        Ok((_, edits)) => edits,
        Err(error) => return drop(excerpt(script, position(script, error.offset))),
    };
    let copy = edits.apply(script);
    for offset in [copy.len() / 3, copy.len() / 2, copy.len()] {
        let (line, column) = position(&copy, offset);
        let mut translator = MessageTranslator::new("own", script, "copy", &edits);
        let message = translator.translate(&format!("at copy:{line}:{column}\n"));
        assert!(message.starts_with(&format!("at own:{line}:")), "{message}");
        translator.translate("        source: x\n");
    }
}

/// The functions of any file are in order, and each is found by its own keys.
fn elf(bytes: &[u8]) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    drop(FrameTable::load(file.reopen().unwrap(), |_| true));
    let Ok(binary) = Binary::open(file.path(), KeyBase::File, &DebugSearch::default()) else {
        return;
    };
    let table = binary.table();
    for (index, symbol) in table.symbols().iter().enumerate() {
        for key in [symbol.keys.start, symbol.keys.end - 1] {
            assert_eq!(table.position(key), Some(index));
        }
        std::hint::black_box(binary.frames(symbol.address.wrapping_add(8)));
    }
}

/// The first addresses of each section of `file`.
fn early_addresses(file: &object::File<'_>) -> Vec<u64> {
    let starts = file.sections().take(64).map(|section| section.address());
    Vec::from_iter(starts.flat_map(|start| start..start.saturating_add(128)))
}

/// A frame is that of a function which begins no later than its address.
fn go(bytes: &[u8]) {
    let Ok(file) = object::File::parse(bytes) else {
        return;
    };
    if let Some(table) = GoTable::read(&file) {
        for address in early_addresses(&file) {
            assert!(table.frame(address).is_none_or(|it| it.entry <= address));
        }
        elf(bytes);
    }
}

/// A stub pushes at most three words.
fn plt(bytes: &[u8]) {
    let Ok(file) = object::File::parse(bytes) else {
        return;
    };
    let stubs = PltStubs::read(&file);
    for address in early_addresses(&file) {
        assert!(matches!(
            stubs.pushed_at(address),
            None | Some(0 | 8 | 16 | 24)
        ));
    }
    elf(bytes);
}

/// Whatever a file links to, nothing but that file is found in a root that holds no other.
fn debug_links(bytes: &[u8]) {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("image"), bytes).unwrap();
    let [root, image] = [root.path(), &root.path().join("image")].map(|it| File::open(it).unwrap());
    for found in debug_files_under(&root, &image, Path::new("/image")) {
        assert_eq!(found.path, Path::new("/image"));
    }
}

struct NoFiles;

impl FileFinder for NoFiles {
    fn image(&mut self, _: &RecordedFile<'_>) -> Option<File> {
        None
    }

    fn jit_map(&mut self, _: i32) -> Option<File> {
        None
    }
}

/// Each sample of a perf.data file is delivered, or counted in the books.
fn perf_data(bytes: &[u8]) {
    let (mut file, mut finder) = (tempfile::tempfile().unwrap(), NoFiles);
    file.write_all(bytes).unwrap();
    let Ok(summary) = Summary::of(&file) else {
        return;
    };
    let mut data = PerfData::new(&file, &summary, &mut finder).unwrap();
    let records = data.by_ref().flat_map(|(_, records)| records);
    let delivered = records
        .filter(|record| matches!(record, Record::Sample(_)))
        .count() as u64;
    let counts = data.reports(0).into_iter().flat_map(|report| report.counts);
    let is_in_file =
        |cause: &Cause| cause.class != SampleClass::Incident && cause != Cause::PERF_RING_FULL;
    let counted: u64 = counts
        .filter(|(cause, _)| is_in_file(cause))
        .map(|(_, count)| count)
        .sum();
    assert_eq!(
        delivered + counted,
        summary
            .events
            .iter()
            .map(|event| event.samples())
            .sum::<u64>()
    );
}
