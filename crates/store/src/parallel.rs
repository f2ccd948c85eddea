//! Work side by side on plain threads, since a task may wait for a layer that another is building.

use std::sync::atomic::{AtomicUsize, Ordering};

/// The results of `work` on each item, in the items' order, from one thread a core.
pub fn map<T: Sync, R: Send, E: Send>(items: &[T], work: impl Fn(&T) -> Result<R, E> + Sync) -> Result<Vec<R>, E> {
    map_on(cores(), items, work)
}

/// As [`map`], for work that mostly waits. The error is that of the first item that fails, after which no more start.
pub fn map_on<T: Sync, R: Send, E: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let next = AtomicUsize::new(0);
    let attempt = |item| work(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed));
    let drain = || {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        places.map_while(|place| Some((place, attempt(items.get(place)?)))).collect::<Vec<_>>()
    };
    let mut done = std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads.min(items.len())).map(|_| scope.spawn(drain)).collect();
        let mut done = drain();
        done.extend(others.into_iter().flat_map(joined));
        done
    });
    done.sort_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result).collect()
}

pub fn both<A: Send, B, E: Send>(
    a: impl FnOnce() -> Result<A, E> + Send,
    b: impl FnOnce() -> Result<B, E>,
) -> Result<(A, B), E> {
    std::thread::scope(|scope| {
        let (a, b) = (scope.spawn(a), b());
        Ok((joined(a)?, b?))
    })
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8))
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
