//! A grid as the caller describes it, before it meets a column.

use std::{fmt, str::FromStr};

use crate::{CalendarRule, Error, Moment, Naming, Rule, Span, Weekmask, Zone};

/// The description of a grid. [`Grid::new`](crate::Grid::new) fits it to a column.
///
/// ```
/// use bucket_index::{GridSpec, Side};
///
/// let bars = GridSpec { closed: Some(Side::Right), ..GridSpec::new("5min".parse()?) };
/// # Ok::<(), bucket_index::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct GridSpec {
    /// How far apart the edges are.
    pub rule: Rule,
    /// The edge that belongs to a bucket. Left, unless the origin is the data's end. A rule that
    /// is named by its [last day](Naming::LastDay) takes only right, for both sides.
    pub closed: Option<Side>,
    /// The edge that names a bucket. Left, unless the origin is the data's end.
    pub label: Option<Side>,
    /// A point that is an edge.
    pub origin: Origin,
    /// Moves every edge, in wall time unless the clock is [`Clock::Elapsed`].
    pub offset: Option<Span>,
    /// The zone of the grid and its labels; by default the column's. Only timestamps take one,
    /// and unzoned ones are then read as UTC.
    pub zone: Option<Zone>,
    /// What a fixed width means where clocks change.
    pub clock: Clock,
    /// Leaves out the rows before this.
    pub start: Option<Moment>,
    /// Leaves out the rows at this and after.
    pub end: Option<Moment>,
    /// The length of each [window](crate::Windows), if that is not the rule: a width, days, weeks,
    /// months or working days. The buckets are then the *panes* that the windows are made of.
    pub period: Option<Rule>,
    /// For working days: the weekdays that are worked.
    pub weekmask: Option<Weekmask>,
    /// For working days: the dates that are not.
    pub holidays: Vec<Moment>,
}

impl GridSpec {
    /// Left-closed, left-labelled buckets of `rule`, counted from the epoch.
    pub fn new(rule: Rule) -> Self {
        Self {
            rule,
            closed: None,
            label: None,
            origin: Origin::Epoch,
            offset: None,
            zone: None,
            clock: Clock::Wall,
            start: None,
            end: None,
            period: None,
            weekmask: None,
            holidays: Vec::new(),
        }
    }

    /// The side that is closed, and the one that is the label, as they are spelt.
    pub(super) fn sides(&self) -> (Side, Side) {
        let is_right = self.origin.follows_end() || self.rule.naming() == Naming::LastDay;
        let side = if is_right { Side::Right } else { Side::Left };
        (self.closed.unwrap_or(side), self.label.unwrap_or(side))
    }
}

/// The rule and the settings that are not the default, such as `every=60000000000ns closed=right`.
///
/// Stored states name their grid by this text, so it stays the same from release to release.
impl fmt::Display for GridSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = match self.origin {
            Origin::Epoch => None,
            Origin::At(moment) => Some(moment_text(moment)),
            Origin::Start => Some("start".to_owned()),
            Origin::StartDay => Some("start_day".to_owned()),
            Origin::End => Some("end".to_owned()),
            Origin::EndDay => Some("end_day".to_owned()),
        };
        let right = |side| (side == Side::Right).then(|| "right".to_owned());
        let settings = [
            ("closed", right(self.sides().0)),
            ("label", right(self.sides().1)),
            ("origin", origin),
            ("offset", self.offset.map(span_text)),
            ("tz", self.zone.as_ref().map(|zone| zone.name().to_owned())),
            ("clock", (self.clock == Clock::Elapsed).then(|| "elapsed".to_owned())),
            ("start", self.start.map(moment_text)),
            ("end", self.end.map(moment_text)),
            ("period", self.period.as_ref().map(rule_text)),
            ("weekmask", self.weekmask.map(|mask| mask.to_string())),
            ("holidays", (!self.holidays.is_empty()).then(|| moments_text(&self.holidays))),
        ];
        write!(f, "every={}", rule_text(&self.rule))?;
        settings.into_iter().try_for_each(|(name, value)| {
            value.map_or(Ok(()), |value| write!(f, " {name}={value}"))
        })
    }
}

fn rule_text(rule: &Rule) -> String {
    match rule {
        Rule::Fixed(span) => span_text(*span),
        Rule::Days(days) => format!("{days}d"),
        Rule::Calendar(CalendarRule { count, unit, first, naming }) => {
            let unit = unit.months().map_or("w".to_owned(), |months| format!("x{months}mo"));
            let first = first.map_or(String::new(), |first| format!(":from{first}"));
            format!("{count}{unit}{first}{}", if *naming == Naming::LastDay { ":last" } else { "" })
        }
        Rule::WorkingDays(days) => format!("{days}B"),
        Rule::Edges(edges) => moments_text(edges),
    }
}

fn moments_text(moments: &[Moment]) -> String {
    moments.iter().copied().map(moment_text).collect::<Vec<_>>().join(",")
}

fn span_text(span: Span) -> String {
    match span {
        Span::Nanos(nanos) => format!("{nanos}ns"),
        Span::Integer(number) => number.to_string(),
        Span::Months(months) => format!("{months}mo"),
    }
}

fn moment_text(moment: Moment) -> String {
    match moment {
        Moment::Ticks(ticks) => format!("ticks:{ticks}"),
        Moment::Wall(nanos) => format!("wall:{nanos}ns"),
        Moment::Instant(nanos) => format!("utc:{nanos}ns"),
        Moment::FromZero(span) => span_text(span),
    }
}

/// One of a bucket's two edges. Parses from `left` and `right`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The earlier edge.
    Left,
    /// The later edge.
    Right,
}

impl FromStr for Side {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "left" => Ok(Self::Left),
            "right" => Ok(Self::Right),
            _ => Err(Error::parse("side", text, "use left or right")),
        }
    }
}

/// What a fixed width means in a zone whose clocks change. Parses from `wall` and `elapsed`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Clock {
    /// Edges stay on the wall clock: two-hour bars keep to even hours, a repeated hour is two
    /// buckets, and a width of whole days is calendar days.
    #[default]
    Wall,
    /// Every bucket is exactly as long as the rule, counted from the origin's instant.
    Elapsed,
}

impl FromStr for Clock {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "wall" => Ok(Self::Wall),
            "elapsed" => Ok(Self::Elapsed),
            _ => Err(Error::parse("clock", text, "use wall or elapsed")),
        }
    }
}

/// The point that edges are counted from.
///
/// Parses from `epoch`, `start`, `start_day`, `end`, `end_day`, or a [`Moment`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Origin {
    /// 1970-01-01 00:00 in the grid's zone, or zero. For weeks it is the Monday after.
    #[default]
    Epoch,
    /// A given point.
    At(Moment),
    /// The first time in range.
    Start,
    /// The midnight at or before the first time in range.
    StartDay,
    /// The last time in range.
    End,
    /// The midnight at or after the last time in range.
    EndDay,
}

impl Origin {
    /// Whether the origin depends on the first time in range.
    pub fn follows_start(self) -> bool {
        matches!(self, Self::Start | Self::StartDay)
    }

    /// Whether the origin depends on the last time in range.
    pub fn follows_end(self) -> bool {
        matches!(self, Self::End | Self::EndDay)
    }
}

impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        const HINT: &str = "use epoch, start, start_day, end, end_day or a time such as 2024-03-10";
        Ok(match text {
            "epoch" => Self::Epoch,
            "start" => Self::Start,
            "start_day" => Self::StartDay,
            "end" => Self::End,
            "end_day" => Self::EndDay,
            _ => Self::At(text.parse().map_err(|_| Error::parse("origin", text, HINT))?),
        })
    }
}
