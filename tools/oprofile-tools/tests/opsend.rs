// SPDX-License-Identifier: MIT OR Apache-2.0

//! opsend against a loopback server that holds it to Pyroscope's contract for `POST /ingest`.

use flate2::read::GzDecoder;
use oprofile_render::formats::pprof::PprofProfile;
use oprofile_report::document::*;
use oprofile_upload::{parse_headers, Labels, Server};
use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};
use tempfile::TempDir;

const BEGIN: u64 = 1_800_000_000;
const NO_REPLICAS: &str = r#"{"code":"unknown","message":"pushing IngestInput-pprof failed at least 2 live replicas required, could only find 0"}"#;

/// So many stacks of one sample each, from ten seconds after `BEGIN + later`.
fn profile(stacks: usize, later: u64) -> Vec<u8> {
    let location = |address| CodeLocation {
        function: 0,
        address,
        frames: vec![SourceFrame {
            name: format!("{address:0>200}"),
            source: None,
        }],
    };
    let document = Document {
        events: vec![EventInfo {
            name: "TIMER".into(),
            nanoseconds: Some(1e6),
            ..EventInfo::default()
        }],
        processes: vec!["/bin/p".into()],
        images: vec![ImageInfo::default()],
        functions: vec![FunctionInfo::default()],
        locations: (0..stacks as u64).map(location).collect(),
        samples: (0..stacks)
            .map(|index| StackSample {
                stack: vec![index],
                count: 1,
                ..StackSample::default()
            })
            .collect(),
        books: vec![HostStats {
            begin_ms: Some((BEGIN + later) * 1000),
            end_ms: Some((BEGIN + later + 10) * 1000),
            ..HostStats::default()
        }],
        ..Document::default()
    };
    PprofProfile::from(&document).pack().unwrap()
}

struct Bench {
    directory: TempDir,
    listener: TcpListener,
}

/// What the server's source demands, with its default limits.
fn check_contract(query: &BTreeMap<String, String>, body: &[u8]) -> PprofProfile {
    assert_eq!(query["format"], "pprof");
    assert_eq!(
        query["name"],
        "hwsampler{env=a&b c,host=lpar1,service_name=db}"
    );
    let profile = PprofProfile::unpack(body).unwrap();
    let second = |name: &str| query[name].parse::<i64>().unwrap();
    assert!((second("from")..second("until")).contains(&(profile.time_nanos / 1_000_000_000)));
    assert!(io::copy(&mut GzDecoder::new(body), &mut io::sink()).unwrap() <= 2 << 20);
    assert!(profile.samples.len() <= 16_000 && profile.strings[0].is_empty());
    let types = profile.sample_types.iter().chain(&profile.period_type);
    assert!(types
        .map(|kind| &profile.strings[kind.name as usize])
        .eq(["samples", "cpu", "cpu"]));
    assert!(profile
        .samples
        .iter()
        .all(|sample| sample.values == [1, 1_000_000]));
    assert!(
        profile.locations.iter().all(|it| it.id > 0)
            && profile.functions.iter().all(|it| it.id > 0)
    );
    profile
}

impl Bench {
    fn new(files: &[(&str, Vec<u8>)]) -> Self {
        let bench = Self {
            directory: tempfile::tempdir().unwrap(),
            listener: TcpListener::bind("127.0.0.1:0").unwrap(),
        };
        fs::set_permissions(&bench.directory, fs::Permissions::from_mode(0o777)).unwrap();
        bench.add(
            "headers",
            "\u{feff}# ours\r\n\r\n x-scope-orgid : team \r\nAuthorization: Basic eA==".as_bytes(),
        );
        files
            .iter()
            .for_each(|(name, bytes)| bench.add(name, bytes));
        bench.listener.set_nonblocking(true).unwrap();
        bench
    }

    fn add(&self, name: &str, bytes: &[u8]) {
        fs::write(self.directory.path().join(name), bytes).unwrap();
    }

    fn left(&self) -> usize {
        fs::read_dir(&self.directory).unwrap().count() - 1
    }

    fn start(&self) -> Child {
        Command::new(env!("CARGO_BIN_EXE_opsend"))
            .arg(format!(
                "http://{}/prefix/",
                self.listener.local_addr().unwrap()
            ))
            .args([
                ".",
                "--headers=headers",
                "--user=65534:65534",
                "--labels=service_name=db, env=a&b c,host=lpar1",
            ])
            .current_dir(&self.directory)
            .env_clear()
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// Takes the next request. An empty `status` hangs up.
    fn answer(&self, status: &str, message: &str) -> PprofProfile {
        let give_up = Instant::now() + Duration::from_secs(120);
        let stream = loop {
            match self.listener.accept() {
                Ok((stream, _)) => break stream,
                Err(_) => assert!(Instant::now() < give_up, "nothing is sent"),
            }
            std::thread::sleep(Duration::from_millis(10));
        };
        let mut reader = BufReader::new(&stream);
        let lines = Vec::from_iter(
            (&mut reader)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty()),
        );
        let headers = parse_headers(lines[1..].join("\n").as_bytes()).unwrap();
        assert_eq!(
            [&headers["X-Scope-OrgID"], &headers["Authorization"]],
            ["team", "Basic eA=="]
        );
        let mut body = vec![0; headers["Content-Length"].to_str().unwrap().parse().unwrap()];
        reader.read_exact(&mut body).unwrap();
        let query = lines[0]
            .strip_prefix("POST /prefix/ingest?")
            .unwrap()
            .trim_end_matches(" HTTP/1.1");
        let pairs = query.split('&').map(|pair| pair.split_once('=').unwrap());
        let query = pairs.map(|(name, value)| {
            (
                name.into(),
                percent_decode_str(value).decode_utf8_lossy().into(),
            )
        });
        if !status.is_empty() {
            let length = message.len();
            write!(&stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{message}").unwrap();
        }
        check_contract(&query.collect(), &body)
    }
}

fn finish(sender: Child) -> (Option<i32>, String) {
    let output = sender.wait_with_output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn the_oldest_goes_first_and_a_new_one_when_it_is_announced() {
    let bench = Bench::new(&[("2.pb.gz", profile(2, 10)), ("1.pb.gz", profile(1, 0))]);
    let sender = bench.start();
    assert_eq!(
        [(); 2].map(|()| bench.answer("200 OK", "").samples.len()),
        [1, 2]
    );
    let status = fs::read_to_string(format!("/proc/{}/status", sender.id())).unwrap();
    assert!(status.contains("CapEff:\t0000000000000000"), "{status}");
    bench.add("new", &profile(3, 20));
    fs::rename(
        bench.directory.path().join("new"),
        bench.directory.path().join("3.pb.gz"),
    )
    .unwrap();
    sender.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
    assert_eq!(bench.answer("200 OK", "").samples.len(), 3);
    assert_eq!(
        (finish(sender), bench.left()),
        ((Some(0), String::new()), 0)
    );
}

#[test]
fn what_may_pass_is_tried_again() {
    std::thread::scope(|scope| {
        for (status, message, least) in [
            ("", "", 0.5),
            ("503 Service Unavailable", "", 0.5),
            ("408 Request Timeout", "", 0.5),
            ("401 Unauthorized", "", 0.5),
            ("302 Found\r\nLocation: /elsewhere", "", 0.5),
            (
                "422 Unprocessable",
                "pushing IngestInput-pprof failed unavailable: no ingester",
                0.5,
            ),
            ("422 Unprocessable", NO_REPLICAS, 0.5),
            ("422 Unprocessable", "words of a later version", 0.5),
            (
                "400 Bad Request",
                r#"{"code":"invalid_argument","message":"name: bad"}"#,
                0.5,
            ),
            ("429 Too Many Requests\r\nRetry-After: 2", "", 2.0),
        ] {
            scope.spawn(move || {
                let bench = Bench::new(&[("1.pb.gz", profile(1, 0))]);
                let (start, sender) = (Instant::now(), bench.start());
                assert_eq!(bench.answer(status, message), bench.answer("200 OK", ""));
                assert!(start.elapsed().as_secs_f64() >= least, "{status}");
                assert_eq!((finish(sender).0, bench.left()), (Some(0), 0));
            });
        }
    });
}

#[test]
fn what_never_will_is_dropped_and_holds_up_nothing() {
    let mut files =
        Vec::from(["1.pb.gz", "2.pb.gz", "3.pb.gz", "5.pb.gz"].map(|name| (name, profile(1, 0))));
    files.push(("4.pb.gz", b"torn".into()));
    let bench = Bench::new(&files);
    let sender = bench.start();
    for status in [
        "400 Bad Request",
        "413 Too Large",
        "422 Unprocessable",
        "200 OK",
    ] {
        bench.answer(status, "invalid_argument: label timeout is too long\x1b");
    }
    let (status, log) = finish(sender);
    assert_eq!(
        (status, log.matches("dropped unsent").count(), bench.left()),
        (Some(1), 4, 0),
        "{log}"
    );
    assert!(log.contains("too long\\u{1b}"), "{log}");
}

#[test]
fn a_profile_that_an_outage_has_made_too_old_waits_for_the_next_start() {
    let bench = Bench::new(&[("1.pb.gz", profile(1, 0)), ("2.pb.gz", profile(2, 4000))]);
    let sender = bench.start();
    let labels = "a=timeout,".repeat(200);
    let message =
        format!("invalid_argument: profile with labels '{labels}' is outside of ingestion window");
    bench.answer("422 Unprocessable", &message);
    assert_eq!(bench.answer("200 OK", "").samples.len(), 2);
    let (status, log) = finish(sender);
    assert!(
        status == Some(1) && log.contains("reject-older-than"),
        "{log}"
    );
    assert_eq!(bench.left(), 1);

    let sender = bench.start();
    assert_eq!(bench.answer("200 OK", "").samples.len(), 1);
    assert_eq!((finish(sender).0, bench.left()), (Some(0), 0));
}

#[test]
fn a_stop_during_an_outage_gives_a_last_try_and_drops_nothing() {
    for (last, status, left) in [("200 OK", 0, 0), ("422 Unprocessable", 1, 1)] {
        let bench = Bench::new(&[("1.pb.gz", profile(1, 0))]);
        let mut sender = bench.start();
        drop(sender.stdin.take());
        bench.answer("422 Unprocessable", NO_REPLICAS);
        bench.answer(last, NO_REPLICAS);
        assert_eq!((finish(sender).0, bench.left()), (Some(status), left));
    }
}

#[test]
fn a_large_profile_arrives_once_though_the_sender_ends_in_between() {
    let bench = Bench::new(&[("1.pb.gz", profile(17_000, 0))]);
    let sender = bench.start();
    let mut parts = vec![bench.answer("200 OK", "")];
    bench.answer("503 Service Unavailable\r\nRetry-After: 100", "");
    assert!(finish(sender).1.contains("the rest stays"));

    let (left, sender) = (bench.left(), bench.start());
    parts.extend((0..left).map(|_| bench.answer("200 OK", "")));
    assert_eq!((finish(sender).0, bench.left()), (Some(0), 0));
    let stacks = parts
        .iter()
        .flat_map(|part| &part.samples)
        .map(|sample| sample.location_ids[0]);
    assert!(stacks.eq(1..=17_000));
    assert_eq!(
        BTreeSet::from_iter(parts.iter().map(|part| part.time_nanos / 1_000_000)).len(),
        parts.len()
    );
}

#[test]
fn what_the_server_would_misread_is_refused_at_once() {
    for text in ["a", "1a=b", "__name__=x", "a=", "a=b}", "a=1,a=2", "a-b=c"] {
        assert!(text.parse::<Labels>().is_err(), "{text}");
    }
    for text in [
        "host:4040",
        "ftp://host",
        "http://a:b@host",
        "http://host?a=b",
    ] {
        assert!(text.parse::<Server>().is_err(), "{text}");
    }
    assert_eq!(Labels::default().series("a,b}"), "hwsampler{host=a_b_}");
    assert_eq!(
        parse_headers(b"A: b\r\n\r\nsecret")
            .unwrap_err()
            .to_string(),
        "write line 3 as NAME: VALUE"
    );
}

proptest! {
    #[test]
    fn labels_and_servers_reach_the_sender_as_they_were_read(labels in "[ab1_=, {]{0,12}", server in "http://[a:/1]{0,9}(/ingest)?/?") {
        if let Ok(labels) = labels.parse::<Labels>() {
            prop_assert_eq!(labels.to_string().parse::<Labels>().unwrap(), labels);
        }
        if let Ok(server) = server.parse::<Server>() {
            prop_assert_eq!(server.to_string().parse::<Server>().unwrap(), server);
        }
    }
}
