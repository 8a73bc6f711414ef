//! Everything that needs jiff: named zones and ISO 8601.

use std::{
    collections::BTreeMap,
    sync::{Arc, PoisonError, RwLock},
};

use jiff::{
    Timestamp,
    civil::DateTime,
    fmt::temporal::Pieces,
    tz::{TimeZone, TimeZoneDatabase},
};

use crate::{Moment, span::SECOND, zone::Era};

pub(crate) fn parse_moment(text: &str) -> Option<Moment> {
    let pieces = Pieces::parse(text).ok()?;
    let wall = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let nanos = wall.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_nanos();
    match (pieces.to_numeric_offset(), pieces.time_zone_annotation()) {
        (Some(offset), _) => Some(Moment::Instant(nanos - i128::from(offset.seconds()) * SECOND)),
        (None, None) => Some(Moment::Wall(nanos)),
        // Reading it in the grid's zone would ignore the zone it names.
        (None, Some(_)) => None,
    }
}

/// The zone's own spelling of `name`, and its transitions. They come from the bundled database, so
/// that machines agree, and are listed once for each process.
pub(crate) fn find_zone(name: &str) -> Option<(Arc<str>, Arc<Transitions>)> {
    static LISTED: RwLock<BTreeMap<Arc<str>, Arc<Transitions>>> = RwLock::new(BTreeMap::new());
    let listed = LISTED.read().unwrap_or_else(PoisonError::into_inner);
    if let Some((name, transitions)) = listed.get_key_value(name) {
        return Some((name.clone(), transitions.clone()));
    }
    drop(listed);
    let zone = TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown())?;
    let name = Arc::<str>::from(zone.iana_name()?);
    let mut listed = LISTED.write().unwrap_or_else(PoisonError::into_inner);
    let transitions = listed.entry(name.clone()).or_insert_with(|| Transitions::of(&zone).into());
    Some((name, transitions.clone()))
}

/// The zone whose name, or whose city, is a slip or two from `name`.
pub(crate) fn nearest_zone(name: &str) -> Option<String> {
    let name = name.trim().to_lowercase().replace(' ', "_");
    let city = |name: &str| name.rsplit('/').next().unwrap_or_default().to_lowercase();
    // In names such as `Etc/GMT+2`, a slip is another zone.
    let wanted = Some(city(&name)).filter(|city| (4..40).contains(&city.len()))?;
    let database = TimeZoneDatabase::bundled();
    let zones = database.available().map(|zone| zone.to_string());
    let scored = zones
        .filter(|zone| zone.contains('/') && !zone.starts_with("Etc"))
        .map(|zone| (strsim::damerau_levenshtein(&wanted, &city(&zone)), zone));
    scored.min().filter(|(slips, _)| *slips <= wanted.len() / 4).map(|(_, zone)| zone)
}

/// The seconds in 400 years, after which dates and weekdays repeat.
const CYCLE: i64 = 146_097 * 86_400;
/// 2100-01-01. From here on every zone follows yearly rules, and so repeats with the cycle.
const CYCLE_START: i64 = 4_102_444_800;
/// The end of the year 9999, after which no clock changes.
const LAST_SECOND: i64 = 253_402_300_799;

/// The changes of a zone's offset, until after the first cycle.
///
/// jiff works out each one past the database's list from its rule, which takes as long as to
/// aggregate a hundred rows.
#[derive(Debug)]
pub(crate) struct Transitions {
    seconds: Vec<i64>,
    /// Before the first, and after each.
    offsets: Vec<i32>,
}

impl Transitions {
    fn of(zone: &TimeZone) -> Self {
        let (mut seconds, mut offsets) =
            (Vec::new(), vec![zone.to_offset(Timestamp::MIN).seconds()]);
        for transition in zone.following(Timestamp::MIN) {
            if offsets.last() != Some(&transition.offset().seconds()) {
                seconds.push(transition.timestamp().as_second());
                offsets.push(transition.offset().seconds());
            }
            if transition.timestamp().as_second() > CYCLE_START + CYCLE {
                break;
            }
        }
        Self { seconds, offsets }
    }

    /// The zone's offset, if it never changes.
    pub(crate) fn fixed(&self) -> Option<i32> {
        self.seconds.is_empty().then(|| self.offsets[0])
    }

    /// The era that holds `second`, in seconds.
    #[inline]
    pub(crate) fn era(&self, second: i128) -> Era {
        let (passed, skipped) = self.find(second.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        let at = |nth: usize| self.seconds.get(nth).map(|own| i128::from(own + skipped));
        let offset = i128::from(self.offsets[passed]);
        Era {
            start: passed.checked_sub(1).and_then(at),
            end: at(passed).filter(|&end| end <= LAST_SECOND.into()),
            offset,
            jump: offset - i128::from(self.offsets[passed.saturating_sub(1)]),
        }
    }

    /// See [`WallClock::to_instants`](crate::zone::WallClock::to_instants). A second is `unit` ticks.
    pub(crate) fn to_instants(&self, walls: &mut [i64], unit: i64) -> bool {
        let Some(first) = walls.first() else { return false };
        let (mut passed, mut skipped) = self.find(first.div_euclid(unit) - 2 * 86_400);
        let era = |passed: usize, skipped: i64| {
            let end =
                self.seconds.get(passed).map(|end| end + skipped).filter(|&end| end <= LAST_SECOND);
            (
                end.map_or(i64::MAX, |end| end.saturating_mul(unit)),
                i64::from(self.offsets[passed]) * unit,
            )
        };
        let ((mut end, mut offset), mut start, mut has_skipped) =
            (era(passed, skipped), i64::MIN, false);
        for wall in walls {
            while end <= *wall - offset {
                (passed, skipped) = match passed + 1 < self.seconds.len() {
                    true => (passed + 1, skipped),
                    false => self.find(self.seconds[passed] + skipped),
                };
                (start, (end, offset)) = (end, era(passed, skipped));
                has_skipped |= *wall - offset < start;
            }
            *wall = start.max(*wall - offset);
        }
        has_skipped
    }

    /// The listed transitions up to `second`, less the seconds of the cycles that it is past them.
    #[inline]
    fn find(&self, second: i64) -> (usize, i64) {
        let second = second.min(LAST_SECOND);
        let repeats = second >= CYCLE_START + CYCLE && self.seconds.last() > Some(&CYCLE_START);
        let skipped = if repeats { (second - CYCLE_START) / CYCLE * CYCLE } else { 0 };
        (self.seconds.partition_point(|&own| own <= second - skipped), skipped)
    }
}
