//! What `time_bucket` gives, and what it refuses.

mod common;

use common::{Sessions, run};
use datafusion::prelude::SessionConfig;

async fn label(arguments: &str) -> String {
    let answer =
        run(&Sessions::new(SessionConfig::new()).ours, &format!("select time_bucket({arguments})"))
            .await;
    answer.map_or_else(
        |error| error.find_root().message().into_owned(),
        |answer| answer.rows[0][0].clone(),
    )
}

#[tokio::test]
async fn labels_follow_the_calendar_and_the_zone() {
    // A Sunday on which New York's clocks go forward at 07:00 UTC.
    let naive = "timestamp '2024-03-10 12:34:56'";
    let zoned =
        "arrow_cast('2024-03-10T12:34:56Z', 'Timestamp(Second, Some(\"America/New_York\"))')";
    for (width, time, rest, expected) in [
        ("interval '15 minutes'", naive, "", "2024-03-10T12:30:00"),
        ("interval '1 week'", naive, "", "2024-03-04T00:00:00"),
        ("interval '3 months'", naive, "", "2024-01-01T00:00:00"),
        ("'ME'", naive, "", "2024-03-31T00:00:00"),
        ("'B'", naive, "", "2024-03-08T00:00:00"),
        ("'1d'", zoned, "", "2024-03-10T00:00:00-05:00"),
        ("interval '1 day'", zoned, "", "2024-03-10T00:00:00-05:00"),
        ("interval '4 hours'", zoned, "", "2024-03-10T08:00:00-04:00"),
        ("'1d'", zoned, ", 'Pacific/Auckland'", "2024-03-11T00:00:00+13:00"),
        ("'1d'", naive, ", 'America/New_York', interval '9 hours'", "2024-03-09T09:00:00-05:00"),
        ("'1d'", naive, ", interval '9 hours', 'Europe/Paris'", "2024-03-10T09:00:00+01:00"),
        ("'1mo'", naive, ", date '2020-01-15'", "2024-02-15T00:00:00"),
        ("'1h'", zoned, ", timestamp '2000-01-01 00:20:00'", "2024-03-10T08:20:00-04:00"),
        ("'1y'", "date '2024-03-10'", "", "2024-01-01"),
        ("'1h'", "'2024-03-10 12:34'", "", "2024-03-10T12:00:00"),
        ("10", "-1", "", "-10"),
        ("10", "25", ", 3", "23"),
        ("10", "null", "", "NULL"),
        ("'1h'", "null", "", "NULL"),
        ("null", naive, "", "NULL"),
    ] {
        assert_eq!(
            label(&format!("{width}, {time}{rest}")).await,
            expected,
            "{width} {time} {rest}"
        );
    }
}

#[tokio::test]
async fn errors_name_their_cause() {
    let mut messages = String::new();
    for arguments in [
        "'1h'",
        "'1 fortnight', now()",
        "'1M', now()",
        "'2024-01-01,2024-02-01', now()",
        "1.5, now()",
        "interval '0 seconds', now()",
        "interval '-1 month', now()",
        "interval '1 month 1 day', now()",
        "'1d', now(), 'America/New_Yrok'",
        "'1d', now(), 'UTC', 'UTC'",
        "'1d', now(), lower('UTC')",
        "'1d', date '2024-03-10', 'Europe/Paris'",
        "'1d', now(), '2024-01-01'",
        "'1d', now(), arrow_cast('Asia/Tokyo', 'Dictionary(Int32, Utf8)')",
        "'1d', 1.5",
        "cast(random() + 1 as int), 5",
    ] {
        messages += &format!("{arguments}\n    {}\n", label(arguments).await);
    }
    insta::assert_snapshot!(messages);
}

#[tokio::test]
async fn a_wrong_rule_is_refused_even_without_rows() {
    let query = "select time_bucket('bogus', time) from (select now() as time limit 0)";
    let error = run(&Sessions::new(SessionConfig::new()).ours, query).await.err().unwrap();
    assert!(error.to_string().contains("not a valid rule"), "{error}");
}
