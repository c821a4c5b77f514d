// Three threads wait for a lock, which `holding_function` keeps for milliseconds.
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

#[cfg(rwlock)]
static LEDGER: std::sync::RwLock<u64> = std::sync::RwLock::new(0);
#[cfg(mutex)]
static LEDGER: std::sync::Mutex<u64> = std::sync::Mutex::new(0);
static IS_OVER: AtomicBool = AtomicBool::new(false);

macro_rules! take {
    () => {{
        #[cfg(rwlock)]
        let guard = LEDGER.write().unwrap();
        #[cfg(mutex)]
        let guard = LEDGER.lock().unwrap();
        guard
    }};
}

#[inline(never)]
fn waiting_function() {
    *take!() += 1;
}

#[inline(never)]
fn holding_function() {
    let mut entries = take!();
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(10) {
        *entries += 1;
    }
    drop(entries);
    sleep(Duration::from_millis(1));
}

fn main() {
    let wait = || {
        while !IS_OVER.load(Ordering::Relaxed) {
            waiting_function();
            sleep(Duration::from_millis(1));
        }
    };
    let threads: Vec<_> = (0..3).map(|_| spawn(wait)).collect();
    (0..30).for_each(|_| holding_function());
    IS_OVER.store(true, Ordering::Relaxed);
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}
