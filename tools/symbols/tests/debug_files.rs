// SPDX-License-Identifier: MIT OR Apache-2.0

//! Debug information that lies in other files.

mod workshop;

use oprofile_symbols::{debug_files_under, Binary, DebugSearch, KeyBase, DEBUG_COPY};
use std::{fs::File, io::Seek};
use workshop::{damage, frames, names, Workshop, MACHINES};

const S390X: &str = MACHINES[0];
const BY_ID: &str = "root/usr/lib/debug/.build-id/01/02030405060708.debug";

/// `root/bin/program` is stripped, and links to `debug`. That links to `common`, and not to `other`.
fn with_shared_file(is_standard: bool, id: &str) -> Workshop {
    let shop = Workshop::new();
    shop.write("shared.s", include_str!("shared.s"));
    let script = format!(
        "make() {{ $M-as --defsym STANDARD={} --defsym SHARED=$1 --defsym ID=$2 -o $3 shared.s; }}
        make 1 1 common; make 1 2 other; make 0 1 a.o; $M-ld -x -e 0 --build-id={id} -o full a.o
        mkdir -p root/bin root/usr/lib/debug/bin root/usr/lib/debug/dwz root/usr/lib/debug/.build-id/01
        $M-objcopy --only-keep-debug full debug
        $M-objcopy -S --add-gnu-debuglink=debug full root/bin/program",
        u8::from(is_standard)
    );
    shop.run(S390X, &script);
    shop
}

fn names_with(shop: &Workshop, search: &DebugSearch) -> Vec<String> {
    names(&Binary::open(&shop.path("root/bin/program"), KeyBase::File, search).unwrap())
}

fn found_under(shop: &Workshop, image: &str) -> Vec<oprofile_symbols::DebugFile> {
    let [root, image] = ["root", image].map(|name| File::open(shop.path(name)).unwrap());
    debug_files_under(&root, &image, "/bin/program".as_ref())
}

#[test]
fn a_shared_file_is_followed_unless_it_is_of_another_build() {
    for is_standard in [false, true] {
        let shop = with_shared_file(is_standard, "0x0102030405060708");
        let search = DebugSearch {
            roots: vec![shop.path("root")],
            ..DebugSearch::default()
        };
        shop.run(
            S390X,
            &format!("cp debug root/usr/lib/debug/bin/x; ln -s ../../bin/x {BY_ID}"),
        );
        for (file, name) in [("other", ""), ("common", "moved")] {
            shop.run(S390X, &format!("cp {file} root/usr/lib/debug/dwz/common"));
            assert_eq!(names_with(&shop, &search), [name]);
        }
    }
}

#[test]
fn copies_of_the_files_under_a_root_are_found_in_a_store() {
    for (is_standard, id) in [(false, "0x0102030405060708"), (true, "none")] {
        let shop = with_shared_file(is_standard, id);
        shop.run(
            S390X,
            "cp debug root/usr/lib/debug/bin; cp common root/usr/lib/debug/dwz",
        );
        let found = found_under(&shop, "root/bin/program");
        assert_eq!(found.len(), 2);
        for mut found in found {
            let copy = shop.path("store").join(&found.id).join(DEBUG_COPY);
            std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
            found.file.rewind().unwrap();
            std::io::copy(&mut found.file, &mut File::create(copy).unwrap()).unwrap();
        }
        assert_eq!(names_with(&shop, &DebugSearch::default()), [""]);
        let search = DebugSearch {
            stores: vec![shop.path("store")],
            ..DebugSearch::default()
        };
        assert_eq!(names_with(&shop, &search), ["moved"]);
    }
}

#[test]
fn no_link_leads_out_of_the_root() {
    let shop = with_shared_file(false, "0x0102030405060708");
    shop.run(
        S390X,
        "cp debug root/inside; cp other root/wrong; mkfifo root/pipe; ln -s loop root/loop",
    );
    for (target, is_found) in [
        ("/inside", true),
        ("../../../../../../../../inside", true),
        ("$PWD/debug", false),
        ("../../../../../../debug", false),
        ("/wrong", false),
        ("/pipe", false),
        ("/loop", false),
    ] {
        shop.run(S390X, &format!("ln -sfn {target} {BY_ID}"));
        let paths = found_under(&shop, "root/bin/program")
            .into_iter()
            .map(|it| it.path);
        let expected = is_found.then(|| "/inside".into());
        assert!(paths.eq::<Option<std::path::PathBuf>>(expected), "{target}");
    }
}

#[test]
fn split_units_are_read_from_their_own_files() {
    let source =
        "static inline __attribute__((always_inline)) void step(void) { asm(\".skip 64\"); }
        void entry(void) { step(); }";
    for (machine, version) in [(S390X, 4), (S390X, 5), (MACHINES[2], 4)] {
        let shop = Workshop::new();
        shop.write("a.c", source);
        let compile = format!("$M-gcc -O2 -gdwarf-{version} -gsplit-dwarf -c a.c");
        shop.run(machine, &format!("{compile}; $M-ld -e entry -o out a.o"));
        let chain = || {
            let binary = shop.open("out");
            frames(&binary, binary.table().symbols()[0].address + 32)
        };
        assert_eq!(chain(), ["step:1", "entry:2"]);
        shop.run(machine, &format!("sed -i s/step/hop/g a.c; {compile}"));
        assert_eq!(chain(), [":1"]);
    }
}

#[test]
fn damaged_links_are_survived() {
    for is_standard in [false, true] {
        let shop = with_shared_file(is_standard, "0x0102030405060708");
        shop.run(S390X, "mkdir root/dwz; cp common root/dwz");
        damage(&shop.read("full"), |bytes| {
            shop.survives(bytes);
            assert!(found_under(&shop, "damaged").len() <= 2);
        });
    }
}
