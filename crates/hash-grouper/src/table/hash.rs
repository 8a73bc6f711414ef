//! The seeded mix, and the parts of a hash.
//!
//! ```text
//!  63            32 31   24 23    19     8
//! |  line, shard    |  tag  | flag |      |      a Bloom mask takes bits 8 to 31
//! ```

use fearless_simd::{Level, dispatch};

/// Mixes `word` into `hash`, which starts as the seed.
///
/// The shifts bring high bits down and the multiplies spread low ones upwards, so keys that differ
/// only at one end, such as small integers or round floats, still fill the table evenly.
/// Every step can be undone, so two words never give one hash.
#[inline(always)]
pub(crate) fn mix(hash: u64, word: u64) -> u64 {
    let seeded = hash ^ word;
    let spread = (seeded ^ seeded >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (spread ^ spread >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// Hashes keys that are given a column at a time. `None` is a column of zeros.
pub(crate) fn hash_columns<'a>(
    level: Level,
    seed: u64,
    columns: impl Iterator<Item = Option<&'a [u64]>>,
    hashes: &mut [u64],
) {
    let mut columns = columns.peekable();
    dispatch!(level, _ => {
        match columns.next_if(Option::is_some).flatten() {
            Some(words) => {
                for (hash, &word) in hashes.iter_mut().zip(words) {
                    *hash = mix(seed, word);
                }
            }
            None => hashes.fill(seed),
        }
        for words in &mut columns {
            match words {
                Some(words) => {
                    for (hash, &word) in hashes.iter_mut().zip(words) {
                        *hash = mix(*hash, word);
                    }
                }
                None => {
                    for hash in hashes.iter_mut() {
                        *hash = mix(*hash, 0);
                    }
                }
            }
        }
    });
}

/// Where `hash` falls among `len` places, for a power of two up to 2^32.
#[inline(always)]
pub(crate) fn home(hash: u64, len: usize) -> usize {
    (hash >> 32) as usize & (len - 1)
}

/// Never zero, which marks an empty slot.
#[inline(always)]
pub(super) fn tag(hash: u64) -> u8 {
    ((hash >> 24) as u8).max(1)
}

/// Which of a line's 32 overflow flags is the key's.
#[inline(always)]
pub(super) fn flag(hash: u64) -> u32 {
    (hash >> 19) as u32 % 32
}

/// Four bits of a word, or fewer where they coincide.
#[inline(always)]
pub(super) fn bloom_mask(hash: u64) -> u64 {
    1 << (hash >> 8 & 63) | 1 << (hash >> 14 & 63) | 1 << (hash >> 20 & 63) | 1 << (hash >> 26 & 63)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_tables_are_addressed_in_full() {
        for bits in [0, 1, 26, 29, 31] {
            let len = 1 << bits;
            assert_eq!((home(0, len), home(u64::MAX, len)), (0, len - 1));
            let upper_half = (0..10_000).filter(|&key| 2 * home(mix(1, key), len) >= len).count();
            assert!(bits == 0 || (4_800..5_200).contains(&upper_half), "2^{bits} lines");
        }
    }
}
