//! The survey's cases. Each changes one thing about a mean of floats, by time or by key.

use arrow_array::RecordBatch;
use arrow_schema::{DataType, DataType::*, TimeUnit::Microsecond};
use bucketwise::{Aggregated, GroupBy, Resample};

use super::shapes::{Keys, Shape, Times};

const FUNCTIONS: &str = "count size sum fsum mean min max first last ohlc var std median \
                         quantile(0.9) n_unique wmean(w) twmean argmin argmax";
const NEW_YORK: Option<&str> = Some("America/New_York");

type Runner = Box<dyn Fn(&[RecordBatch]) -> Aggregated>;

#[derive(Clone)]
pub(super) struct Case {
    pub(super) shape: Shape,
    /// A function of the column `v`.
    function: &'static str,
    rule: Option<&'static str>,
    period: Option<&'static str>,
    fill: Option<&'static str>,
    /// Whether it is also run on a hundred million rows.
    pub(super) is_huge: bool,
}

/// Each with its name.
pub(super) fn all() -> Vec<(String, Case)> {
    let by_time = Case {
        shape: Shape { times: Some(Times::Poisson), ..Shape::default() },
        function: "mean",
        rule: Some("5m"),
        period: None,
        fill: None,
        is_huge: false,
    };
    let by_key = Case { rule: None, ..by_time.clone() }.with(|case| {
        (case.shape.times, case.shape.key_types) = (None, vec![Int64]);
    });
    let mut cases = Vec::new();
    for (call, base) in [("resample", &by_time), ("group-by", &by_key)] {
        let own = if base.rule.is_some() { of_times(base) } else { of_keys(base) };
        let named = of_values(base).into_iter().chain(own);
        cases.extend(named.map(|(name, case)| (format!("{call}/{name}"), case)));
    }
    cases
}

fn of_values(base: &Case) -> Vec<(String, Case)> {
    let is_allowed =
        |function: &&str| base.rule.is_some() || !["twmean", "argmin", "argmax"].contains(function);
    let functions = FUNCTIONS.split(' ').filter(is_allowed);
    let mut cases: Vec<_> = functions
        .map(|function| (function.to_owned(), Case { function, ..base.clone() }))
        .collect();
    for (name, function, value_type) in [
        ("bool", "sum", Boolean),
        ("i8", "sum", Int8),
        ("i32", "sum", Int32),
        ("u64", "sum", UInt64),
        ("f32", "sum", Float32),
        ("decimal", "sum", Decimal128(18, 2)),
        ("duration", "sum", Duration(Microsecond)),
        ("decimal", "max", Decimal128(18, 2)),
        ("timestamp", "max", Timestamp(Microsecond, None)),
        ("string", "max", Utf8),
        ("view", "last", Utf8View),
        ("string", "n_unique", Utf8),
    ] {
        let case =
            base.with(|case| (case.function, case.shape.value_type) = (function, value_type));
        cases.push((format!("{function}-of-{name}"), case));
    }
    cases.push(("many-nulls".into(), base.with(|case| case.shape.null_values = 0.9)));
    cases.push(("tiny-chunks".into(), base.with(|case| case.shape.chunk_rows = 250)));
    cases
}

fn of_times(base: &Case) -> Vec<(String, Case)> {
    let mut cases = Vec::new();
    for (rule, zone) in [
        ("1s", None),
        ("1d", None),
        ("1w", None),
        ("1mo", None),
        ("B", None),
        ("15m", NEW_YORK),
        ("1d", NEW_YORK),
        ("1q", NEW_YORK),
    ] {
        let case = base.with(|case| (case.rule, case.shape.zone) = (Some(rule), zone));
        cases.push((format!("every-{rule}{}", zone.map_or("", |_| "-zoned")), case));
    }
    cases.push(("windows".into(), Case { period: Some("1h"), ..base.clone() }));
    for fill in ["null", "0", "previous", "next", "linear"] {
        let case = Case { rule: Some("10s"), fill: Some(fill), ..base.clone() };
        cases.push((format!("fill-{fill}"), case));
    }
    let bursts = base.with(|case| (case.shape.times, case.is_huge) = (Some(Times::Bursty), true));
    let late = base.with(|case| case.shape.times = Some(Times::Late));
    let keyed =
        |keys| base.with(|case| (case.shape.key_types, case.shape.keys) = (vec![Utf8], keys));
    let shapes = [
        ("bursts", bursts),
        ("late-rows", late),
        ("keyed", Case { rule: Some("1d"), ..keyed(Keys::Uniform) }),
        ("keyed-skew", keyed(Keys::Skewed)),
    ];
    cases.extend(shapes.map(|(name, case)| (name.to_owned(), case)));
    cases
}

fn of_keys(base: &Case) -> Vec<(String, Case)> {
    let dictionary = DataType::Dictionary(Box::new(Int32), Box::new(Utf8));
    let mut cases = Vec::new();
    for (name, key_types) in [
        ("bool", vec![Boolean]),
        ("i8", vec![Int8]),
        ("i32", vec![Int32]),
        ("f64", vec![Float64]),
        ("date", vec![Date32]),
        ("timestamp", vec![Timestamp(Microsecond, None)]),
        ("decimal", vec![Decimal128(18, 2)]),
        ("string", vec![Utf8]),
        ("view", vec![Utf8View]),
        ("dictionary", vec![dictionary]),
        ("uuid", vec![FixedSizeBinary(16)]),
        ("three-keys", vec![Int8, Utf8, Boolean]),
    ] {
        cases.push((format!("by-{name}"), base.with(|case| case.shape.key_types = key_types)));
    }
    for (name, keys, is_huge) in [
        ("skew", Keys::Skewed, true),
        ("runs", Keys::Runs, true),
        ("rising", Keys::Rising, true),
        ("distinct", Keys::Distinct, false),
    ] {
        let case = base.with(|case| (case.shape.keys, case.is_huge) = (keys, is_huge));
        cases.push((name.into(), case));
    }
    cases.push(("null-keys".into(), base.with(|case| case.shape.null_keys = 0.5)));
    cases
}

impl Case {
    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    /// The case as `benches/peers/survey.py` takes it.
    pub(super) fn arguments(&self) -> Vec<String> {
        let options = [("rule", self.rule), ("period", self.period), ("fill", self.fill)];
        let options =
            options.into_iter().filter_map(|(name, value)| Some((name, value?.to_owned())));
        let keys = self.shape.key_names().map(|key| ("by", key));
        // No peer has `ohlc` as one function.
        let functions = self.function.replace("ohlc", "first max min last");
        let aggs = functions.split(' ').map(|function| ("agg", format!("v:{function}")));
        let all = options.chain(keys).chain(aggs);
        all.map(|(name, value)| format!("--{name}={value}")).collect()
    }

    /// What answers it from Rust, with default options.
    pub(super) fn runner(&self) -> Runner {
        let agg = format!("v:{}", self.function).parse().expect("a valid aggregate");
        let Some(rule) = self.rule else {
            let request = GroupBy::keys(self.shape.key_names()).agg(agg);
            return Box::new(move |batches| request.run(batches).expect("a valid request"));
        };
        let mut request = Resample::every(rule.parse().expect("a valid rule")).on("time").agg(agg);
        request = self.shape.key_names().fold(request, Resample::by);
        if let Some(period) = self.period {
            request = request.period(period.parse().expect("a valid period"));
        }
        if let Some(fill) = self.fill {
            request = request.fill(fill.parse().expect("a valid fill"));
        }
        Box::new(move |batches| request.run(batches).expect("a valid request"))
    }
}
