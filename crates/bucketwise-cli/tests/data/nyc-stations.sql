-- Writes nyc-stations.csv and nyc-station-days.csv. From the repository's root:
-- duckdb < crates/bucketwise-cli/tests/data/nyc-stations.sql
SET TimeZone = 'America/New_York';
CREATE VIEW weather AS FROM read_parquet('docs/samples/nyc-weather-2013.parquet', file_row_number = true);
CREATE MACRO iso(instant) AS strftime(instant, '%Y-%m-%dT%H:%M:%S%z:00');
COPY (
    SELECT
        station,
        count(*) AS "temp:size",
        avg(temp) AS "temp:mean",
        fsum(precip) AS "precip:fsum",
        var_samp(pressure) AS "pressure:var",
        stddev_samp(humid) AS "humid:std",
        median(wind_dir) AS "wind_dir:median",
        quantile_cont(wind_speed, 0.99) AS "wind_speed:quantile(0.99)",
        count(DISTINCT wind_gust) AS "wind_gust:n_unique",
        sum(temp * precip) / sum(precip) FILTER (temp IS NOT NULL) AS "temp:wmean(precip)",
        last(wind_gust ORDER BY file_row_number) FILTER (wind_gust IS NOT NULL) AS "wind_gust:last"
    FROM weather
    GROUP BY station
    ORDER BY min(file_row_number)
) TO 'crates/bucketwise-cli/tests/data/nyc-stations.csv';
COPY (
    SELECT
        iso(date_trunc('day', time)) AS time,
        station,
        max(temp) AS "temp:max",
        iso(first(time ORDER BY temp DESC, time) FILTER (temp IS NOT NULL)) AS "temp:argmax",
        round(stddev_samp(humid), 9) AS "humid:std",
        count(DISTINCT wind_dir) AS "wind_dir:n_unique",
        first(wind_gust ORDER BY time) FILTER (wind_gust IS NOT NULL) AS "wind_gust:first"
    FROM weather
    WHERE month(time) IN (3, 11)
    GROUP BY date_trunc('day', time), station
    ORDER BY min(file_row_number)
) TO 'crates/bucketwise-cli/tests/data/nyc-station-days.csv';
