//! Squeezes lanes into as few words as the keys seen so far allow.
//!
//! Each lane becomes a field: its distance from a base, in just enough bits, with headroom on both
//! sides. A constant lane takes none. A key outside the fields cannot be in the table, and to
//! insert one the table is packed again.

use fearless_simd::{Level, dispatch};

use crate::{id::ABSENT, lanes::Lane};

/// The least and greatest number in a lane, read as signed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Extent(i64, i64);

impl Extent {
    pub(super) const EMPTY: Self = Self(i64::MAX, i64::MIN);
    pub(super) const FULL: Self = Self(i64::MIN, i64::MAX);

    pub(super) fn including(self, level: Level, lane: &Lane) -> Self {
        let Self(mut low, mut high) = self;
        dispatch!(level, _ => {
            let (mut least, mut most) = (low, high);
            for &number in lane.get().unwrap_or(&[0]) {
                (least, most) = (least.min(number as i64), most.max(number as i64));
            }
            (low, high) = (least, most);
        });
        Self(low, high)
    }

    fn span(self) -> u64 {
        if self.0 <= self.1 { self.1.abs_diff(self.0) } else { 0 }
    }

    /// Enough for a quarter more, so that a drifting lane is packed again only as it multiplies.
    fn bits(self) -> u32 {
        self.span().saturating_add(self.span() / 4).bit_width()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
struct Field {
    base: u64,
    word: u32,
    shift: u8,
    bits: u8,
}

impl Field {
    #[inline(always)]
    fn mask(self) -> u64 {
        u64::MAX.checked_shr(u64::BITS - u32::from(self.bits)).unwrap_or(0)
    }

    /// Not zero if the field cannot hold `number`.
    #[inline(always)]
    fn excess(self, number: u64) -> u64 {
        number.wrapping_sub(self.base) & !self.mask()
    }
}

/// What to do with the bits that a word has to spare.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Spare {
    /// An array's size is 2 to the power of the bits used.
    Leave,
    /// Share them out as more headroom.
    Use,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub(super) struct Packing {
    /// One per key lane.
    fields: Box<[Field]>,
    words: usize,
}

impl Packing {
    /// The bits that a key of these extents needs.
    pub(super) fn bits(extents: &[Extent]) -> u32 {
        extents.iter().map(|extent| extent.bits()).fold(0, u32::saturating_add)
    }

    /// Puts the widest field first, each in the first word that has room.
    pub(super) fn new(extents: &[Extent], spare: Spare) -> Self {
        let mut fields = vec![Field::default(); extents.len()];
        let mut order: Vec<_> =
            (0..extents.len()).filter(|&lane| extents[lane].bits() > 0).collect();
        order.sort_by_key(|&lane| std::cmp::Reverse(extents[lane].bits()));
        // The bits used in each word, and its lanes.
        let mut words: Vec<(u32, Vec<usize>)> = Vec::new();
        for lane in order {
            let bits = extents[lane].bits();
            match words.iter_mut().find(|(used, _)| used + bits <= u64::BITS) {
                Some((used, lanes)) => (*used, _) = (*used + bits, lanes.push(lane)),
                None => words.push((bits, vec![lane])),
            }
        }
        for (word, (used, lanes)) in (0..).zip(&words) {
            let extra =
                if spare == Spare::Use { (u64::BITS - used) / lanes.len() as u32 } else { 0 };
            let mut shift = 0;
            for &lane in lanes {
                let bits = (extents[lane].bits() + extra) as u8;
                fields[lane] = Field { base: 0, word, shift, bits };
                shift += bits;
            }
        }
        for (field, extent) in fields.iter_mut().zip(extents) {
            field.base = (extent.0 as u64).wrapping_sub((field.mask() - extent.span()) / 2);
        }
        Self { fields: fields.into(), words: words.len().max(1) }
    }

    /// The words in a key. Zero only before the first key.
    pub(super) fn words(&self) -> usize {
        self.words
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        size_of_val(&*self.fields)
    }

    pub(super) fn holds(&self, extents: &[Extent]) -> bool {
        self.words > 0
            && extents.iter().enumerate().all(|(lane, &extent)| self.holds_lane(lane, extent))
    }

    pub(super) fn holds_lane(&self, lane: usize, extent: Extent) -> bool {
        self.fields.get(lane).is_some_and(|field| {
            let low = (extent.0 as u64).wrapping_sub(field.base);
            field.bits == 64
                || low.checked_add(extent.span()).is_some_and(|high| high <= field.mask())
        })
    }

    /// Writes the words of `len` keys, a column at a time. Says whether all keys fit; those that
    /// do not get words that are in range but meaningless.
    pub(super) fn pack(&self, level: Level, lanes: &[Lane], len: usize, words: &mut [u64]) -> bool {
        if self.fields.iter().all(|field| field.bits == 0) {
            words.fill(0);
        }
        // A word's first field is written, and its others are added.
        let fields = || self.fields.iter().copied().zip(lanes);
        let in_order = fields()
            .filter(|(field, _)| field.shift == 0)
            .chain(fields().filter(|(field, _)| field.shift != 0));
        let mut excess = 0;
        for (field, lane) in in_order {
            let words = &mut words[field.word as usize * len..][..len];
            excess |= pack_field(level, field, lane.get(), words);
        }
        excess == 0
    }

    /// Marks the keys that do not fit as absent.
    pub(super) fn rule_out(&self, lanes: &[Lane], ids: &mut [u32]) {
        for (field, lane) in self.fields.iter().zip(lanes) {
            match lane.get() {
                Some(numbers) => {
                    let mask = |number| if field.excess(number) == 0 { 0 } else { ABSENT };
                    ids.iter_mut().zip(numbers).for_each(|(id, &number)| *id |= mask(number));
                }
                None if field.excess(0) != 0 => ids.fill(ABSENT),
                None => {}
            }
        }
    }

    /// The lanes of `len` keys, whose `n`th words are `words(n)`.
    pub(super) fn unpack<W: Iterator<Item = u64>>(
        &self,
        len: usize,
        words: impl Fn(usize) -> W,
        lanes: &mut [Lane],
    ) {
        let mut column = Vec::with_capacity(len);
        for word in 0..self.words {
            column.clear();
            column.extend(words(word));
            let is_here =
                |field: &Field| field.word as usize == word && (field.bits > 0 || field.base != 0);
            for (field, lane) in
                self.fields.iter().zip(&mut *lanes).filter(|(field, _)| is_here(field))
            {
                let (shift, mask, base) = (field.shift, field.mask(), field.base);
                for (number, word) in lane.fill(len).iter_mut().zip(&column) {
                    *number = (word >> shift & mask).wrapping_add(base);
                }
            }
        }
    }
}

/// Returns the excess of all `numbers`.
fn pack_field(level: Level, field: Field, numbers: Option<&[u64]>, words: &mut [u64]) -> u64 {
    let (base, mask, shift) = (field.base, field.mask(), field.shift);
    let Some(numbers) = numbers else {
        let bits = (base.wrapping_neg() & mask) << shift;
        match (field.bits, shift) {
            (0, _) => {}
            (_, 0) => words.fill(bits),
            _ => words.iter_mut().for_each(|word| *word |= bits),
        }
        return field.excess(0);
    };
    dispatch!(level, _ => {
        let mut seen = 0;
        if shift == 0 && field.bits > 0 {
            for (word, number) in words.iter_mut().zip(numbers) {
                seen |= number.wrapping_sub(base);
                *word = number.wrapping_sub(base) & mask;
            }
        } else {
            for (word, number) in words.iter_mut().zip(numbers) {
                seen |= number.wrapping_sub(base);
                *word |= (number.wrapping_sub(base) & mask) << shift;
            }
        }
        seen & !mask
    })
}
