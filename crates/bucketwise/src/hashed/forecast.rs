//! Guesses at the groups to come, which steer the work and never the result.
//!
//! Both take keys to be drawn evenly, and so guess too low where some are more common than others.

/// The keys that there are, if `rows` rows had `groups` of them.
pub(super) fn keys(rows: usize, groups: usize) -> usize {
    // By the birthday problem, which holds while most keys are still unseen.
    let guess = rows * rows / (2 * rows.saturating_sub(groups) + 1);
    if guess > rows { guess } else { groups }
}

/// How many times as many `groups` there will be after `rows` more rows, if a share of `novelty`
/// of the latest rows began one.
pub(super) fn growth(groups: usize, novelty: f64, rows: usize) -> f64 {
    let groups = groups as f64;
    let unseen = groups * novelty / (1.0 - novelty).max(f64::EPSILON);
    1.0 - unseen / groups * (-(rows as f64) / (groups + unseen)).exp_m1()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The groups that even draws are expected to give.
    fn groups(keys: f64, rows: usize) -> usize {
        (keys * -(-(rows as f64) / keys).exp_m1()) as usize
    }

    #[test]
    fn even_draws_are_foreseen() {
        assert!((95_000..105_000).contains(&keys(8192, groups(1e5, 8192))));
        assert_eq!(keys(8192, 100), 100);

        let (early, late) = (groups(5e6, 1_000_000), groups(5e6, 10_000_000));
        let foreseen = early as f64 * growth(early, 1.0 - early as f64 / 5e6, 9_000_000);
        assert!((foreseen / late as f64 - 1.0).abs() < 0.01);
        assert!((growth(100, 1.0, 300) - 4.0).abs() < 0.01);
    }
}
