//! The first and last value of a column of words.
//!
//! Each is the value with the least or greatest stamp. Rows usually come in the order of their
//! stamps, and then none need be compared: the first fills an empty place, and the last overwrites.

use agg_core::{
    Pick, Picks, States, WordType,
    primitive::{Earliest, End, Primitive, Stamp},
};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use fearless_simd::{Level, dispatch};

use crate::{
    Error,
    table::{Place, Table, at},
};

#[derive(Debug)]
pub(crate) struct Ends {
    word_type: WordType,
    places: [(End, Option<Place<Earliest>>); 2],
    /// No stamp so far is later.
    latest: Stamp,
    /// The leading groups that are known to have their first value.
    begun: usize,
}

/// A block of one row or more.
#[derive(Clone, Copy)]
pub(crate) struct Stamped<'a> {
    pub(crate) words: &'a [i64],
    pub(crate) times: &'a [i64],
    pub(crate) first_row: i64,
}

impl Stamped<'_> {
    #[inline(always)]
    fn part(self, start: usize, len: usize) -> Self {
        let (words, times) = (&self.words[start..][..len], &self.times[start..][..len]);
        Self { words, times, first_row: self.first_row.wrapping_add(start as i64) }
    }

    #[inline(always)]
    fn at(self, end: End, row: usize) -> Earliest {
        let stamp = Stamp { time: self.times[row], row: self.first_row.wrapping_add(row as i64) };
        Earliest { rank: rank(end, stamp), word: self.words[row] }
    }
}

impl Ends {
    /// Places those that `states` has, if it has any.
    pub(crate) fn new(word_type: WordType, states: &States, table: &mut Table) -> Option<Self> {
        let places = [(End::Least, &states.firsts), (End::Greatest, &states.lasts)];
        let places = places.map(|(end, picks)| (end, picks.as_ref().map(|_| table.place())));
        let latest = Earliest::EMPTY.rank.reversed();
        places.iter().any(|(_, place)| place.is_some()).then_some(Self {
            word_type,
            places,
            latest,
            begun: 0,
        })
    }

    pub(crate) fn update(
        &mut self,
        level: Level,
        table: &mut Table,
        slots: &[usize],
        block: Stamped,
    ) {
        let (first, last) =
            (move |row| block.at(End::Least, row), move |row| block.at(End::Greatest, row));
        let is_in_order = self.latest < first(0).rank && never_decrease(level, block.times);
        self.latest = if is_in_order { first(slots.len() - 1).rank } else { Earliest::EMPTY.rank };
        let [(_, firsts), (_, lasts)] = self.places;
        match firsts {
            Some(place) if is_in_order && self.have_all_begun(table, place) => {}
            // In a large table few groups have many rows, so that branch could not be foreseen.
            Some(place) if is_in_order && table.is_cached() => {
                table.visit(place, slots, |own, row| {
                    if own.rank.row == Earliest::EMPTY.rank.row {
                        *own = first(row);
                    }
                })
            }
            Some(place) => table.scatter(place, slots, first),
            None => {}
        }
        match lasts {
            Some(place) if is_in_order => table.update(
                place.0,
                slots,
                &[],
                #[inline(always)]
                |words, slots, start| {
                    let step = block.part(start, slots.len());
                    for (row, &slot) in slots.iter().enumerate() {
                        *at(words, slot) = step.at(End::Greatest, row);
                    }
                },
            ),
            Some(place) => table.scatter(place, slots, last),
            None => {}
        }
    }

    pub(crate) fn merge(
        &mut self,
        level: Level,
        table: &mut Table,
        slots: &[usize],
        states: &States,
    ) -> Result<(), Error> {
        for ((end, place), picks) in self.places.into_iter().zip([&states.firsts, &states.lasts]) {
            let Some((place, picks @ Picks { stamps: Some(stamps), .. })) =
                place.zip(picks.as_ref())
            else {
                continue;
            };
            let (values, mut scratch) = (picks.values()?, Vec::new());
            let words = self.word_type.read(level, &values, 0..slots.len(), &mut scratch);
            table.scatter(place, slots, |at| match picks.rows[at] {
                Pick::NONE => Earliest::EMPTY,
                _ => Earliest { rank: rank(end, stamps[at]), word: words[at] },
            });
            let picked = stamps.iter().zip(&picks.rows).filter(|(_, pick)| **pick != Pick::NONE);
            self.latest = picked.map(|(&stamp, _)| stamp).fold(self.latest, Stamp::max);
        }
        Ok(())
    }

    pub(crate) fn discard(&mut self, groups: usize) {
        self.begun = self.begun.saturating_sub(groups);
    }

    fn have_all_begun(&mut self, table: &Table, firsts: Place<Earliest>) -> bool {
        let first = table.reader(firsts);
        let has_begun = |&group: &usize| first(group).rank != Earliest::EMPTY.rank;
        self.begun += (self.begun..table.groups()).take_while(has_begun).count();
        self.begun == table.groups()
    }

    /// The first values of the groups with these `ids`, and the last.
    pub(crate) fn read(
        &self,
        table: &Table,
        ids: &[u32],
        data_type: &DataType,
    ) -> [Option<Picks>; 2] {
        self.places.map(|(end, place)| {
            let winners = table.read(place?, ids, |winner| winner);
            let is_won = BooleanBuffer::collect_bool(ids.len(), |at| {
                winners[at].rank != Earliest::EMPTY.rank
            });
            let nulls = Some(NullBuffer::new(is_won)).filter(|nulls| nulls.null_count() > 0);
            let words = winners.iter().map(|winner| winner.word).collect();
            let stamps = winners.iter().map(|winner| rank(end, winner.rank)).collect();
            Some(Picks::of(WordType::write(words, nulls, data_type), Some(stamps)))
        })
    }
}

/// Turns a stamp into its rank for `end`, and a rank back into its stamp.
#[inline(always)]
fn rank(end: End, stamp: Stamp) -> Stamp {
    if end == End::Least { stamp } else { stamp.reversed() }
}

fn never_decrease(level: Level, times: &[i64]) -> bool {
    dispatch!(level, _ => {
        let mut any_drop = false;
        for (earlier, later) in times.iter().zip(&times[1..]) {
            any_drop |= later < earlier;
        }
        !any_drop
    })
}
