-- Writes nyc-daily.csv. From the repository's root: duckdb < crates/bucketwise-cli/tests/data/nyc-daily.sql
SET TimeZone = 'America/New_York';
COPY (
    SELECT
        strftime(date_trunc('day', time), '%Y-%m-%dT%H:%M:%S%z:00') AS time,
        count(*) AS temp_size,
        count(wind_gust) AS wind_gust_count,
        min(temp) AS temp_min,
        max(temp) AS temp_max,
        round(avg(pressure), 9) AS pressure_mean,
        round(sum(precip), 9) AS precip_sum,
        sum(wind_dir) AS wind_dir_sum,
        first(wind_gust ORDER BY file_row_number) FILTER (wind_gust IS NOT NULL) AS wind_gust_first,
        last(station ORDER BY file_row_number) AS station_last
    FROM read_parquet('docs/samples/nyc-weather-2013.parquet', file_row_number = true)
    GROUP BY date_trunc('day', time)
    ORDER BY 1
) TO 'crates/bucketwise-cli/tests/data/nyc-daily.csv';
