// SPDX-License-Identifier: GPL-2.0-only
// As loops.c, in Rust.
include!("common.rs");

fn divide_radix(count: usize, _: &mut Data) -> u64 {
    let radix = black_box(36u64);
    (0..count as u64).fold(1, |value, index| {
        let wide = value | index | 1 << 60;
        /* stall divide_radix: div */
        if STALL { wide / radix } else { wide ^ radix }
    })
}

fn divide_signed(count: usize, _: &mut Data) -> u64 {
    let divisor = black_box(-977i32);
    let mut value = 5i32;
    for index in 0..count {
        let shifted = value.wrapping_add(index as i32 | 1 << 29);
        /* stall divide_signed: div */
        value = if STALL { shifted % divisor } else { shifted & divisor };
    }
    value as u64
}

fn divide_fraction(count: usize, _: &mut Data) -> u64 {
    let mut fraction = black_box(1.5f64);
    for _ in 0..count {
        /* stall divide_fraction: div */
        fraction = 1.25 + if STALL { 1.0 / fraction } else { fraction };
    }
    fraction as u64
}

fn root_smooth(count: usize, data: &mut Data) -> u64 {
    let mut level = 1f32;
    for &byte in data.bytes[..4096].iter().cycle().take(count) {
        /* stall root_smooth: sqrt */
        level = byte as f32 + if STALL { level.sqrt() } else { level };
    }
    level as u64
}

fn multiply_hash(count: usize, _: &mut Data) -> u64 {
    let key = black_box(0x517cc1b727220a95u64);
    let mut hash = 1u64;
    for _ in 0..count {
        hash = opaque(hash.rotate_left(5));
        /* stall multiply_hash: imul */
        hash = if STALL { hash.wrapping_mul(key) } else { hash };
    }
    hash
}

fn miss_successors(count: usize, data: &mut Data) -> u64 {
    /* stall miss_successors: \( */
    std::iter::successors(Some(0u32), |&index| Some(data.links[index as usize]))
        .take(count)
        .fold(0, |sum, index| sum ^ index as u64)
}

fn miss_bitset(count: usize, data: &mut Data) -> u64 {
    let mut state = 1u64;
    for _ in 0..count {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        /* stall miss_bitset: \( */
        data.links[(state >> 36) as usize % LINK_COUNT] |= 1 << (state & 31);
    }
    state
}

fn branch_option(count: usize, data: &mut Data) -> u64 {
    let mut total = 0;
    for index in 0..count {
        let byte = data.bytes[index % BYTE_COUNT];
        /* stall branch_option: ^j */
        if byte >= 128 {
            total = opaque(total + byte as u64);
        }
    }
    total
}

fn branch_runs(count: usize, data: &mut Data) -> u64 {
    let (mut runs, mut length, mut previous) = (0, 0, 0);
    for index in 0..count {
        let class = data.bytes[index % BYTE_COUNT] / 128;
        /* stall branch_runs: ^j */
        if class == previous {
            length = opaque(length + 1);
        } else {
            runs = opaque(runs + length) + 1;
            length = 0;
        }
        previous = class;
    }
    runs
}

fn jump_match(count: usize, data: &mut Data) -> u64 {
    let (mut x, mut y) = (1u64, 2u64);
    for index in 0..count {
        /* stall jump_match: ^jmp +\* */
        match data.bytes[index % BYTE_COUNT] / 32 {
            0 => x = x.wrapping_add(y),
            1 => y ^= x,
            2 => x = x.rotate_left(3),
            3 => y = y.wrapping_sub(7),
            4 => x = !x,
            5 => y >>= 1,
            6 => x |= 9,
            _ => y = y.swap_bytes(),
        }
    }
    x ^ y
}

fn call_trait_object(count: usize, data: &mut Data) -> u64 {
    let filters: [&dyn Fn(u64) -> u64; 4] = [&|x| x + 1, &|x| x ^ 5, &|x| x >> 1, &|x| x | 64];
    let filters = black_box(filters);
    let mut value = 0;
    for index in 0..count {
        /* stall call_trait_object: ^call +\* */
        value = filters[data.bytes[index % BYTE_COUNT] as usize / 64](value);
    }
    value
}

fn atomic_publish(count: usize, _: &mut Data) -> u64 {
    static SEQUENCE: AtomicU64 = AtomicU64::new(0);
    for index in 0..count as u64 {
        SEQUENCE.store(opaque(index), Ordering::Release);
        /* stall atomic_publish: mfence|lock */
        fence(if STALL { Ordering::SeqCst } else { Ordering::Release });
    }
    SEQUENCE.load(Ordering::Acquire)
}

fn main() {
    let loops = name_loops!(
        divide_radix, divide_signed, divide_fraction, root_smooth, multiply_hash, miss_successors,
        miss_bitset, branch_option, branch_runs, jump_match, call_trait_object, atomic_publish
    );
    run_loop(&loops);
}
