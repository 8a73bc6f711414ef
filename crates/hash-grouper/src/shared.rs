//! A table that many threads fill.
//!
//! Keys are spread over shards by a hash of their lanes, which no layout affects. For each batch
//! and shard, a thread filters and finds under the read lock, and takes the write lock only if
//! keys are left to insert. Insertion searches again, so a key that another thread added in
//! between keeps its id.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc, PoisonError, RwLock, RwLockReadGuard,
        atomic::{AtomicUsize, Ordering},
    },
};

use arrow_schema::DataType;

use crate::{
    Error, GroupId, Grouper, Keys, Options, Scratch,
    id::ABSENT,
    keys::Rows,
    lanes::{Lanes, room},
    select::{Test, count},
    spec::Spec,
    table::{Probe, Table, hash, random_seed},
};

// These are set by `cargo xtask bench shared`.
const SHARDS_PER_THREAD: usize = 4;
const MAX_SHARDS: usize = 32;
/// The rows that a shard should get at a time, to pay for its lock and its set-up.
const ROWS_PER_SHARD: usize = 1024;

/// A grouper that threads fill through a shared reference.
///
/// Every key gets exactly one id, and ids are dense, but their order follows the race.
#[derive(Debug)]
pub struct SharedGrouper {
    spec: Arc<Spec>,
    shards: Box<[Padded]>,
    seed: u64,
    groups: AtomicUsize,
    /// Sends each call to another shard first, so that threads do not queue behind one another.
    calls: AtomicUsize,
}

/// Keeps each lock on a cache line of its own.
#[derive(Debug)]
#[repr(align(128))]
struct Padded(RwLock<Shard>);

#[derive(Debug)]
struct Shard {
    table: Table,
    /// The shared id of each of the table's own.
    ids: Vec<u32>,
}

impl SharedGrouper {
    /// An empty table, sharded to suit about `threads` threads. A limit on bytes is split evenly
    /// among the shards.
    ///
    /// # Errors
    ///
    /// As [`Grouper::new`].
    pub fn new(
        key_types: &[DataType],
        options: Options,
        threads: NonZeroUsize,
    ) -> Result<Self, Error> {
        let shards =
            threads.get().saturating_mul(SHARDS_PER_THREAD).min(MAX_SHARDS).next_power_of_two();
        let shard = |_| Padded(RwLock::new(Shard { table: Table::new(), ids: Vec::new() }));
        Ok(Self {
            spec: Spec::new(key_types, options.max_bytes(options.max_bytes / shards))?,
            shards: (0..shards).map(shard).collect(),
            seed: random_seed(),
            groups: AtomicUsize::new(0),
            calls: AtomicUsize::new(0),
        })
    }

    /// The number of groups so far.
    pub fn len(&self) -> usize {
        self.groups.load(Ordering::Relaxed)
    }

    /// Whether there are no groups yet.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes that it takes, which follow the groups, and at most 1 MiB for each shard.
    pub fn memory_usage(&self) -> usize {
        let shard = |shard: &Padded| {
            let shard = shard.read();
            size_of::<Padded>()
                + shard.table.allocated_bytes()
                + shard.ids.capacity() * size_of::<u32>()
        };
        size_of::<Self>() + self.spec.bytes + self.shards.iter().map(shard).sum::<usize>()
    }

    /// Writes each row's id to `ids`, making new groups as needed.
    ///
    /// # Errors
    ///
    /// As [`Grouper::consume`]. If groups or memory run out, some of the batch's keys may keep
    /// their groups, since other threads may have been given those ids.
    pub fn consume<'a, I: GroupId>(
        &self,
        keys: impl Into<Keys<'a>>,
        ids: &mut [I],
    ) -> Result<(), Error> {
        self.by_shard(&keys.into(), ids, &|shard, lanes, probe| {
            let context = self.spec.context();
            let read = shard.read();
            read.table.lookup(context, lanes, probe);
            if count(context.options.simd, probe.ids(), Test::Is(ABSENT)) == 0 {
                read.share_ids(probe);
                return Ok(());
            }
            drop(read);
            let mut write = shard.0.write().unwrap_or_else(PoisonError::into_inner);
            let before = write.table.len();
            let inserted =
                write.table.insert(context, lanes, probe).and_then(|_| self.number(&mut write));
            inserted.inspect_err(|_| write.table.truncate(context, before))?;
            write.share_ids(probe);
            Ok(())
        })
    }

    /// Writes each row's id to `ids`, or [`GroupId::ABSENT`] if its key has no group yet.
    ///
    /// # Errors
    ///
    /// As [`Grouper::lookup`].
    pub fn lookup<'a, I: GroupId>(
        &self,
        keys: impl Into<Keys<'a>>,
        ids: &mut [I],
    ) -> Result<(), Error> {
        self.by_shard(&keys.into(), ids, &|shard, lanes, probe| {
            let shard = shard.read();
            shard.table.lookup(self.spec.context(), lanes, probe);
            shard.share_ids(probe);
            Ok(())
        })
    }

    /// One grouper with the same ids, from which the keys can be taken in any way.
    ///
    /// # Errors
    ///
    /// Memory is refused.
    pub fn into_grouper(self) -> Result<Grouper, Error> {
        let (context, options) = (self.spec.context(), self.spec.options);
        let options = options.max_bytes(options.max_bytes.saturating_mul(self.shards.len()));
        let mut grouper = Grouper::with_options(
            &self.spec.codec.key_types().cloned().collect::<Vec<_>>(),
            options,
        )?;
        grouper.reserve(self.len())?;
        let shards: Vec<_> = self.shards.iter().map(Padded::read).collect();
        // Ids were handed out in runs, so the next one is always some shard's next.
        let mut done = vec![0; shards.len()];
        Scratch::lend(|scratch| {
            while let Some(at) = (0..shards.len())
                .find(|&at| shards[at].ids.get(done[at]) == Some(&(grouper.len() as u32)))
            {
                let run = shards[at].ids[done[at]..]
                    .iter()
                    .zip(grouper.len()..)
                    .take(options.switches().piece_rows);
                let len = run.take_while(|&(&id, next)| id as usize == next).count();
                shards[at].table.unpack(
                    context.shape,
                    done[at]..done[at] + len,
                    &mut scratch.lanes,
                );
                grouper.add_lanes(scratch)?;
                done[at] += len;
            }
            Ok(grouper)
        })
    }

    /// Gives shared ids to the shard's new groups.
    fn number(&self, shard: &mut Shard) -> Result<(), Error> {
        let (new, limit) = (shard.table.len() - shard.ids.len(), self.spec.options.max_groups);
        shard
            .ids
            .try_reserve(new)
            .map_err(|_| Error::OutOfMemory { bytes: new * size_of::<u32>() })?;
        let claim = |groups: usize| Some(groups + new).filter(|&groups| groups <= limit);
        let first = self.groups.try_update(Ordering::Relaxed, Ordering::Relaxed, claim);
        let first = first.map_err(|_| Error::TooManyGroups { limit })?;
        shard.ids.extend(first as u32..(first + new) as u32);
        Ok(())
    }

    /// Has `visit` find the shared ids of each shard's keys.
    fn by_shard<I: GroupId>(&self, keys: &Keys, ids: &mut [I], visit: &Visit) -> Result<(), Error> {
        self.spec.check(keys)?;
        keys.check_buffer("ids", ids.len())?;
        let (shape, shards) = (&self.spec.codec.shape, self.shards.len());
        Scratch::lend(|scratch| {
            for rows in keys.pieces(shards * ROWS_PER_SHARD) {
                self.spec.encode(keys, &rows, scratch)?;
                self.partition(scratch);
                let Scratch { lanes, subset, probe, selection, homes, recalled, .. } = scratch;
                let found = room(recalled, rows.len());
                let first = self.calls.fetch_add(shards / 2 + 1, Ordering::Relaxed);
                for at in (0..shards).map(|step| first.wrapping_add(step) % shards) {
                    let positions = selection.select(
                        self.spec.options.simd,
                        &homes[..rows.len()],
                        Test::Is(at as u32),
                    );
                    if !positions.is_empty() {
                        subset.gather(shape, lanes, positions);
                        visit(&self.shards[at], subset, probe)?;
                        Rows::List(positions).write_ids(probe.ids(), found);
                    }
                }
                rows.write_ids(found, ids);
            }
            Ok(())
        })
    }

    /// Works out each key's shard.
    fn partition(&self, scratch: &mut Scratch) {
        let hashes = room(&mut scratch.hashes, scratch.lanes.len);
        let lanes = scratch.lanes.keys(&self.spec.codec.shape).iter().map(|lane| lane.get());
        hash::hash_columns(self.spec.options.simd, self.seed, lanes, hashes);
        let (homes, shards) = (room(&mut scratch.homes, hashes.len()), self.shards.len());
        homes
            .iter_mut()
            .zip(&*hashes)
            .for_each(|(home, &hash)| *home = hash::home(hash, shards) as u32);
    }
}

type Visit<'a> = dyn Fn(&Padded, &Lanes, &mut Probe) -> Result<(), Error> + 'a;

impl Padded {
    fn read(&self) -> RwLockReadGuard<'_, Shard> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shard {
    /// Replaces the table's own ids with the shared ones.
    fn share_ids(&self, probe: &mut Probe) {
        let shared = &self.ids[..];
        probe
            .ids_mut()
            .iter_mut()
            .for_each(|id| *id = shared.get(*id as usize).copied().unwrap_or(ABSENT));
    }
}
