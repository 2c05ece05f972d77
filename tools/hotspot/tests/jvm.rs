// SPDX-License-Identifier: MIT OR Apache-2.0

//! A made-up JVM's code gets the right name or none.

mod made_up;

use made_up::*;
use oprofile_hotspot::{Jvm, Name, Window};
use oprofile_unwind::JavaCode;
use proptest::prelude::*;
use std::time::Instant;

fn text(name: Option<Name>) -> Option<String> {
    name.map(|name| String::from_utf8_lossy(&name).into())
}

/// A time that is later than all before it.
fn now() -> Instant {
    let before = Instant::now();
    std::iter::repeat_with(Instant::now)
        .find(|now| *now > before)
        .unwrap()
}

fn since(from: Instant) -> Window {
    Window { from, to: now() }
}

fn started() -> (MadeUpJvm, Jvm<MadeUpJvm>) {
    let memory = MadeUpJvm::start();
    let mut jvm = Jvm::open(memory.clone(), LIBRARY).unwrap();
    jvm.survey();
    (memory, jvm)
}

#[test]
fn a_compiled_method_has_its_name_its_frame_and_what_is_inlined_at_a_call() {
    let ((memory, mut jvm), start) = (started(), now());
    let (outer, _) = memory.load("shop/Cart", "total");
    let (inner, _) = memory.load("shop/Cart$$Lambda+0x0000001", "apply");
    let code = memory.compile(3, outer, inner);
    let window = since(start);
    assert_eq!(
        text(jvm.name_at(code + 63, &window)).unwrap(),
        "shop.Cart.total"
    );
    assert_eq!(jvm.name_at(code + 64, &window), None);
    let frame = |is_past_prologue| JavaCode::Blob {
        start: code,
        frame_size: 32,
        is_past_prologue,
    };
    assert_eq!(jvm.code_at(code + 7, &window), Some(frame(false)));
    assert_eq!(jvm.code_at(code + 8, &window), Some(frame(true)));
    let callers = jvm.callers_at(code + CALL - 1, &window).unwrap();
    let callers = Vec::from_iter(callers.iter().map(|name| text(Some(name.clone())).unwrap()));
    assert_eq!(callers, ["shop.Cart$$Lambda.apply", "shop.Cart.total"]);
    assert_eq!(jvm.callers_at(code + CALL, &window), None);
}

#[test]
fn what_was_surveyed_keeps_its_name_after_the_end() {
    let ((memory, mut jvm), start) = (started(), now());
    let (method, _) = memory.load("A", "run");
    let seen = memory.compile(0, method, method);
    jvm.survey();
    let unseen = memory.compile(1, method, method);
    memory.0.borrow_mut().bytes.clear();
    assert!(!jvm.is_alive());
    assert_eq!(text(jvm.name_at(seen, &since(start))).unwrap(), "A.run");
    assert_eq!(jvm.name_at(unseen, &since(start)), None);
}

#[test]
fn a_method_in_the_place_of_an_unloaded_one_names_only_later_samples() {
    let ((memory, mut jvm), start) = (started(), now());
    let ((old, old_bytecode), (new, new_bytecode)) =
        (memory.load("Old", "run"), memory.load("New", "run"));
    assert!(jvm.is_method(old, Some(old_bytecode + 9), &since(start)));
    assert!(!jvm.is_method(old, Some(old_bytecode + 10), &since(start)));
    memory.replace(old, new);
    assert_eq!(jvm.method_name(old, &since(start)), None);
    // It may have replaced one that was never seen.
    assert_eq!(jvm.method_name(new, &since(start)), None);
    let later = since(now());
    assert_eq!(text(jvm.method_name(old, &later)).unwrap(), "New.run");
    assert!(jvm.is_method(old, Some(new_bytecode), &later));
}

proptest! {
    /// Each step puts a method's code into one of three blocks or frees that, and perhaps ends a window.
    #[test]
    fn code_has_a_name_only_if_no_other_has_been_there_in_the_window(
        steps in prop::collection::vec((0..3u64, prop::option::of(0..4usize), any::<bool>()), 1..30),
    ) {
        let (memory, mut jvm) = started();
        let methods = ["a", "b", "c", "d"].map(|name| (memory.load("C", name).0, format!("C.{name}")));
        let (mut from, mut held) = (now(), [const { Vec::new() }; 3]);
        let (mut present, mut addresses) = ([None; 3], [0; 3]);
        for (block, method, ends_window) in steps {
            let index = block as usize;
            memory.free(block);
            present[index] = method;
            if let Some(method) = method {
                addresses[index] = memory.compile(block, methods[method].0, methods[method].0);
                held[index].push(method);
            }
            jvm.survey();
            if ends_window {
                for (address, held) in addresses.iter().zip(&held) {
                    if let Some(name) = text(jvm.name_at(*address, &since(from))) {
                        prop_assert!(held.iter().all(|method| methods[*method].1 == name));
                    }
                }
                (from, held) = (now(), present.map(Vec::from_iter));
            }
        }
        for (address, method) in addresses.into_iter().zip(present) {
            let name = text(jvm.name_at(address, &since(now())));
            prop_assert_eq!(name, method.map(|method| methods[method].1.clone()));
        }
    }
}
