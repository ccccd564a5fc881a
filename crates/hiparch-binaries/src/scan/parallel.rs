//! Spreads work of uneven size over the thread pool.

use std::sync::Mutex;

use rayon::prelude::*;

/// Maps `items` on up to `most` threads. They are started in order, so the largest should come
/// first; the results are in any order. One item is mapped in place, without starting the pool.
pub(super) fn map<T: Send, R: Send>(
    items: Vec<T>,
    most: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let most = most.min(items.len());
    if most <= 1 {
        return items.into_iter().map(work).collect();
    }
    let queue = Mutex::new(items.into_iter());
    let next = || queue.lock().ok()?.next();
    (0..most.min(rayon::current_num_threads()))
        .into_par_iter()
        .with_max_len(1)
        .flat_map_iter(|_| std::iter::from_fn(next).map(&work))
        .collect()
}
