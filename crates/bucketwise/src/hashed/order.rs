//! Puts the groups of all shards in the order of the result.
//!
//! Each shard's groups are sorted by their rank, if they are not already. Ranks sampled from those
//! lists cut the result into batches, and each batch is merged and finished on its own, in cache.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_select::interleave::interleave_record_batch;

use super::shard::{Rank, Shard};
use crate::{
    Error,
    output::{BATCH_GROUPS, in_fitting_batches},
    plan::Plan,
};

/// A shard's groups, by rank.
struct Ranked<'a> {
    shard: &'a Shard,
    /// `None` if the ids are in order themselves.
    ids: Option<Vec<u32>>,
}

/// A group: its shard, and its id there.
type Member = (u32, u32);

pub(super) fn batches(plan: &Plan, shards: &[Shard]) -> Result<Vec<RecordBatch>, Error> {
    let threads = &plan.settings.threads;
    let lists = threads.map(shards, |shard| Ok(Ranked::new(shard)))?;
    let batches = threads.map(cuts(&lists), |places| {
        if let ([list], [places]) = (&lists[..], &places[..]) {
            let ids: Vec<_> = places.clone().map(|place| list.id(place)).collect();
            return list.shard.batches(plan, plan.stage, &ids);
        }
        let mut batches = Vec::new();
        in_fitting_batches(
            &merge(&lists, &places),
            &|members| batch(plan, shards, members),
            &mut batches,
        )?;
        Ok(batches)
    })?;
    Ok(batches.concat())
}

impl<'a> Ranked<'a> {
    fn new(shard: &'a Shard) -> Self {
        let ids = 0..shard.len() as u32;
        let sorted = (!ids.clone().is_sorted_by_key(|id| shard.rank(id))).then(|| {
            let mut ranked: Vec<_> = ids.map(|id| (shard.rank(id), id)).collect();
            ranked.sort_unstable_by_key(|&(rank, _)| sortable(rank));
            ranked.into_iter().map(|(_, id)| id).collect()
        });
        Self { shard, ids: sorted }
    }

    #[inline]
    fn id(&self, place: usize) -> u32 {
        self.ids.as_ref().map_or(place as u32, |ids| ids[place])
    }

    #[inline]
    fn rank(&self, place: usize) -> Rank {
        self.shard.rank(self.id(place))
    }

    /// The first place from `start` on whose rank is at least `rank`.
    fn place_of(&self, start: usize, rank: Rank) -> usize {
        let (mut low, mut high) = (start, self.shard.len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.rank(middle) < rank { (middle + 1, high) } else { (low, middle) };
        }
        low
    }
}

/// A rank as one number, which compares without a branch.
#[inline]
fn sortable((label, row): Rank) -> i128 {
    i128::from(label) << 64 | i128::from((row ^ i64::MIN) as u64)
}

/// For each batch, the places in each list that it is made of.
fn cuts(lists: &[Ranked]) -> Vec<Vec<Range<usize>>> {
    let samples = lists
        .iter()
        .flat_map(|list| (0..list.shard.len()).step_by(BATCH_GROUPS).map(|place| list.rank(place)));
    let mut samples: Vec<_> = samples.collect();
    samples.sort_unstable();
    let ends = samples.into_iter().step_by(lists.len()).skip(1).map(Some).chain([None]);
    let mut done = vec![0; lists.len()];
    let cut = |end: Option<Rank>| -> Vec<_> {
        let advance = |(list, done): (&Ranked, &mut usize)| {
            let end = end.map_or(list.shard.len(), |rank| list.place_of(*done, rank));
            std::mem::replace(done, end)..end
        };
        lists.iter().zip(&mut done).map(advance).collect()
    };
    ends.map(cut).filter(|places| places.iter().any(|places| !places.is_empty())).collect()
}

/// The groups at `places` of the lists, by rank.
fn merge(lists: &[Ranked], places: &[Range<usize>]) -> Vec<Member> {
    let mut ranked = Vec::with_capacity(places.iter().map(Range::len).sum());
    for ((number, list), places) in (0..).zip(lists).zip(places) {
        ranked.extend(places.clone().map(|place| (list.rank(place), (number, list.id(place)))));
    }
    // This sort finds the runs, and only merges them.
    ranked.sort_by_key(|&(rank, _)| sortable(rank));
    ranked.into_iter().map(|(_, member)| member).collect()
}

fn batch(plan: &Plan, shards: &[Shard], members: &[Member]) -> Result<RecordBatch, Error> {
    let mut ids = vec![Vec::new(); shards.len()];
    let place = |&(shard, id): &Member| {
        let own = &mut ids[shard as usize];
        own.push(id);
        (shard as usize, own.len() - 1)
    };
    let places: Vec<_> = members.iter().map(place).collect();
    let parts = shards.iter().zip(&ids).map(|(shard, ids)| shard.batch(plan, plan.stage, ids));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    Ok(interleave_record_batch(&parts.iter().collect::<Vec<_>>(), &places)?)
}
