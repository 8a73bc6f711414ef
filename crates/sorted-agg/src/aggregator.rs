//! The public face: plans once, then runs every primitive over each block in turn.

use std::ops::Range;

use agg_core::{
    Extremes, Plan, States, Sums, WordKind, WordType, absent_rows, decode, decoded_type,
};
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

use crate::{
    Chunk, Error, Function, Nan, Offsets, Options, Output, SimdLevel,
    block::{Cuts, Words},
    chunk::is_plain,
    cursor::Cursor,
    kernels::{
        count,
        dense::Dense,
        extent,
        float_sum::FloatSum,
        integer_sum::IntegerSum,
        position::{self, Rows},
        wide,
    },
    validity::Validity,
};

/// Aggregates the ranges `offsets[i]..offsets[i + 1]` of a chunked column of `data_type`.
///
/// Gives one array per [output](Aggregator::outputs), with one value per range. See [`Function`]
/// and [`Options`] for nulls, NaN and overflow.
///
/// # Errors
///
/// Those of [`Offsets::new`] and of [`Aggregator`]'s methods.
pub fn aggregate<'a>(
    data_type: &DataType,
    chunks: impl IntoIterator<Item: Into<Chunk<'a>>>,
    offsets: &[usize],
    functions: &[Function],
    options: Options,
) -> Result<Vec<ArrayRef>, Error> {
    let mut aggregator = Aggregator::new(data_type, functions, options)?;
    let chunks: Vec<_> = chunks.into_iter().map(Into::into).collect();
    aggregator.update(&chunks, Offsets::new(offsets)?, Seam::Cut)?;
    aggregator.take(aggregator.ranges())
}

/// How the first range of an update relates to the last range before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Seam {
    /// It is a new range.
    Cut,
    /// It holds more rows of the same range.
    Joined,
}

/// Aggregates the ranges of one column as its rows arrive.
///
/// All functions share one read of the column. The results are the same however the rows are
/// spread over chunks and updates: to rounding for `var`, `std` and `wmean`, and otherwise
/// to the bit.
#[derive(Debug, Clone)]
pub struct Aggregator {
    plan: Plan,
    states: States,
    ranges: usize,
    simd: SimdLevel,
    word_type: Option<WordType>,
    integer_sum: IntegerSum,
    float_sum: FloatSum,
    validity: Validity,
    widened: Vec<i64>,
    times: Vec<i64>,
    dense: Dense,
}

impl Aggregator {
    /// Plans `functions` over a column of `data_type`, at the best SIMD level at hand.
    ///
    /// # Errors
    ///
    /// A function does not take the type.
    pub fn new(
        data_type: &DataType,
        functions: &[Function],
        options: Options,
    ) -> Result<Self, Error> {
        Ok(Self::of_plan(Plan::new(data_type, functions, options)?))
    }

    /// As [`new`](Self::new), for a plan that may have a partner column or stamps.
    pub fn of_plan(plan: Plan) -> Self {
        Self {
            states: plan.new_states(),
            ranges: 0,
            simd: SimdLevel::new(),
            word_type: WordType::of(plan.value_type()),
            integer_sum: IntegerSum::default(),
            float_sum: FloatSum::default(),
            validity: Validity::default(),
            widened: Vec::new(),
            times: Vec::new(),
            dense: Dense::default(),
            plan,
        }
    }

    /// Forces a SIMD level.
    #[must_use]
    pub fn with_simd(self, simd: SimdLevel) -> Self {
        Self { simd, ..self }
    }

    /// The arrays that [`take`](Self::take) gives, in the order of the functions.
    pub fn outputs(&self) -> &[Output] {
        self.plan.outputs()
    }

    /// The ranges that have been added and not yet taken.
    pub fn ranges(&self) -> usize {
        self.ranges
    }

    /// The bytes that the states take, which follow the most ranges held at once. Working memory
    /// for one block of rows, under 2 MB, is not counted.
    pub fn memory_usage(&self) -> usize {
        size_of::<Self>() + self.states.memory_usage()
    }

    /// Adds the ranges that `offsets` marks in `chunks`, counting rows from the first chunk.
    ///
    /// Chunks may be plain, dictionary or run-end encoded, or absent, in any mix.
    ///
    /// # Errors
    ///
    /// A chunk has another type, or the ranges reach past the chunks. Nothing is then added.
    pub fn update(&mut self, chunks: &[Chunk], offsets: Offsets, seam: Seam) -> Result<(), Error> {
        self.check(chunks, offsets)?;
        if offsets.ranges() == 0 {
            return Ok(());
        }
        let first_range = self.ranges.saturating_sub((seam == Seam::Joined).into());
        self.ranges = first_range + offsets.ranges();
        self.states.resize(self.ranges);
        let mut cursor = Cursor::new(offsets, first_range);
        chunks.iter().try_for_each(|chunk| {
            cursor.walk(chunk, |rows, cuts| self.add_block(chunk, rows, cuts))
        })
    }

    /// How many leading ranges one [`take`](Self::take) can give: all of them, unless they hold
    /// over 2 GiB of strings.
    pub fn takeable(&self) -> usize {
        self.states.fitting().min(self.ranges)
    }

    /// Finishes and removes the first `ranges` ranges, or all if there are fewer.
    ///
    /// Keep back the last range while more of its rows may come. This also lets go of the input
    /// arrays, so a stream should call it now and then even for no ranges.
    ///
    /// # Errors
    ///
    /// A sum does not fit its type. Nothing is then removed.
    pub fn take(&mut self, ranges: usize) -> Result<Vec<ArrayRef>, Error> {
        let ranges = ranges.min(self.ranges);
        let arrays = self.plan.finish(self.simd, &self.states, ranges)?;
        self.discard(ranges).map(|()| arrays)
    }

    /// As [`take`](Self::take), but gives their [stored states](Plan::store), to be merged with
    /// others. Stamps have `row` for their row.
    ///
    /// # Errors
    ///
    /// There are more than are [takeable](Self::takeable).
    pub fn take_states(&mut self, ranges: usize, row: i64) -> Result<Vec<ArrayRef>, Error> {
        let ranges = ranges.min(self.ranges);
        let picks = self.states.firsts.iter_mut().chain(&mut self.states.lasts);
        picks.flat_map(|picks| &mut picks.stamps).flatten().for_each(|stamp| stamp.row = row);
        let arrays = self.plan.store(&self.states, ranges)?;
        self.discard(ranges).map(|()| arrays)
    }

    fn discard(&mut self, ranges: usize) -> Result<(), Error> {
        self.float_sum.discard(ranges);
        self.ranges -= ranges;
        Ok(self.states.discard(ranges)?)
    }

    fn check(&self, chunks: &[Chunk], offsets: Offsets) -> Result<(), Error> {
        let (mut rows, partner_type) = (0_usize, self.plan.partner_type());
        for (number, chunk) in chunks.iter().enumerate() {
            let partner = chunk.partner.zip(partner_type);
            for (array, expected) in
                chunk.array.zip(Some(self.plan.value_type())).into_iter().chain(partner)
            {
                let found = decoded_type(array.data_type());
                if found != expected && *found != DataType::Null {
                    let (expected, found) = (expected.clone(), found.clone());
                    return Err(Error::TypeMismatch { chunk: number, expected, found });
                }
            }
            if partner.is_some_and(|(partner, _)| partner.len() < chunk.rows.end) {
                return Err(Error::PartnerTooShort(number));
            }
            rows = rows.saturating_add(chunk.rows.len());
        }
        match offsets.end() {
            end if end > rows => Err(Error::ColumnTooShort { end, rows }),
            _ => Ok(()),
        }
    }

    fn add_block(&mut self, chunk: &Chunk, rows: Range<usize>, cuts: Cuts) -> Result<(), Error> {
        if let Some(sizes) = &mut self.states.sizes {
            count::update(self.simd, cuts, None, sizes);
        }
        // Every primitive but the size comes with a count.
        if self.states.counts.is_none() {
            return Ok(());
        }
        let has_values = |array: &&ArrayRef| *decoded_type(array.data_type()) != DataType::Null;
        let block_of = |array: &ArrayRef| decode(array.slice(rows.start, rows.len()));
        let wanted = self.plan.partner_type().map(|_| chunk.partner.filter(has_values));
        let partner = wanted.flatten().map(block_of).transpose()?;
        match chunk.array.filter(has_values).filter(|_| wanted != Some(None)) {
            Some(array) if is_plain(array.data_type()) => {
                self.add_values(array, partner, rows, cuts)
            }
            Some(array) => self.add_values(&block_of(array)?, partner, 0..rows.len(), cuts),
            None => {
                if let Some(Sums::Float(sums)) = &mut self.states.sums {
                    self.float_sum.skip(self.simd, cuts, sums);
                }
            }
        }
        Ok(())
    }

    /// `partner` has only the block's rows.
    fn add_values(
        &mut self,
        array: &ArrayRef,
        partner: Option<ArrayRef>,
        rows: Range<usize>,
        cuts: Cuts,
    ) {
        let Self { states, simd, validity, .. } = self;
        let simd = *simd;
        let kind = self.word_type.map_or(WordKind::Signed, |word_type| word_type.kind());
        let skips_nans = kind == WordKind::Float && self.plan.options().nan == Nan::Skip;
        let is_folded =
            self.word_type.is_some() && (states.sums.is_some() || states.extremes.is_some());
        let has_peaks = states.lows.is_some() || states.highs.is_some();
        let words = match &self.word_type {
            Some(word_type) if is_folded || skips_nans || has_peaks => {
                word_type.read(simd, &**array, rows.clone(), &mut self.widened)
            }
            _ => &[],
        };

        let implied = array.nulls().is_none().then(|| array.logical_nulls()).flatten();
        let nulls = array.nulls().or(implied.as_ref()).filter(|nulls| nulls.null_count() > 0);
        let unpartnered =
            partner.as_ref().and_then(|partner| absent_rows(partner, self.plan.options().nan));
        let has_nulls = nulls.is_some() || skips_nans || unpartnered.is_some();
        match &nulls {
            Some(nulls) => validity.load(nulls, rows.clone()),
            None if has_nulls => validity.fill(rows.len()),
            None => {}
        }
        if skips_nans {
            validity.clear_nans(simd, words);
        }
        unpartnered.inspect(|nulls| validity.clear(nulls));
        let validity = has_nulls.then_some(&*validity);
        let times = match partner.as_ref().and_then(|partner| Some((partner, self.plan.times()?))) {
            Some((partner, times)) => times.read(simd, partner, 0..rows.len(), &mut self.times),
            None => &[],
        };

        let words = Words { words, kind, validity, cuts };
        let rows = Rows { array, first: rows.start, validity, cuts, times };
        let counts = states.counts.as_mut().expect("values are always counted");
        if is_folded {
            count::update_ends(simd, cuts, validity, counts);
        } else {
            count::update(simd, cuts, validity, counts);
        }
        match &mut states.sums {
            Some(Sums::Integer(sums)) => self.integer_sum.update(simd, words, sums, counts),
            Some(Sums::Float(sums)) => self.float_sum.update(simd, words, sums, counts),
            Some(Sums::Wide(sums)) => wide::update_sums(rows, sums),
            None => {}
        }
        match &mut states.extremes {
            Some(Extremes::Words(extents)) => extent::update(simd, words, extents, counts),
            Some(Extremes::Rows { least, greatest }) => {
                wide::update_extremes(rows, least, greatest)
            }
            None => {}
        }
        if let Some(firsts) = &mut states.firsts {
            position::update_firsts(rows, firsts);
        }
        if let Some(lasts) = &mut states.lasts {
            position::update_lasts(rows, lasts);
        }
        self.dense.update_floats(simd, rows, partner.as_deref(), states);
        self.dense.update_peaks(simd, words, times, states);
    }
}
