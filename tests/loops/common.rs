// SPDX-License-Identifier: GPL-2.0-only
// The data and the driver of the Rust loops. See common.h.
use std::hint::black_box;
use std::sync::atomic::{fence, AtomicU64, Ordering};

const STALL: bool = cfg!(stall);
const BYTE_COUNT: usize = 1 << 18;
const LINK_COUNT: usize = if STALL { 1 << 24 } else { 1024 };

struct Data {
    bytes: Vec<u8>,
    links: Vec<u32>,
}

#[inline(always)]
fn opaque(mut value: u64) -> u64 {
    unsafe { std::arch::asm!("/* {0} */", inout(reg) value, options(nomem, nostack)) };
    value
}

#[inline(never)]
fn prepare_data(name: &str) -> Data {
    let mut data = Data { bytes: vec![0; BYTE_COUNT], links: vec![0; LINK_COUNT] };
    let mut state = 1u64;
    for (index, byte) in data.bytes.iter_mut().enumerate() {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        *byte = if STALL { (state >> 56) as u8 } else { (index * 256 / BYTE_COUNT) as u8 };
    }
    if name.starts_with("miss") {
        for (index, link) in data.links.iter_mut().enumerate() {
            *link = ((index * 1664525 + 1013904223) % LINK_COUNT) as u32;
        }
    }
    data
}

macro_rules! name_loops {
    ($($name:ident),*) => { [$((stringify!($name), $name as fn(usize, &mut Data) -> u64)),*] };
}

/// Usage: PROGRAM NAME COUNT. Prints nanoseconds.
fn run_loop(loops: &[(&str, fn(usize, &mut Data) -> u64)]) {
    let arguments: Vec<String> = std::env::args().collect();
    let run = loops.iter().find(|entry| entry.0 == arguments[1]).expect("unknown loop").1;
    let mut data = prepare_data(&arguments[1]);
    let start = std::time::Instant::now();
    black_box(black_box(run)(arguments[2].parse().expect("invalid count"), &mut data));
    println!("{}", start.elapsed().as_nanos());
}
