// SPDX-License-Identifier: MIT OR Apache-2.0

//! Finding the very build that was sampled, and its debug file, here or on a server.

use crate::lab::*;
use oprofile_store::{Build, Image, Manifest, Profile};
use oprofile_symbols::{identify_path, DEBUG_COPY};
use std::fs;

const NAMED: [&str; 2] = ["60 66.6667 leaf", "30 33.3333 main"];

/// `program` is on record, and has been split into `stripped` and `debug`. `other` is a build
/// with other names.
fn recorded() -> (Lab, String) {
    let lab = Lab::empty();
    lab.add("program", "program", ALL, &[(MAIN, 30), (LEAF, 60)]);
    let id = identify_path(&lab.path("program")).unwrap();
    let origin = Image::File(lab.path("program"));
    let build = Build {
        id: id.clone().try_into().unwrap(),
        origin: origin.clone(),
        mtime: lab.header("program").mtime,
        is_foreign: false,
    };
    let mut manifest = Manifest::default();
    manifest.builds.insert(origin, build);
    let profile = Profile::new(lab.path("session/samples/current"));
    profile.update_manifest(&manifest).unwrap();

    lab.binutil("objcopy --only-keep-debug program debug");
    lab.binutil("objcopy --strip-all --add-gnu-debuglink=debug program stripped");
    lab.binutil("objcopy --redefine-sym=leaf=decoy program.o other.o");
    lab.binutil("ld --build-id -Ttext=0x1001000 -e main other.o -o other");
    (lab, id)
}

#[track_caller]
fn assert_unnamed(outcome: &Outcome, warning: &str) {
    assert_eq!(rows(&outcome.out), ["90 100.000 DIR/program"]);
    assert!(outcome.err.contains(warning), "{outcome:?}");
}

#[track_caller]
fn assert_stripped(outcome: &Outcome, warning: &str) {
    assert_eq!(rows(&outcome.out), ["90 100.000 (no symbols)"]);
    assert!(outcome.err.contains(warning), "{outcome:?}");
}

#[test]
fn the_id_counts_and_not_the_time() {
    let (lab, id) = recorded();
    let time = lab.path("program").metadata().unwrap().modified().unwrap();
    let set_time = |time| {
        fs::File::open(lab.path("program"))
            .unwrap()
            .set_modified(time)
            .unwrap()
    };
    set_time(std::time::UNIX_EPOCH);
    assert_eq!(lab.rows("opreport -nl"), NAMED);

    lab.rename("program", "moved/program");
    lab.rename("other", "program");
    set_time(time);
    assert_unnamed(
        &lab.run("opreport -nl"),
        &format!("no file of its build {id}"),
    );
    assert!(lab
        .run("opreport")
        .err
        .contains("DIR/program has changed since it was sampled"));
    assert_eq!(lab.rows("opreport -nl -p moved"), NAMED);
}

#[test]
fn a_missing_file_of_another_machine_needs_no_warning_if_there_is_a_copy() {
    let (lab, id) = recorded();
    lab.rename(
        "program",
        &format!("session/images/{id}{}", lab.path("program").display()),
    );
    assert!(lab
        .run("opreport -nl")
        .err
        .contains("has gone since it was sampled"));

    let profile = Profile::new(lab.path("session/samples/current"));
    let mut manifest = profile.manifest().unwrap().unwrap();
    manifest.machine.host = "another machine".into();
    profile.update_manifest(&manifest).unwrap();
    let outcome = lab.run("opreport -nl");
    assert_eq!(rows(&outcome.out), NAMED);
    assert_eq!(outcome.err, "");
}

#[test]
fn a_debug_file_is_found_by_id_or_by_link_unless_it_is_of_another_build() {
    let (lab, id) = recorded();
    lab.rename("stripped", "program");
    assert_eq!(lab.rows("opreport -nl"), NAMED);

    lab.rename(
        "debug",
        &format!(
            "root/usr/lib/debug/.build-id/{}/{}.debug",
            &id[..2],
            &id[2..]
        ),
    );
    assert_stripped(&lab.run("opreport -nl"), "");
    lab.write(
        &format!("root{}", lab.path("program").display()),
        fs::read(lab.path("program")).unwrap(),
    );
    assert_eq!(lab.rows("opreport -nl --root root"), NAMED);

    lab.rename("other", "debug");
    assert_stripped(
        &lab.run("opreport -nl"),
        "is not the debug file of this build",
    );
}

#[test]
fn a_containers_debug_file_names_only_a_containers_image() {
    let (lab, id) = recorded();
    lab.rename("stripped", "program");
    lab.rename("debug", &format!("session/images/{id}/{DEBUG_COPY}"));
    assert_ne!(lab.rows("opreport -nl"), NAMED);
    let profile = Profile::new(lab.path("session/samples/current"));
    let mut manifest = profile.manifest().unwrap().unwrap();
    manifest
        .builds
        .values_mut()
        .for_each(|build| build.is_foreign = true);
    profile.update_manifest(&manifest).unwrap();
    assert_eq!(lab.rows("opreport -nl"), NAMED);
    assert_eq!(lab.run("oparchive -o archive").status, Some(0));
    lab.rename("session/images", "gone");
    assert_eq!(lab.rows("opreport -nl archive:archive"), NAMED);
}

#[test]
fn without_ids_a_link_goes_by_its_checksum() {
    let lab = Lab::empty();
    lab.binutil("objcopy --remove-section=.note.gnu.build-id --only-keep-debug program debug");
    lab.binutil(
        "objcopy --remove-section=.note.gnu.build-id --strip-all --add-gnu-debuglink=debug program",
    );
    lab.add("program", "program", ALL, &[(MAIN, 30), (LEAF, 60)]);
    assert_eq!(lab.rows("opreport -nl"), NAMED);
    lab.binutil("objcopy --redefine-sym=leaf=decoy debug");
    assert_stripped(
        &lab.run("opreport -nl"),
        "is not the debug file of this build",
    );
}

#[test]
fn a_damaged_manifest_is_named_with_the_remedy() {
    let (lab, _) = recorded();
    lab.write("session/samples/current/stats/manifest.json", "{");
    lab.refuses("opreport", "Move it away to get the counts");
}

#[cfg(feature = "http")]
mod debuginfod {
    use super::*;
    use std::{
        io::{BufRead, BufReader, Write},
        net::TcpListener,
        os::unix::fs::PermissionsExt,
        sync::mpsc::{self, Receiver},
        thread,
    };

    /// Serves the lab's directory `served`. Returns its URL, and the paths that are asked for.
    ///
    /// Below `/private`, it fails unless the request has a key.
    fn serve(lab: &Lab) -> (String, Receiver<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (top, (sender, requests)) = (lab.path("served"), mpsc::channel());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap();
                sender.send(path.to_owned()).unwrap();
                let has_key = head.iter().any(|line| line == "x-key: secret");
                let (status, body) = match fs::read(top.join(&path[1..])) {
                    _ if path.starts_with("/private") && !has_key => (503, vec![]),
                    Ok(body) => (200, body),
                    Err(_) => (404, vec![]),
                };
                let length = body.len();
                write!(
                    stream,
                    "HTTP/1.1 {status} X\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
                )
                .unwrap();
                // A client hangs up on a file that is too large.
                let _ = stream.write_all(&body);
            }
        });
        (url, requests)
    }

    fn report(lab: &Lab, options: &str, urls: &str) -> Outcome {
        report_with(lab, options, urls, &[])
    }

    fn report_with(lab: &Lab, options: &str, urls: &str, variables: &[(&str, &str)]) -> Outcome {
        let mut command = lab.command(&format!("opreport -n {options}"));
        command
            .env_clear()
            .env("DEBUGINFOD_URLS", urls)
            .env("DEBUGINFOD_CACHE_PATH", lab.path("cache"));
        lab.outcome(command.envs(variables.iter().copied()))
    }

    #[test]
    fn an_image_that_has_gone_is_fetched_once_with_its_debug_file() {
        let (lab, id) = recorded();
        let (url, requests) = serve(&lab);
        fs::remove_file(lab.path("program")).unwrap();
        lab.rename("stripped", &format!("served/buildid/{id}/executable"));
        lab.rename("debug", &format!("served/buildid/{id}/debuginfo"));
        assert_unnamed(&report(&lab, "-l", ""), "has gone");
        for _ in 0..2 {
            assert_eq!(
                rows(&report(&lab, "-l", &format!("{url}/empty {url}/")).out),
                NAMED
            );
        }
        let paths = ["executable", "debuginfo"].map(|name| format!("/buildid/{id}/{name}"));
        let expected = paths
            .into_iter()
            .flat_map(|path| [format!("/empty{path}"), path]);
        assert_eq!(
            Vec::from_iter(requests.try_iter()),
            Vec::from_iter(expected)
        );
    }

    #[test]
    fn lines_are_fetched_only_when_they_are_wanted() {
        let (lab, id) = recorded();
        let (url, requests) = serve(&lab);
        lab.binutil("objcopy --strip-debug program");
        lab.rename("debug", &format!("served/buildid/{id}/debuginfo"));
        assert_eq!(rows(&report(&lab, "-l", &url).out), NAMED);
        assert_eq!(requests.try_iter().count(), 0);
        assert_eq!(
            rows(&report(&lab, "-lg", &url).out)[0],
            "60 66.6667 program.c:4 leaf"
        );
    }

    #[test]
    fn another_build_or_a_broken_server_costs_only_names() {
        let (lab, id) = recorded();
        let (url, _requests) = serve(&lab);
        fs::remove_file(lab.path("program")).unwrap();
        lab.rename("other", &format!("served/buildid/{id}/executable"));
        assert_unnamed(&report(&lab, "-l", &url), "is not of that build");
        assert!(!lab
            .path(&format!("cache/hwsampler/{id}/executable"))
            .exists());
        assert_unnamed(&report(&lab, "-l", "nonsense"), "is not asked again");
    }

    /// The program has gone, and a server has it below `folder`.
    fn moved_to_server(folder: &str) -> (Lab, String, String, Receiver<String>) {
        let (lab, id) = recorded();
        let (url, requests) = serve(&lab);
        lab.rename(
            "program",
            &format!("served/{folder}/buildid/{id}/executable"),
        );
        (lab, id, format!("{url}/{folder}"), requests)
    }

    #[test]
    fn elfutils_cache_is_read_and_never_written() {
        let (lab, id, url, requests) = moved_to_server("a");
        let home = lab.path("home");
        let variables = [
            ("DEBUGINFOD_CACHE_PATH", ""),
            ("HOME", home.to_str().unwrap()),
        ];
        assert_eq!(rows(&report_with(&lab, "-l", &url, &variables).out), NAMED);
        assert!(!lab.path("home/.cache/debuginfod_client").exists());

        lab.rename("home/.cache/hwsampler/debuginfod", "cache");
        assert_eq!(rows(&report(&lab, "-l", &url).out), NAMED);
        assert_eq!(requests.try_iter().count(), 1);
        fs::remove_dir_all(lab.path("cache")).unwrap();
        assert_eq!(rows(&report(&lab, "-l", &url).out), NAMED);
        assert!(!lab.path(&format!("cache/{id}")).exists());
    }

    #[test]
    fn a_server_that_needs_signatures_is_left_to_elfutils() {
        let (lab, id, url, requests) = moved_to_server("a");
        let bin = lab.path("bin");
        let run = |urls: String| report_with(&lab, "-l", &urls, &[("PATH", bin.to_str().unwrap())]);
        assert_eq!(
            rows(&run(format!("ima:enforcing ima:ignore {url}")).out),
            NAMED
        );
        // The unchecked file of that run does not count either.
        assert_unnamed(&run(format!("ima:enforcing {url}")), "Install elfutils");

        let install_client = |script: String| {
            lab.write("bin/debuginfod-find", format!("#!/bin/sh\n{script}\n"));
            let mode = fs::Permissions::from_mode(0o755);
            fs::set_permissions(bin.join("debuginfod-find"), mode).unwrap();
        };
        let answer = format!("echo \"$PWD/served/a/buildid/$2/$1\"; [ $2 = {id} ]");
        install_client(format!("{answer}; exit 1"));
        assert_unnamed(&run(format!("ima:enforcing {url}")), "has gone");
        install_client(answer);
        assert_eq!(rows(&run(format!("ima:enforcing {url}")).out), NAMED);
        assert_eq!(requests.try_iter().count(), 1);
    }

    #[test]
    fn retries_headers_and_the_size_follow_elfutils_variables() {
        let (lab, _, url, requests) = moved_to_server("private");
        for (limit, tries) in [("", 3), ("0", 1)] {
            let outcome = report_with(&lab, "-l", &url, &[("DEBUGINFOD_RETRY_LIMIT", limit)]);
            assert_unnamed(&outcome, "is not asked again");
            assert_eq!(requests.try_iter().count(), tries);
        }
        lab.write("headers", "\n X-Key: secret\r\n");
        let with_size = |size| {
            let variables = [
                ("DEBUGINFOD_HEADERS_FILE", "headers"),
                ("DEBUGINFOD_TIMEOUT", "0"),
                ("DEBUGINFOD_MAXSIZE", size),
            ];
            report_with(&lab, "-l", &url, &variables)
        };
        assert_unnamed(&with_size("100"), "raise DEBUGINFOD_MAXSIZE");
        assert_eq!(rows(&with_size("0").out), NAMED);
    }

    #[test]
    fn a_miss_is_remembered_and_an_unused_file_is_removed() {
        let (lab, _, url, requests) = moved_to_server("a");
        lab.write("cache/hwsampler/ab/debuginfo", "old");
        let old = fs::File::open(lab.path("cache/hwsampler/ab/debuginfo")).unwrap();
        old.set_modified(std::time::UNIX_EPOCH).unwrap();
        for _ in 0..2 {
            assert_unnamed(&report(&lab, "-l", &format!("{url}/empty")), "has gone");
        }
        assert_eq!(requests.try_iter().count(), 1);
        assert!(!lab.path("cache/hwsampler/ab").exists());
        lab.write("cache/cache_miss_s", "0\n");
        assert_eq!(rows(&report(&lab, "-l", &url).out), NAMED);
    }
}

#[test]
fn an_id_of_zeros_does_not_vouch_for_a_debug_file() {
    let lab = Lab::empty();
    lab.binutil("ld --build-id=0x0000000000000000 -Ttext=0x1001000 -e main program.o -o program");
    lab.binutil("objcopy --only-keep-debug program debug");
    lab.binutil("objcopy --strip-all --add-gnu-debuglink=debug program");
    lab.add("program", "program", ALL, &[(MAIN, 30), (LEAF, 60)]);
    assert_eq!(lab.rows("opreport -nl"), NAMED);
    lab.binutil("objcopy --redefine-sym=leaf=decoy debug");
    assert_stripped(
        &lab.run("opreport -nl"),
        "is not the debug file of this build",
    );
}
