// SPDX-License-Identifier: GPL-2.0-only
// As held_out.c, in Rust.
include!("common.rs");

fn divide_stripe(count: usize, _: &mut Data) -> u64 {
    let disk_count = black_box(5u32);
    let mut disk = 0u32;
    for _ in 0..count {
        let block = opaque(disk as u64 | 0xd000_0000) as u32;
        /* stall divide_stripe: div */
        disk = if STALL { block % disk_count } else { block };
    }
    disk as u64
}

fn divide_unit_price(count: usize, data: &mut Data) -> u64 {
    (0..count).fold(0u32, |price, index| {
        let quantity = data.bytes[index % 1024] as u32 + 1;
        /* stall divide_unit_price: div */
        opaque(if STALL { !price / quantity } else { !price & quantity } as u64) as u32
    }) as u64
}

fn divide_frequency(count: usize, _: &mut Data) -> u64 {
    let speed = black_box(343f32);
    let mut wavelength = 1f32;
    for _ in 0..count {
        /* stall divide_frequency: div */
        wavelength = 0.5 + if STALL { speed / wavelength } else { wavelength };
    }
    wavelength as u64
}

fn root_diffusion(count: usize, data: &mut Data) -> u64 {
    (0..count).fold(4f64, |spread, index| {
        let moment = spread + data.bytes[index % 8] as f64;
        /* stall root_diffusion: sqrt */
        if STALL { moment.sqrt() } else { moment }
    }) as u64
}

fn multiply_volume(count: usize, _: &mut Data) -> u64 {
    let extent = black_box(1021u64);
    let mut volume = 1u64;
    for axis in 0..count as u64 {
        /* stall multiply_volume: imul */
        volume = opaque(if STALL { volume.wrapping_mul(extent) } else { volume }) ^ axis;
    }
    volume
}

fn miss_redirects(count: usize, data: &mut Data) -> u64 {
    let mut target = 44u32;
    let mut sum = 0u64;
    for _ in 0..count {
        /* stall miss_redirects: \(.*,.*,4\) */
        target = data.links[target as usize];
        sum = sum.wrapping_add(target as u64);
    }
    sum
}

fn miss_sketch(count: usize, data: &mut Data) -> u64 {
    for item in 0..count as u64 {
        let counter = opaque(item * 6291469) as usize % LINK_COUNT;
        /* stall miss_sketch: \(.*,.*,4\) */
        data.links[counter] = data.links[counter].wrapping_add(2);
    }
    data.links[1] as u64
}

fn miss_texture(count: usize, data: &mut Data) -> u64 {
    let mut colour = 0u64;
    for pixel in 0..count as u64 {
        let texel = opaque(pixel * 49157) as usize % LINK_COUNT;
        /* stall miss_texture: \(.*,.*,4\) */
        let sample = opaque(data.links[texel] as u64);
        colour ^= sample;
    }
    colour
}

fn branch_digits(count: usize, data: &mut Data) -> u64 {
    let mut number = 0;
    for index in 0..count {
        let byte = data.bytes[index % BYTE_COUNT];
        /* stall branch_digits: ^j */
        if (48..160).contains(&byte) {
            number = opaque(number * 2 + byte as u64);
        }
    }
    number
}

fn branch_ledger(count: usize, data: &mut Data) -> u64 {
    let mut debits = [0u64; 8];
    let mut credit = 0;
    for index in 0..count {
        /* stall branch_ledger: ^j */
        if data.bytes[index % BYTE_COUNT] > 145 {
            debits[index % 8] = credit;
        } else {
            credit = opaque(credit + 3);
        }
    }
    black_box(debits)[0]
}

fn call_decoders(count: usize, data: &mut Data) -> u64 {
    let decoders: [&dyn Fn(u64) -> u64; 2] = black_box([&|word| word >> 7, &|word| !word]);
    let mut word = 1;
    for index in 0..count {
        /* stall call_decoders: ^call +\* */
        word = decoders[(data.bytes[index % BYTE_COUNT] / 128) as usize](word);
    }
    word
}

fn atomic_clear_bits(count: usize, _: &mut Data) -> u64 {
    static FREE_SLOTS: AtomicU64 = AtomicU64::new(u64::MAX);
    for slot in 0..count as u64 {
        let mask = opaque(!slot);
        if STALL {
            /* stall atomic_clear_bits: lock */
            FREE_SLOTS.fetch_and(mask, Ordering::AcqRel);
        }
    }
    FREE_SLOTS.load(Ordering::Relaxed)
}

fn atomic_hazard(count: usize, data: &mut Data) -> u64 {
    static HAZARD: AtomicU64 = AtomicU64::new(0);
    let mut sum = 0;
    for index in 0..count {
        HAZARD.store(index as u64, Ordering::Release);
        if STALL {
            /* stall atomic_hazard: fence|lock */
            fence(Ordering::SeqCst);
        }
        sum = opaque(sum ^ data.bytes[index % 4] as u64);
    }
    sum + HAZARD.load(Ordering::Relaxed)
}

fn main() {
    let loops = name_loops!(
        divide_stripe, divide_unit_price, divide_frequency, root_diffusion, multiply_volume,
        miss_redirects, miss_sketch, miss_texture, branch_digits, branch_ledger, call_decoders,
        atomic_clear_bits, atomic_hazard
    );
    run_loop(&loops);
}
