//! The lanes of short strings, a vector of strings at a time.
//!
//! As many short strings as a vector has lanes lie within two vectors of bytes, whether they are
//! stored end to end or inside views. One byte shuffle then reverses each into its own lane:
//!
//! ```text
//! window   a b c | d | e f ..        lanes   c b a 1 0 0 0 0 | d 1 0 0 0 0 0 0 | f e 1 0 ..
//! ```
//!
//! This takes numbers to be little-endian.

use arrow_buffer::ArrowNativeType;
use fearless_simd::prelude::*;
use prefetch_index::prefetch_index;

/// How far ahead the input is asked for. Set by `cargo xtask bench keys`.
pub(super) const PREFETCH_BYTES: usize = 4096;
/// The longest string that a view holds itself.
pub(super) const INLINE_BYTES: usize = 12;

/// Where some strings lie in a window. Each number fills all bytes of its string's lane.
#[derive(Clone, Copy)]
struct Bounds<S: Simd> {
    simd: S,
    ends: S::u8s,
    lens: S::u8s,
}

impl<S: Simd> Bounds<S> {
    #[inline(always)]
    fn new(simd: S, ends: S::u64s, lens: S::u64s) -> Self {
        let low_bytes = S::u8s::from_fn(simd, |byte| byte as u8 & 8);
        Self {
            simd,
            ends: ends.to_bytes().swizzle_dyn_within_blocks(low_bytes),
            lens: lens.to_bytes().swizzle_dyn_within_blocks(low_bytes),
        }
    }

    /// The low lanes for `half` 0, and the high ones for 1. `read` picks bytes from the window.
    #[inline(always)]
    fn store(self, half: u8, lanes: &mut [u64], read: impl Fn(S::u8s) -> S::u8s) {
        let from_end = S::u8s::from_fn(self.simd, |byte| byte as u8 % 8 + 8 * half);
        let (one, zero) = (S::u8s::splat(self.simd, 1), S::u8s::splat(self.simd, 0));
        let marker = from_end.simd_eq(self.lens).select(one, zero);
        let bytes = from_end.simd_lt(self.lens).select(read(self.ends - from_end - one), marker);
        S::u64s::from_bytes(bytes).store_slice(lanes);
    }

    /// Stores the low lanes, and the high ones if they are wanted.
    #[inline(always)]
    fn store_both(self, [first, second]: [S::u8s; 2], lows: &mut [u64], highs: Option<&mut [u64]>) {
        self.store(
            0,
            lows,
            #[inline(always)]
            |places| first.concat_swizzle_dyn(second, places),
        );
        if let Some(highs) = highs {
            self.store(
                1,
                highs,
                #[inline(always)]
                |places| first.concat_swizzle_dyn(second, places),
            );
        }
    }
}

/// Encodes the strings between `offsets` but for the last few, and those near the end of `data`,
/// and says how many. They have under 8 bytes if `highs` is empty, and otherwise under 16.
#[inline(always)]
pub(super) fn end_to_end<S: Simd, O: ArrowNativeType>(
    simd: S,
    offsets: &[O],
    data: &[u8],
    lows: &mut [u64],
    highs: &mut [u64],
) -> usize {
    let (lanes, bytes) = (S::u64s::LEN, S::u8s::LEN);
    let pairs = offsets.chunks_exact(lanes).zip(offsets[1..].chunks_exact(lanes));
    let (mut highs, mut done) = (highs.chunks_exact_mut(lanes), 0);
    for ((starts, ends), lows) in pairs.zip(lows.chunks_exact_mut(lanes)) {
        let first = starts[0].as_usize();
        let Some(window) = data.get(first..first + 2 * bytes) else { break };
        prefetch_index(offsets, offsets.len() + done);
        prefetch_index(window, PREFETCH_BYTES);
        let starts = S::u64s::from_fn(simd, |lane| starts[lane].as_usize() as u64);
        let ends = S::u64s::from_fn(simd, |lane| ends[lane].as_usize() as u64);
        let bounds = Bounds::new(simd, ends - first as u64, ends - starts);
        let front = S::u8s::from_slice(simd, &window[..bytes]);
        if let Some(highs) = highs.next() {
            prefetch_index(window, PREFETCH_BYTES + bytes);
            let back = S::u8s::from_slice(simd, &window[bytes..]);
            bounds.store_both([front, back], lows, Some(highs));
        } else {
            bounds.store(
                0,
                lows,
                #[inline(always)]
                |places| front.swizzle_dyn(places),
            );
        }
        done += lanes;
    }
    done
}

/// Encodes `views`, which come in eights, as if all held their own strings, and gives the longest
/// length among them. `highs` may be empty.
#[inline(always)]
pub(super) fn inline_views<S: Simd>(
    simd: S,
    views: &[u128],
    lows: &mut [u64],
    highs: &mut [u64],
) -> usize {
    let lanes = S::u64s::LEN;
    let starts = S::u64s::from_fn(simd, |view| 16 * view as u64 + 4);
    let (mut highs, mut longest) = (highs.chunks_exact_mut(lanes), S::u64s::splat(simd, 0));
    let windows = bytemuck::cast_slice::<_, u64>(views).chunks_exact(2 * lanes);
    for (window, lows) in windows.zip(lows.chunks_exact_mut(lanes)) {
        prefetch_index(window, PREFETCH_BYTES / 8);
        prefetch_index(window, PREFETCH_BYTES / 8 + lanes);
        let front = S::u64s::from_slice(simd, &window[..lanes]);
        let back = S::u64s::from_slice(simd, &window[lanes..]);
        let lens = front.unzip_low(back) & u64::from(u32::MAX);
        longest = longest.max(lens);
        let bounds = Bounds::new(simd, starts + lens, lens);
        bounds.store_both([front.to_bytes(), back.to_bytes()], lows, highs.next());
    }
    longest.reduce_max() as usize
}
