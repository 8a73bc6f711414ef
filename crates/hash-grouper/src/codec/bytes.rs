//! Strings and binaries, in every layout.
//!
//! Most short strings are [shuffled](super::short) into their lanes. The others are read with one
//! load that *ends* where the string does, and so never passes the end of its buffer. What comes
//! before the string is masked off.

use std::{ops::Range, sync::LazyLock};

use arrow_array::{Array, cast::AsArray};
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use fearless_simd::{Simd, dispatch};
use prefetch_index::prefetch_index;

use super::{
    long::Hasher,
    short::{self, INLINE_BYTES, PREFETCH_BYTES},
    spans::{Listed, Span, Spans, offsets, views},
};
use crate::{
    Options,
    keys::Rows,
    lanes::{LONG, Lane, Lanes, OFFSET_BITS, SHORT_BYTES, Shape, long_len},
    table::random_seed,
};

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
        static SEED: LazyLock<u64> = LazyLock::new(random_seed);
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
            dispatch!(level, simd => by_length(simd, spans, rows.clone(), hash, mask, lanes))
        }
        Rows::List(rows) => {
            dispatch!(level, simd => by_length(simd, Listed(spans, rows), 0..rows.len(), hash, mask, lanes))
        }
    }
}

/// Takes the cheapest loop that suits the longest string.
#[inline(always)]
fn by_length<'a>(
    simd: impl Simd,
    spans: impl Spans<'a>,
    rows: Range<usize>,
    hash: TextHash,
    mask: u64,
    lanes: ByteLanes,
) {
    let (count, lows) = (rows.len(), lanes.lows.fill(rows.len()));
    let (longest, done) = match spans
        .views(rows.clone())
        .and_then(|views| inline_views(simd, views, lows, lanes.highs))
    {
        Some(longest) => (longest, count / 8 * 8),
        None => (all_bits(spans.lens(rows.clone())), 0),
    };
    let highs = if longest < 8 {
        lanes.highs.clear();
        &mut []
    } else {
        lanes.highs.fill(count)
    };
    if longest <= SHORT_BYTES {
        let done = done.max(spans.shuffle(simd, rows.clone(), lows, highs));
        let rest = lows[done..].iter_mut().zip(spans.spans(rows.start + done..rows.end));
        if highs.is_empty() {
            for (low, span) in rest {
                let (kept, marker) = SHORT[span.len % 8];
                *low = u64::from_be_bytes(ending(&span.bytes[..span.end])) & kept as u64
                    | marker as u64;
            }
        } else {
            for ((low, span), high) in rest.zip(&mut highs[done..]) {
                (*low, *high) = short(&span.bytes[..span.end], span.len);
            }
        }
        return;
    }
    let numbers = lows.iter_mut().zip(highs);
    let hasher = match hash {
        TextHash::Seeded(seed) => Some(Hasher::new(simd, seed)),
        TextHash::Skip => None,
    };
    let first_buffer = lanes.buffers.len();
    lanes.buffers.extend(spans.buffers());
    for (((low, high), place), Span { bytes, end, len, buffer }) in
        numbers.zip(lanes.places.fill(count)).zip(spans.spans(rows))
    {
        let start = end - len;
        prefetch_index(bytes, start + PREFETCH_BYTES);
        prefetch_index(bytes, start + PREFETCH_BYTES + len / 2);
        *place = ((first_buffer + buffer) as u64) << OFFSET_BITS | start as u64;
        (*low, *high) = match hasher {
            _ if len <= SHORT_BYTES => short(&bytes[..end], len),
            Some(hasher) => (hasher.hash(&bytes[start..], len) & mask, LONG | len as u64),
            None => (0, LONG | len as u64),
        };
    }
}

/// As the limits are one below a power of two, the bits of all lengths are as good as their maximum.
#[inline(always)]
fn all_bits(lens: impl Iterator<Item = usize>) -> usize {
    let mut bits = 0;
    for len in lens {
        bits |= len;
    }
    bits
}

/// Encodes whole eights of `views` if all hold their own strings, and then gives the longest length.
///
/// Views are wide, so it finds that out as it goes, with the first and last as its guide.
#[inline(always)]
fn inline_views(
    simd: impl Simd,
    views: &[u128],
    lows: &mut [u64],
    highs: &mut Lane,
) -> Option<usize> {
    let ends = views.iter().take(1).chain(views.iter().rev().take(8));
    let mut longest = ends.map(|&view| view as u32 as usize).max()?;
    let eights = &views[..views.len() / 8 * 8];
    if longest < 8 {
        longest = longest.max(short::inline_views(simd, eights, lows, &mut []));
    }
    if (8..=INLINE_BYTES).contains(&longest) {
        longest = longest.max(short::inline_views(simd, eights, lows, highs.fill(views.len())));
    }
    (longest <= INLINE_BYTES).then_some(longest)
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
