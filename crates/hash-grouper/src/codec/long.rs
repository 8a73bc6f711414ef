//! The hash of a long string.
//!
//! A hasher that loops over a string mispredicts its end, which on strings of mixed lengths costs
//! more than the hashing. This one takes 128 bytes at a time and masks off what is past the end,
//! so nearly all keys take the same path. Each stride is summed as in NH, the core of UMAC: add a
//! secret to each 32-bit word, multiply the words in pairs, and add up the products. Two strides
//! that differ get one sum for at most one secret in 2^32.

use fearless_simd::{prelude::*, u8x64, u32x16, u64x8};

use crate::table::hash::mix;

const VECTOR_BYTES: usize = 64;
const STRIDE: usize = 2 * VECTOR_BYTES;

/// A stride of ones and then one of zeros, from which a mask of any length is one load.
static MASKS: [[u8; STRIDE]; 2] = [[u8::MAX; STRIDE], [0; STRIDE]];

#[derive(Clone, Copy)]
pub(super) struct Hasher<S: Simd> {
    seed: u64,
    secrets: [u32x16<S>; 2],
}

impl<S: Simd> Hasher<S> {
    #[inline(always)]
    pub(super) fn new(simd: S, seed: u64) -> Self {
        // The mix of two equal numbers is zero, which a small seed must not make a secret.
        let stirred = mix(seed, 0x243f_6a88_85a3_08d3);
        let secret = |word: usize| (mix(stirred, word as u64) >> 32) as u32;
        Self {
            seed,
            secrets: [
                u32x16::from_fn(simd, secret),
                u32x16::from_fn(simd, |word| secret(16 + word)),
            ],
        }
    }

    /// The hash of the first `len` of `bytes`. The length itself is left to the key's other lane.
    #[inline(always)]
    pub(super) fn hash(self, mut bytes: &[u8], mut len: usize) -> u64 {
        let mut hash = self.seed;
        while len > STRIDE {
            hash = mix(hash, self.sum(bytes, STRIDE));
            (bytes, len) = (&bytes[STRIDE..], len - STRIDE);
        }
        hash ^ if bytes.len() >= STRIDE {
            self.sum(bytes, len)
        } else {
            self.sum(&padded(bytes), len)
        }
    }

    /// The sum of the first `len` of `bytes`, which has a whole stride.
    #[inline(always)]
    fn sum(self, bytes: &[u8], len: usize) -> u64 {
        let (simd, masks) = (self.secrets[0].simd, &MASKS.as_flattened()[STRIDE - len..][..STRIDE]);
        let mut sums = u64x8::splat(simd, 0);
        for (secret, start) in self.secrets.into_iter().zip([0, VECTOR_BYTES]) {
            let [bytes, mask] = [&bytes[start..][..VECTOR_BYTES], &masks[start..][..VECTOR_BYTES]];
            let kept = u8x64::from_slice(simd, bytes) & u8x64::from_slice(simd, mask);
            let pairs: u64x8<S> = (u32x16::from_bytes(kept) + secret).bitcast();
            sums += (pairs & u64::from(u32::MAX)) * (pairs >> 32);
        }
        sums.reduce_sum()
    }
}

/// For the end of a buffer.
#[cold]
#[inline(never)]
fn padded(bytes: &[u8]) -> [u8; STRIDE] {
    let mut padded = [0; STRIDE];
    padded[..bytes.len()].copy_from_slice(bytes);
    padded
}
