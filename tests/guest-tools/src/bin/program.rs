// SPDX-License-Identifier: MIT OR Apache-2.0

//! A program with a known profile: 60, 30 and 10 % of its loop time in three functions.

use clap::Parser;
use std::{hint::black_box, thread, time::Instant};

/// Spins, and prints how many nanoseconds that took.
#[derive(Parser)]
struct Arguments {
    /// Loop iterations of each thread, in millions
    #[arg(default_value_t = 200)]
    millions: u64,
    /// Divide them into this many rounds, so that a changing speed slows all three alike
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    rounds: u64,
    /// Run the loops in this many new threads, not in the main one
    #[arg(long, default_value_t = 0)]
    threads: usize,
    /// Then yield the CPU this many times, which the kernel handles with interrupts off
    #[arg(long, default_value_t = 0)]
    yields: u64,
}

/// `TAG` differs for each caller, or the compiler would fold the three into one.
#[inline(always)]
fn spin<const TAG: u8>(iterations: u64) {
    black_box(TAG);
    for iteration in 0..iterations {
        black_box(iteration);
    }
}

#[inline(never)]
#[no_mangle]
fn sixty_percent(iterations: u64) {
    spin::<60>(iterations / 10 * 6);
}

#[inline(never)]
#[no_mangle]
fn thirty_percent(iterations: u64) {
    spin::<30>(iterations / 10 * 3);
}

#[inline(never)]
#[no_mangle]
fn ten_percent(iterations: u64) {
    spin::<10>(iterations / 10);
}

fn main() {
    let arguments = Arguments::parse();
    let work = || {
        let iterations = arguments.millions * 1_000_000 / arguments.rounds;
        for _ in 0..arguments.rounds {
            sixty_percent(iterations);
            thirty_percent(iterations);
            ten_percent(iterations);
        }
    };

    let start = Instant::now();
    if arguments.threads == 0 {
        work();
    }
    thread::scope(|scope| {
        for _ in 0..arguments.threads {
            scope.spawn(work);
        }
    });
    for _ in 0..arguments.yields {
        thread::yield_now();
    }
    println!("{} ns", start.elapsed().as_nanos());
}
