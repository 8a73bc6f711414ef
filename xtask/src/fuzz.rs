//! `cargo xtask fuzz`: the property tests of the parsers and the grouper, on seeds not yet tried.

use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::Result;

use crate::{cargo, run};

/// Parts of the tests' names.
const TESTS: &str =
    "any_calls_ any_damaged_ any_pattern_ any_text_ any_time_ a_refused_batch_ share_a_table";

/// Stops at the first failure. The command that it printed last repeats that.
pub(crate) fn explore(minutes: u32) -> Result<()> {
    run(&mut cargo("test --tests --locked --no-run"))?;
    let end = Instant::now() + Duration::from_mins(minutes.into());
    let first = UNIX_EPOCH.elapsed()?.as_micros() as u64;
    (first..).take_while(|_| Instant::now() < end).try_for_each(|seed| {
        let mut test = cargo(&format!("test --tests --locked --quiet -- {TESTS}"));
        run(test.env("PROPTEST_RNG_SEED", seed.to_string()))
    })
}
