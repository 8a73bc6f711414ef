//! Makes equal floats equal bits.

use crate::Floats;

/// The layout of a float of some width.
#[derive(Clone, Copy)]
pub(super) struct Format {
    /// Every bit but the sign.
    magnitude: u64,
    infinity: u64,
    quiet_bit: u64,
}

impl Format {
    pub(super) const HALF: Self = Self::new(16, 10);
    pub(super) const SINGLE: Self = Self::new(32, 23);
    pub(super) const DOUBLE: Self = Self::new(64, 52);

    const fn new(bits: u32, mantissa: u32) -> Self {
        let magnitude = (1 << (bits - 1)) - 1;
        Self {
            magnitude,
            infinity: magnitude >> mantissa << mantissa,
            quiet_bit: 1 << (mantissa - 1),
        }
    }

    #[inline(always)]
    pub(super) fn canonical(self, bits: u64, floats: Floats) -> u64 {
        match bits & self.magnitude {
            0 if floats != Floats::Bits => 0,
            magnitude if magnitude > self.infinity && floats == Floats::MergeZerosAndNans => {
                self.infinity | self.quiet_bit
            }
            _ => bits,
        }
    }
}
