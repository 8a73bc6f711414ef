//! The loop behind every lookup that is a plain load.

use prefetch_index::prefetch_index;

use super::lines::PREFETCH_KEYS;

/// Up to this size, asking for words ahead costs more than it saves. Set by `cargo xtask bench keys`.
pub(super) const CACHED_BYTES: usize = 1 << 20;
/// Keys to a cache line of 64-bit input.
const STEP: usize = 8;
const LINE_BYTES: usize = 64;

/// Writes `load` of each of `keys` to `results`.
///
/// This loop waits on no stream, so it is the time to fetch the rows after `input`, where the next
/// piece usually is. Without that, reading the keys from memory takes a third of a small table's time.
#[inline(never)]
pub(crate) fn gather<K: Copy, R>(
    keys: &[K],
    results: &mut [R],
    input: &[u8],
    load: impl Fn(K) -> R,
) {
    let ((steps, tail), (result_steps, result_tail)) =
        (keys.as_chunks::<STEP>(), results.as_chunks_mut::<STEP>());
    let step_bytes = input.len() / steps.len().max(1);
    for (step, (keys, results)) in steps.iter().zip(result_steps).enumerate() {
        fetch_after(input, step, step_bytes);
        results.iter_mut().zip(keys).for_each(|(result, &key)| *result = load(key));
    }
    result_tail.iter_mut().zip(tail).for_each(|(result, &key)| *result = load(key));
}

/// As [`gather`], for `items` that are not in cache. More loads can be asked for than waited on.
#[inline(never)]
pub(super) fn gather_far<K: Copy, T: Copy>(
    keys: &[K],
    results: &mut [T],
    input: &[u8],
    items: &[T],
    place: impl Fn(K) -> usize,
) {
    let (first, ahead) = keys.split_at(PREFETCH_KEYS.min(keys.len()));
    first.iter().for_each(|&key| prefetch_index(items, place(key)));
    let (steps, step_bytes) = (ahead.as_chunks::<STEP>().0, input.len() * STEP / keys.len().max(1));
    let pairs = keys.as_chunks::<STEP>().0.iter().zip(results.as_chunks_mut::<STEP>().0);
    for (step, (later, (keys, results))) in steps.iter().zip(pairs).enumerate() {
        fetch_after(input, step, step_bytes);
        later.iter().for_each(|&key| prefetch_index(items, place(key)));
        results.iter_mut().zip(keys).for_each(|(result, &key)| *result = items[place(key)]);
    }
    let done = steps.len() * STEP;
    gather(&keys[done..], &mut results[done..], &[], |key| items[place(key)]);
}

/// Asks for one step's share of the bytes after `input`, which is two lines for wide keys.
#[inline(always)]
fn fetch_after(input: &[u8], step: usize, step_bytes: usize) {
    if !input.is_empty() {
        prefetch_index(input, input.len() + step * step_bytes);
    }
    if step_bytes > LINE_BYTES {
        prefetch_index(input, input.len() + step * step_bytes + LINE_BYTES);
    }
}
