//! Every suite. Run it with `cargo xtask bench`.

use bucketwise_benches::{Harness, groups, keys, suites};

fn main() {
    let mut harness = Harness::from_env();
    suites::mapping(&mut harness);
    suites::whole(&mut harness);
    suites::ticks(&mut harness);
    suites::calendars(&mut harness);
    suites::windows(&mut harness);
    suites::fills(&mut harness);
    suites::sweep(&mut harness);
    keys::key_to_id(&mut harness);
    keys::probe(&mut harness);
    keys::stages(&mut harness);
    keys::shared(&mut harness);
    groups::groups(&mut harness);
    groups::scale(&mut harness);
    groups::race(&mut harness);
    groups::survey(&mut harness);
    #[cfg(feature = "sql")]
    groups::sql(&mut harness);
}
