//! One column's primitives: where each is kept, and how rows and other states reach it.

use agg_core::{
    Extremes, FloatReader, Plan, States, WordKind, WordType, capacity_bytes, lend,
    primitive::{Compensated, End, Extent, Moments, Peak, Primitive, Stamp, Weighted},
};
use arrow_buffer::BooleanBuffer;
use fearless_simd::{Level, dispatch};

use crate::{
    Error,
    aggregator::BLOCK_ROWS,
    block::Block,
    collector::Collector,
    ends::{Ends, Stamped},
    sums::{Sum, add_sparsely, merge_sparse},
    table::{Place, Table, Words},
    wide::Wide,
};

#[derive(Debug)]
pub(crate) struct Column {
    pub(crate) plan: Plan,
    word_type: Option<WordType>,
    /// Whether its values matter, as they do unless it is only there for its size.
    pub(crate) is_counted: bool,
    /// By group, as far as any has nulls: its values less its rows.
    shortfalls: Vec<i64>,
    pub(crate) sum: Option<Sum>,
    places: Places,
    ends: Option<Ends>,
    wide: Option<Wide>,
    collector: Option<Collector>,
}

#[derive(Debug, Clone, Copy)]
struct Places {
    extent: Option<Place<Extent>>,
    /// The least value, and the greatest.
    peaks: [Option<Place<Peak>>; 2],
    compensated: Option<Place<Compensated>>,
    moments: Option<Place<Moments>>,
    weighted: Option<Place<Weighted>>,
}

/// Working memory, which the columns use in turn.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    slots: Vec<usize>,
    words: Vec<i64>,
    keys: Vec<i64>,
    times: Vec<i64>,
    floats: [FloatReader; 2],
}

/// The rows in hand.
#[derive(Clone, Copy)]
pub(crate) struct Aimed<'a> {
    pub(crate) level: Level,
    pub(crate) ids: &'a [u32],
    pub(crate) slots: &'a [usize],
}

impl Column {
    /// Places all primitives but the `sum`.
    pub(crate) fn new(plan: Plan, sum: Option<Sum>, table: &mut Table) -> Self {
        fn place<P: Words, T>(table: &mut Table, wanted: Option<&T>) -> Option<Place<P>> {
            wanted.map(|_| table.place())
        }
        let (states, word_type) = (plan.new_states(), WordType::of(plan.value_type()));
        // Among copies, the large terms of a compensated sum that cancel would be kept apart.
        table.keeps_order |= states.compensated.is_some();
        let ends = word_type.and_then(|word_type| Ends::new(word_type, &states, table));
        let places = Places {
            extent: place(table, word_type.and(states.extremes.as_ref())),
            peaks: [&states.lows, &states.highs].map(|peaks| place(table, peaks.as_ref())),
            compensated: place(table, states.compensated.as_ref()),
            moments: place(table, states.moments.as_ref()),
            weighted: place(table, states.weighted.as_ref()),
        };
        Self {
            is_counted: states.counts.is_some(),
            shortfalls: Vec::new(),
            wide: word_type.is_none().then(|| Wide::new(&plan)),
            collector: states.collected.map(|_| Collector::default()),
            ends,
            word_type,
            sum,
            places,
            plan,
        }
    }

    pub(crate) fn resize(&mut self, groups: usize) {
        self.wide.iter_mut().for_each(|wide| wide.resize(groups));
    }

    /// The bytes that it takes outside the table.
    pub(crate) fn memory_usage(&self) -> usize {
        capacity_bytes(&self.shortfalls)
            + self.sum.as_ref().map_or(0, Sum::memory_usage)
            + self.wide.as_ref().map_or(0, Wide::memory_usage)
            + self.collector.as_ref().map_or(0, Collector::memory_usage)
    }

    /// Whether a loop of its own fetches its next block, so that the loop of the sums need not.
    pub(crate) fn fetches_ahead(&self) -> bool {
        self.places.extent.is_some()
    }

    /// Does what reading any group would first have to.
    pub(crate) fn prepare(&self) {
        self.collector.iter().for_each(|collector| _ = collector.sorted());
    }

    /// Notes the nulls of a `block`, or of one without values.
    pub(crate) fn count(&mut self, block: Option<&Block>, ids: &[u32], groups: usize) {
        let nulls = match block {
            None if self.is_counted => BooleanBuffer::new_set(ids.len()),
            Some(Block { nulls: Some(nulls), .. }) => !nulls.inner(),
            _ => return,
        };
        self.shortfalls.resize(groups, 0);
        nulls.set_indices().for_each(|row| self.shortfalls[ids[row] as usize].merge(-1));
    }

    /// Updates all primitives but the count and a sum of words.
    pub(crate) fn update(
        &mut self,
        table: &mut Table,
        block: &Block,
        Aimed { level, ids, mut slots }: Aimed,
        first_row: i64,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        let (rows, Places { extent, peaks, compensated, moments, weighted }) =
            (ids.len(), self.places);
        let times = match block.partner.as_ref().zip(self.plan.times()) {
            Some((partner, times)) => times.read(level, partner, 0..rows, &mut scratch.times),
            None => &[0; BLOCK_ROWS],
        };
        let times = &times[..rows];
        let stamp =
            |row: usize| Stamp { time: times[row], row: first_row.wrapping_add(row as i64) };
        let reads_words =
            extent.is_some() || self.ends.is_some() || peaks.iter().any(Option::is_some);
        let reads_floats = compensated.is_some() || moments.is_some() || weighted.is_some();
        if let Some(nulls) = block.nulls.as_ref().filter(|_| reads_words || reads_floats) {
            slots = table.divert(slots, nulls, &mut scratch.slots);
        }
        let slots = &slots[..rows];

        if let Some(word_type) = self.word_type.filter(|_| reads_words) {
            let words = &word_type.read(level, &block.array, 0..rows, &mut scratch.words)[..rows];
            let kind = word_type.kind();
            if let Some(place) = extent {
                let keys = keys(level, kind, words, &mut scratch.keys);
                let inputs: Vec<_> = block.bytes().collect();
                table.feed(place, slots, keys, &inputs, |own, key| own.merge(Extent::of(key)));
            }
            if let Some(ends) = &mut self.ends {
                ends.update(level, table, slots, Stamped { words, times, first_row });
            }
            for (end, place) in [End::Least, End::Greatest].into_iter().zip(peaks) {
                scatter(table, place, slots, |row| Peak {
                    rank: Peak::rank(kind, end, words[row]),
                    time: times[row],
                });
            }
        }
        if reads_floats || self.collector.is_some() {
            let [reader, other_reader] = &mut scratch.floats;
            let values = &reader.read(level, &block.array, 0..rows)[..rows];
            if let Some(place) = compensated {
                table.feed(place, slots, values, &[], |sum, value| *sum = sum.plus(value));
            }
            match moments
                .map(|place| (place, other_reader.remainders(level, &block.array, 0..rows)))
            {
                Some((place, Some(rest))) => table.scatter(place, slots, |row| Moments {
                    mean: rest[row],
                    ..Moments::of(values[row])
                }),
                Some((place, None)) => table.feed(place, slots, values, &[], Moments::add),
                None => {}
            }
            if let Some(weights) = block.partner.as_ref().filter(|_| weighted.is_some()) {
                let weights = &other_reader.read(level, weights, 0..rows)[..rows];
                scatter(table, weighted, slots, |row| Weighted::of(values[row], weights[row]));
            }
            self.collector.iter_mut().for_each(|collector| collector.update(block, ids, values));
        }
        self.wide.as_mut().map_or(Ok(()), |wide| wide.update(block, ids, stamp))
    }

    /// Merges checked `states`, whose groups have had `sizes` added to theirs.
    pub(crate) fn merge(
        &mut self,
        table: &mut Table,
        states: &States,
        sizes: &[i64],
        aimed: Aimed,
    ) -> Result<(), Error> {
        fn merge<P: Words>(
            table: &mut Table,
            place: Option<Place<P>>,
            slots: &[usize],
            others: &Option<Vec<P>>,
        ) {
            others.iter().for_each(|others| scatter(table, place, slots, |at| others[at]));
        }
        let (Aimed { level, ids, slots }, places) = (aimed, self.places);
        if let Some(counts) = states.counts.as_ref().filter(|&counts| counts != sizes) {
            let shortfalls =
                counts.iter().zip(sizes).map(|(count, &size)| count.wrapping_sub(size));
            add_sparsely(&mut self.shortfalls, ids, shortfalls);
        }
        if let Some((sum, others)) = self.sum.as_mut().zip(states.sums.as_ref()) {
            sum.merge(table, ids, slots, others);
        }
        if let Some(Extremes::Words(others)) = &states.extremes {
            scatter(table, places.extent, slots, |at| others[at]);
        }
        self.ends.iter_mut().try_for_each(|ends| ends.merge(level, table, slots, states))?;
        merge(table, places.peaks[0], slots, &states.lows);
        merge(table, places.peaks[1], slots, &states.highs);
        merge(table, places.compensated, slots, &states.compensated);
        merge(table, places.moments, slots, &states.moments);
        merge(table, places.weighted, slots, &states.weighted);
        if let Some((collector, others)) = self.collector.as_mut().zip(states.collected.as_ref()) {
            collector.merge(ids, others);
        }
        self.wide.as_mut().map_or(Ok(()), |wide| wide.merge(ids, states))
    }

    /// The states of the groups with these `ids` and `sizes`.
    pub(crate) fn read(&self, table: &Table, ids: &[u32], sizes: &[i64]) -> States {
        fn read<P: Words>(table: &Table, place: Option<Place<P>>, ids: &[u32]) -> Option<Vec<P>> {
            place.map(|place| table.read(place, ids, |primitive| primitive))
        }
        let (mut states, places) = (self.plan.new_states(), self.places);
        for counts in states.sizes.iter_mut().chain(&mut states.counts) {
            counts.extend_from_slice(sizes);
        }
        states.counts.iter_mut().for_each(|counts| merge_sparse(counts, &self.shortfalls, ids));
        states.sums = self.sum.as_ref().map(|sum| sum.read(table, ids));
        states.extremes = read(table, places.extent, ids).map(Extremes::Words);
        if let Some(ends) = &self.ends {
            [states.firsts, states.lasts] = ends.read(table, ids, self.plan.value_type());
        }
        [states.lows, states.highs] = places.peaks.map(|place| read(table, place, ids));
        states.compensated = read(table, places.compensated, ids);
        states.moments = read(table, places.moments, ids);
        states.weighted = read(table, places.weighted, ids);
        states.collected = self.collector.as_ref().map(|collector| collector.read(ids));
        self.wide.iter().for_each(|wide| wide.read(ids, &mut states));
        states
    }

    pub(crate) fn discard(&mut self, groups: usize) -> Result<(), Error> {
        self.shortfalls.drain(..groups.min(self.shortfalls.len()));
        self.sum.iter_mut().for_each(|sum| sum.discard(groups));
        self.ends.iter_mut().for_each(|ends| ends.discard(groups));
        self.collector.iter_mut().for_each(|collector| collector.discard(groups));
        self.wide.as_mut().map_or(Ok(()), |wide| wide.discard(groups))
    }
}

fn keys<'a>(level: Level, kind: WordKind, words: &[i64], scratch: &'a mut Vec<i64>) -> &'a [i64] {
    let keys = lend(scratch, words.len());
    dispatch!(level, _ => {
        // A copy, which the compiler knows that no store changes.
        let (kind, words) = (kind, words);
        for (key, &word) in keys.iter_mut().zip(words) {
            *key = kind.key(word);
        }
    });
    keys
}

#[inline(always)]
fn scatter<P: Words>(
    table: &mut Table,
    place: Option<Place<P>>,
    slots: &[usize],
    item: impl Fn(usize) -> P,
) {
    if let Some(place) = place {
        table.scatter(place, slots, item);
    }
}
