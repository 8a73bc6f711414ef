//! Strings and binaries, in every layout.
//!
//! A short string is read with one load that *ends* where the string does, and so never passes
//! the end of its buffer. What comes before the string is masked off.

use std::{
    hash::{BuildHasher, Hasher},
    ops::Range,
    sync::LazyLock,
};

use arrow_array::{Array, cast::AsArray};
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use fearless_simd::dispatch;
use foldhash::fast::{FixedState, RandomState};

use prefetch_index::prefetch_index;

use super::spans::{Listed, Span, Spans, offsets, views};
use crate::{
    Options,
    keys::Rows,
    lanes::{LONG, Lane, Lanes, OFFSET_BITS, SHORT_BYTES, Shape, long_len},
};

/// How far ahead the strings are asked for. Set by `cargo xtask bench keys`.
const PREFETCH_BYTES: usize = 4096;

/// How to hash long strings.
#[derive(Debug, Clone, Copy)]
pub(crate) enum TextHash {
    Seeded(u64),
    /// The caller's hashes will be used.
    Skip,
}

impl TextHash {
    /// One random seed for all tables, so that keys can move between them without being hashed
    /// again. Each table mixes in a seed of its own.
    pub(crate) fn of_process() -> Self {
        static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::default().hash_one(0));
        Self::Seeded(*SEED)
    }
}

pub(super) struct ByteLanes<'a> {
    pub(super) lows: &'a mut Lane,
    pub(super) highs: &'a mut Lane,
    pub(super) places: &'a mut Lane,
    pub(super) buffers: &'a mut Vec<Buffer>,
}

pub(super) fn encode(
    array: &dyn Array,
    rows: &Rows,
    options: &Options,
    hash: TextHash,
    lanes: ByteLanes,
) {
    match array.data_type() {
        DataType::Utf8 => by_rows(offsets(array.as_string::<i32>()), rows, options, hash, lanes),
        DataType::Binary => by_rows(offsets(array.as_binary::<i32>()), rows, options, hash, lanes),
        DataType::LargeUtf8 => {
            by_rows(offsets(array.as_string::<i64>()), rows, options, hash, lanes)
        }
        DataType::LargeBinary => {
            by_rows(offsets(array.as_binary::<i64>()), rows, options, hash, lanes)
        }
        DataType::Utf8View => by_rows(views(array.as_string_view()), rows, options, hash, lanes),
        DataType::BinaryView => by_rows(views(array.as_binary_view()), rows, options, hash, lanes),
        _ => by_rows(array.as_fixed_size_binary(), rows, options, hash, lanes),
    }
}

fn by_rows<'a>(
    spans: impl Spans<'a>,
    rows: &Rows,
    options: &Options,
    hash: TextHash,
    lanes: ByteLanes,
) {
    let (level, mask) = (options.simd, options.switches().hash_mask);
    match rows {
        Rows::Range(rows) => {
            dispatch!(level, _ => by_length(spans, rows.clone(), hash, mask, lanes))
        }
        Rows::List(rows) => {
            dispatch!(level, _ => by_length(Listed(spans, rows), 0..rows.len(), hash, mask, lanes))
        }
    }
}

/// Takes the cheapest loop that suits the longest string.
#[inline(always)]
fn by_length<'a>(
    spans: impl Spans<'a>,
    rows: Range<usize>,
    hash: TextHash,
    mask: u64,
    lanes: ByteLanes,
) {
    if spans.views(rows.clone()).is_some_and(|views| inline_views(views, lanes.lows, lanes.highs)) {
        return;
    }
    // As the limits are one below a power of two, the lengths' bits are as good as their maximum.
    let mut longest = 0;
    for len in spans.lens(rows.clone()) {
        longest |= len;
    }
    let (count, lows) = (rows.len(), lanes.lows.fill(rows.len()));
    if longest < 8 {
        for (low, span) in lows.iter_mut().zip(spans.spans(rows)) {
            let (kept, marker) = SHORT[span.len % 8];
            *low = u64::from_be_bytes(ending(span.bytes)) & kept as u64 | marker as u64;
        }
        return;
    }
    let numbers = lows.iter_mut().zip(lanes.highs.fill(count));
    if longest <= SHORT_BYTES {
        for ((low, high), span) in numbers.zip(spans.spans(rows)) {
            (*low, *high) = short(span.bytes, span.len);
        }
        return;
    }
    let first_buffer = lanes.buffers.len();
    lanes.buffers.extend(spans.buffers());
    for (((low, high), place), Span { bytes, len, buffer }) in
        numbers.zip(lanes.places.fill(count)).zip(spans.spans(rows))
    {
        let start = bytes.len() - len;
        prefetch_index(bytes, start + PREFETCH_BYTES);
        *place = ((first_buffer + buffer) as u64) << OFFSET_BITS | start as u64;
        (*low, *high) = match hash {
            _ if len <= SHORT_BYTES => short(bytes, len),
            TextHash::Seeded(seed) => (hash_bytes(seed, &bytes[start..]) & mask, LONG | len as u64),
            TextHash::Skip => (0, LONG | len as u64),
        };
    }
}

/// Encodes views that hold their own strings, and says whether all did. With no load that depends
/// on a view, this vectorises.
#[inline(always)]
fn inline_views(views: &[[u64; 2]], lows: &mut Lane, highs: &mut Lane) -> bool {
    const INLINE_BYTES: u64 = 12;
    let len = |view: &[u64; 2]| view[0] % (1 << 32);
    if views.first().is_none_or(|view| len(view) > INLINE_BYTES) {
        return false;
    }
    let (mut longest, numbers) =
        (0, lows.fill(views.len()).iter_mut().zip(highs.fill(views.len())));
    for ((low, high), view) in numbers.zip(views) {
        longest = len(view).max(longest);
        // All twelve bytes under the marker, and then a 128-bit shift to drop those not in use.
        let (upper, lower) =
            ((1 << 32) + u64::from(view[0].swap_bytes() as u32), view[1].swap_bytes());
        let unused = 8 * INLINE_BYTES.saturating_sub(len(view));
        let (shift, is_wide) = (unused % 64, unused < 64);
        *low = if is_wide { lower >> shift | upper << 1 << (63 - shift) } else { upper >> shift };
        *high = if is_wide { upper >> shift } else { 0 };
    }
    if longest < 8 {
        highs.clear();
    }
    longest <= INLINE_BYTES
}

/// For each length, the bits that are the string's and the marker above them.
static SHORT: [(u128, u128); SHORT_BYTES + 1] = {
    let mut table = [(0, 0); SHORT_BYTES + 1];
    let mut len = 0;
    while len <= SHORT_BYTES {
        table[len] = ((1 << (8 * len)) - 1, 1 << (8 * len));
        len += 1;
    }
    table
};

/// The lanes of the string that is the last `len` of `bytes`.
#[inline(always)]
fn short(bytes: &[u8], len: usize) -> (u64, u64) {
    let (kept, marker) = SHORT[len % SHORT.len()];
    let number = u128::from_be_bytes(ending(bytes)) & kept | marker;
    (number as u64, (number >> 64) as u64)
}

/// The last `N` of `bytes`, with zeros in front if there are fewer.
#[inline(always)]
fn ending<const N: usize>(bytes: &[u8]) -> [u8; N] {
    #[cold]
    #[inline(never)]
    fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
        let mut padded = [0; N];
        padded[N - bytes.len()..].copy_from_slice(bytes);
        padded
    }
    prefetch_index(bytes, bytes.len() + PREFETCH_BYTES);
    bytes.last_chunk().copied().unwrap_or_else(|| padded(bytes))
}

#[inline(always)]
fn hash_bytes(seed: u64, bytes: &[u8]) -> u64 {
    let mut hasher = FixedState::with_seed(seed).build_hasher();
    hasher.write(bytes);
    hasher.finish()
}

/// Gives every long string its row's hash.
pub(super) fn supply_hashes(shape: &Shape, hashes: &[u64], rows: &Rows, lanes: &mut Lanes) {
    for &high in &shape.text_lanes {
        let [lows, highs] = &mut lanes.lanes[high - 1..=high] else { continue };
        let Some(highs) = highs.get() else { continue };
        for (position, (low, &high)) in lows.edit(rows.len()).iter_mut().zip(highs).enumerate() {
            *low = if long_len(high) > 0 { hashes[rows.row(position)] } else { *low };
        }
    }
}
