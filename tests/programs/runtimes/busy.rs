// Leans on Rust's own signals: each thread has a small alternate stack, on which an overflow is
// reported. It also unwinds a panic.
use std::{panic, ptr, thread};

#[inline(never)]
fn churn(steps: u64) -> u64 {
    (0..steps).fold(1, |value: u64, step| {
        unsafe { ptr::read_volatile(&value) }.wrapping_mul(31).wrapping_add(step)
    })
}

#[inline(never)]
fn overflow(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { overflow(depth + 1) ^ unsafe { ptr::read_volatile(&depth) } }
}

fn main() {
    let workers: Vec<_> = (0..3).map(|_| thread::spawn(|| churn(60_000_000))).collect();
    for worker in workers {
        println!("{}", worker.join().unwrap());
    }
    println!("{}", panic::catch_unwind(|| panic!("thrown")).is_err());
    thread::spawn(|| overflow(0)).join().unwrap();
}
