//! Puts the groups of all shards in the order of the result.
//!
//! Each shard's groups are sorted by their rank, if they are not already. Ranks sampled from those
//! lists cut the result into batches, and each batch is merged and finished on its own, in cache.

use std::{collections::VecDeque, hint::select_unpredictable, mem, ops::Range};

use agg_core::primitive::Stamp;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_select::interleave::interleave;

use super::{
    firsts::Firsts,
    shard::{Rank, Shard},
};
use crate::{
    Error,
    output::{BATCH_GROUPS, in_fitting_batches},
    plan::Plan,
    threads::MAX_THREADS,
};

/// A shard's groups, by rank.
struct Ranked<'a> {
    shard: &'a Shard,
    /// `None` if the ids are in order themselves.
    ids: Option<Vec<u32>>,
}

/// Some groups in order: the shard of each, and each shard's ids.
struct Members {
    homes: Vec<u8>,
    ids: Vec<Vec<u32>>,
}

pub(super) fn batches(
    plan: &Plan,
    shards: &[Shard],
    firsts: Option<Firsts>,
) -> Result<Vec<RecordBatch>, Error> {
    let threads = &plan.settings.threads;
    let lists = threads.map(shards, |shard| Ok(Ranked::new(shard)))?;
    let batches = threads.map(cuts(&lists), |places| {
        let (members, mut batches) = (Members::new(&lists, &places), Vec::new());
        let rows = shards
            .iter()
            .zip(&members.ids)
            .map(|(shard, ids)| ids.iter().map(|&id| shard.rank(id).1 as usize));
        // If that fails, the other way names the group, or makes several batches.
        let keys = firsts.and_then(|firsts| firsts.keys(rows));
        match keys.and_then(|keys| members.beside_keys(plan, shards, keys).ok()) {
            Some(batch) => batches.push(batch),
            None => in_fitting_batches(
                0..members.homes.len(),
                &|part| members.batch(plan, shards, part),
                &mut batches,
            )?,
        }
        Ok(batches)
    })?;
    Ok(batches.concat())
}

impl<'a> Ranked<'a> {
    fn new(shard: &'a Shard) -> Self {
        shard.tally().prepare();
        let ids = 0..shard.len() as u32;
        let sorted = (!ids.clone().is_sorted_by_key(|id| shard.rank(id))).then(|| {
            let mut ranked: Vec<_> = ids.map(|id| (shard.rank(id), id)).collect();
            // Without labels to sort by, the groups are a few runs, which the stable sort merges.
            if ranked.iter().all(|&((label, _), _)| label == 0) {
                ranked.sort_by_key(|&((_, row), _)| row);
            } else {
                ranked.sort_unstable_by_key(|&(rank, _)| sortable(rank));
            }
            ranked.into_iter().map(|(_, id)| id).collect()
        });
        Self { shard, ids: sorted }
    }

    fn ids(&self, places: Range<usize>) -> Vec<u32> {
        match &self.ids {
            Some(ids) => ids[places].to_vec(),
            None => (places.start as u32..places.end as u32).collect(),
        }
    }

    fn rank(&self, place: usize) -> Rank {
        self.shard.rank(self.ids.as_ref().map_or(place as u32, |ids| ids[place]))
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
    Stamp { time: label, row }.number()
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
            mem::replace(done, end)..end
        };
        lists.iter().zip(&mut done).map(advance).collect()
    };
    ends.map(cut).filter(|places| places.iter().any(|places| !places.is_empty())).collect()
}

impl Members {
    /// The groups at `places` of the lists, by rank.
    fn new(lists: &[Ranked], places: &[Range<usize>]) -> Self {
        let runs = || lists.iter().zip(places.iter().cloned());
        let ids = runs().map(|(list, places)| list.ids(places)).collect::<Vec<_>>();
        if let [only] = &ids[..] {
            return Self { homes: vec![0; only.len()], ids };
        }
        let ends = runs().filter(|(_, places)| !places.is_empty());
        let ends =
            ends.flat_map(|(list, places)| [list.rank(places.start), list.rank(places.end - 1)]);
        let (least, most) =
            (ends.clone().min().unwrap_or_default(), ends.max().unwrap_or_default());
        // Within one bucket, a group's rank and its shard fit one word, which merges fastest.
        let homes = if least.0 == most.0 && most.1.abs_diff(least.1) >> (u64::BITS - u8::BITS) == 0
        {
            merge(
                lists,
                &ids,
                |(_, row), home| row.abs_diff(least.1) << u8::BITS | u64::from(home),
                |key| key as u8,
            )
        } else {
            merge(lists, &ids, |rank, home| (sortable(rank), home), |(_, home)| home)
        };
        Self { homes, ids }
    }

    /// The batch of a `part` of them.
    fn batch(
        &self,
        plan: &Plan,
        shards: &[Shard],
        part: Range<usize>,
    ) -> Result<RecordBatch, Error> {
        let own = |shard: &Shard, ids: &[u32]| {
            Ok(shard.batch(plan, plan.engine_stage(), ids)?.into_parts().1)
        };
        Ok(RecordBatch::try_new(
            plan.schema(plan.engine_stage()).clone(),
            self.columns(shards, part, own)?,
        )?)
    }

    fn beside_keys(
        &self,
        plan: &Plan,
        shards: &[Shard],
        keys: Vec<ArrayRef>,
    ) -> Result<RecordBatch, Error> {
        let results = self
            .columns(shards, 0..self.homes.len(), |shard, ids| shard.tally().results(plan, ids))?;
        Ok(RecordBatch::try_new(
            plan.schema(plan.engine_stage()).clone(),
            [keys, results].concat(),
        )?)
    }

    /// The columns of a `part` of them, from those that each shard has of its `own`.
    fn columns(
        &self,
        shards: &[Shard],
        part: Range<usize>,
        own: impl Fn(&Shard, &[u32]) -> Result<Vec<ArrayRef>, Error>,
    ) -> Result<Vec<ArrayRef>, Error> {
        if let [shard] = shards {
            return own(shard, &self.ids[0][part]);
        }
        let (mut before, mut lens) = ([0; MAX_THREADS], [0; MAX_THREADS]);
        self.homes[..part.start].iter().for_each(|&home| before[usize::from(home)] += 1);
        let place = |&home: &u8| {
            let len = &mut lens[usize::from(home)];
            (usize::from(home), mem::replace(len, *len + 1))
        };
        let places: Vec<_> = self.homes[part].iter().map(place).collect();
        let parts = shards
            .iter()
            .enumerate()
            .map(|(at, shard)| own(shard, &self.ids[at][before[at]..][..lens[at]]));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let column = |at: usize| {
            Ok(interleave(&parts.iter().map(|part| &*part[at]).collect::<Vec<_>>(), &places)?)
        };
        (0..parts[0].len()).map(column).collect()
    }
}

/// The shard of each of all `ids`, in the order of the `key` that is made of a rank and a shard.
fn merge<K: Copy + Ord>(
    lists: &[Ranked],
    ids: &[Vec<u32>],
    key: impl Fn(Rank, u8) -> K,
    home: impl Fn(K) -> u8,
) -> Vec<u8> {
    let run = |(home, (list, ids)): (u8, (&Ranked, &Vec<u32>))| {
        ids.iter().map(|&id| key(list.shard.rank(id), home)).collect()
    };
    let mut runs: VecDeque<Vec<K>> = (0..=u8::MAX).zip(lists.iter().zip(ids)).map(run).collect();
    while runs.len() > 1 {
        let merged = merge_two(&runs[0], &runs[1]);
        runs.drain(..2);
        runs.push_back(merged);
    }
    runs[0].iter().copied().map(home).collect()
}

/// Which run the next key is from is a toss-up, so nothing here branches on it.
fn merge_two<K: Copy + Ord>(a: &[K], b: &[K]) -> Vec<K> {
    let (mut merged, mut i, mut j) = (Vec::with_capacity(a.len() + b.len()), 0, 0);
    while i < a.len() && j < b.len() {
        let is_b = b[j] < a[i];
        merged.push(select_unpredictable(is_b, b[j], a[i]));
        (i, j) = (i + usize::from(!is_b), j + usize::from(is_b));
    }
    merged.extend(a[i..].iter().chain(&b[j..]));
    merged
}
