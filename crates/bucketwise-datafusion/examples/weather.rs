//! A year of New York weather by month, in SQL: `cargo run -p bucketwise-datafusion --example weather`.

use bucketwise_datafusion::WithBucketwise;
use datafusion::{error::Result, execution::SessionStateBuilder, prelude::*};

const SAMPLE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/samples/nyc-weather-2013.parquet");

const MONTHS: &str = "
    select time_bucket('1mo', time, 'America/New_York') as month,
           max(temp) as high, round(sum(precip), 2) as precip, count(*) as readings
    from weather
    group by month
    order by month";

#[tokio::main]
async fn main() -> Result<()> {
    let state = SessionStateBuilder::new().with_default_features().with_bucketwise().build();
    let session = SessionContext::from(state);

    // Once DataFusion knows that the file is in time order, no key is hashed.
    let order = vec![vec![col("time").sort(true, false)]];
    session
        .register_parquet("weather", SAMPLE, ParquetReadOptions::new().file_sort_order(order))
        .await?;

    session.sql(MONTHS).await?.show().await?;
    session.sql(&format!("explain {MONTHS}")).await?.show().await
}
