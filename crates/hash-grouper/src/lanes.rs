//! Keys of any type as columns of 64-bit numbers. This is all that a table sees.
//!
//! Two keys are equal if and only if their key lanes are, and their long strings. Lanes depend on
//! a key's value alone: not on its encoding, nor on any table.
//!
//! | Column | Key lanes |
//! |---|---|
//! | Fixed width | One per eight bytes. A null is zeros, and a bit in a null lane |
//! | String of up to 15 bytes | Two: the 128-bit big-endian number `0x01, bytes...`. A null is zero |
//! | Longer string | Two: its hash, and `LONG` with its length. A *place* lane says where its bytes are |
//!
//! Big-endian order gives strings such as `id001` to `id100` a narrow range, so that they pack.

use arrow_buffer::{Buffer, ScalarBuffer};

use crate::keys::Rows;

/// Marks a long string in its high lane. Short ones reach bit 56 at most.
pub(crate) const LONG: u64 = 1 << 62;
pub(crate) const SHORT_BYTES: usize = 15;
/// A place is a buffer's number above this many bits of offset.
pub(crate) const OFFSET_BITS: u32 = 40;

/// Which lanes there are. The key lanes come first, then the place lanes.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Shape {
    pub(crate) key_lanes: usize,
    /// The high lane of each string column. The `n`th has the `n`th place lane.
    pub(crate) text_lanes: Vec<usize>,
}

/// One number per row.
#[derive(Debug, Default)]
pub(crate) struct Lane {
    state: State,
    own: Vec<u64>,
}

#[derive(Debug, Default)]
enum State {
    /// All zero, at no cost: the usual state of null lanes, place lanes and high lanes.
    #[default]
    Zero,
    Shared(ScalarBuffer<u64>),
    Own(usize),
}

impl Lane {
    /// The numbers, unless they are known to be zero.
    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&[u64]> {
        match &self.state {
            State::Zero => None,
            State::Shared(numbers) => Some(numbers),
            State::Own(len) => Some(&self.own[..*len]),
        }
    }

    #[inline(always)]
    pub(crate) fn at(&self, position: usize) -> u64 {
        self.get().map_or(0, |numbers| numbers[position])
    }

    pub(crate) fn clear(&mut self) {
        self.state = State::Zero;
    }

    pub(crate) fn share(&mut self, numbers: ScalarBuffer<u64>) {
        self.state = State::Shared(numbers);
    }

    /// Room for `len` numbers, all of which must then be written.
    #[inline]
    pub(crate) fn fill(&mut self, len: usize) -> &mut [u64] {
        self.state = State::Own(len);
        room(&mut self.own, len)
    }

    /// The `len` numbers as they are, to be changed.
    pub(crate) fn edit(&mut self, len: usize) -> &mut [u64] {
        let state = std::mem::take(&mut self.state);
        let numbers = self.fill(len);
        match state {
            State::Zero => numbers.fill(0),
            State::Shared(shared) => numbers.copy_from_slice(&shared),
            State::Own(_) => {}
        }
        numbers
    }

    pub(crate) fn gather(&mut self, from: &Self, rows: &Rows) {
        match from.get() {
            Some(numbers) => rows.gather(numbers, self.fill(rows.len()), |number| number),
            None => self.clear(),
        }
    }
}

/// The first `len` items of a reused vector, with whatever they held.
#[inline(always)]
pub(crate) fn room<T: Copy + Default>(items: &mut Vec<T>, len: usize) -> &mut [T] {
    if items.len() < len {
        items.resize(len, T::default());
    }
    &mut items[..len]
}

/// Some keys.
#[derive(Debug, Default)]
pub(crate) struct Lanes {
    pub(crate) len: usize,
    /// At least those of the shape.
    pub(crate) lanes: Vec<Lane>,
    /// What the places point into.
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) input: Option<Buffer>,
}

impl Lanes {
    /// Makes these `len` keys of all zeros.
    pub(crate) fn reset(&mut self, shape: &Shape, len: usize) {
        self.release();
        let count = shape.key_lanes + shape.text_lanes.len();
        self.lanes.resize_with(count.max(self.lanes.len()), Lane::default);
        self.len = len;
    }

    /// Lets go of the caller's arrays.
    pub(crate) fn release(&mut self) {
        self.lanes.iter_mut().for_each(Lane::clear);
        self.buffers.clear();
        self.input = None;
    }

    /// Makes these the keys at `positions` of `from`.
    pub(crate) fn gather(&mut self, shape: &Shape, from: &Self, positions: &[u32]) {
        self.reset(shape, positions.len());
        self.lanes
            .iter_mut()
            .zip(&from.lanes)
            .for_each(|(lane, from)| lane.gather(from, &Rows::List(positions)));
        self.buffers.clone_from(&from.buffers);
    }

    pub(crate) fn keys(&self, shape: &Shape) -> &[Lane] {
        &self.lanes[..shape.key_lanes]
    }

    /// The string columns that may hold long strings.
    #[inline(always)]
    pub(crate) fn texts<'a>(&'a self, shape: &'a Shape) -> impl Iterator<Item = Text<'a>> + Clone {
        shape.text_lanes.iter().zip(&self.lanes[shape.key_lanes..]).filter_map(|(&high, places)| {
            Some(Text {
                highs: self.lanes[high].get()?,
                places: places.get()?,
                buffers: &self.buffers,
            })
        })
    }

    /// The caller's own bytes of the first column, if it is of fixed width and none were skipped.
    pub(crate) fn input(&self) -> &[u8] {
        self.input.as_deref().unwrap_or_default()
    }

    pub(crate) fn has_long(&self, shape: &Shape) -> bool {
        self.texts(shape).next().is_some()
    }
}

/// The long strings of one column.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub(crate) highs: &'a [u64],
    pub(crate) places: &'a [u64],
    pub(crate) buffers: &'a [Buffer],
}

impl<'a> Text<'a> {
    /// The string at `position` if it is long, and otherwise nothing.
    #[inline(always)]
    pub(crate) fn long(self, position: usize) -> &'a [u8] {
        let (bytes, len) = self.onwards(position);
        &bytes[..len]
    }

    /// As [`long`](Self::long), as the rest of the string's buffer and its length.
    #[inline(always)]
    pub(crate) fn onwards(self, position: usize) -> (&'a [u8], usize) {
        let (len, place) = (long_len(self.highs[position]), self.places[position]);
        if len == 0 {
            return (&[], 0);
        }
        let buffer = &self.buffers[(place >> OFFSET_BITS) as usize];
        (&buffer[(place % (1 << OFFSET_BITS)) as usize..], len)
    }
}

/// The length of a long string, from its high lane. Zero for any other.
#[inline(always)]
pub(crate) fn long_len(high: u64) -> usize {
    high.saturating_sub(LONG) as usize
}
