//! Everything that needs jiff: named zones and ISO 8601.

use jiff::{
    Timestamp,
    civil::DateTime,
    fmt::temporal::Pieces,
    tz::{TimeZone, TimeZoneDatabase, TimeZoneTransition},
};

use crate::{Moment, span::SECOND, zone::Period};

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

/// Looks in the bundled database, so that machines agree.
pub(crate) fn find_zone(name: &str) -> Option<TimeZone> {
    TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown())
}

/// The period of `zone` that holds `second`, in seconds.
pub(crate) fn period(zone: &TimeZone, second: i128) -> Period {
    let seconds = |transition: TimeZoneTransition| transition.timestamp().as_second().into();
    let start = zone.preceding(timestamp(second + 1)).next().map(seconds);
    let end = zone.following(timestamp(second)).next().map(seconds);
    let offset = offset_at(zone, second);
    let jump = start.map_or(0, |start| offset - offset_at(zone, start - 1));
    Period { start, end, offset: offset.into(), jump: jump.into() }
}

pub(crate) fn offset_at(zone: &TimeZone, second: i128) -> i32 {
    zone.to_offset(timestamp(second)).seconds()
}

/// The nearest instant that the database covers.
fn timestamp(second: i128) -> Timestamp {
    let (min, max) = (Timestamp::MIN.as_second(), Timestamp::MAX.as_second());
    Timestamp::constant(second.clamp(min.into(), max.into()) as i64, 0)
}
