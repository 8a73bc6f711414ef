//! Runs the statements and queries of DataFusion's own `.slt` files on a stock session and on
//! ours, and compares results and errors. `cargo xtask slt` gives it the folder of those files.

mod common;

use std::{env, fs, path::Path, process::ExitCode, sync::Arc};

use common::{Answer, Sessions, block_on, run};
use datafusion::{
    arrow::{
        array::{Int64Array, RecordBatch},
        compute::{SortOptions, cast, sort},
    },
    error::Result,
    logical_expr::{DdlStatement, Expr, LogicalPlan},
    prelude::SessionConfig,
};
use rand::RngExt;
use sqllogictest::{DefaultColumnType, Record};

/// A file is run if its name has one of these.
const TOPICS: [&str; 6] = ["agg", "group", "distinct", "timestamp", "date_bin", "negative_zero"];

#[derive(Default)]
struct Tally {
    ran: usize,
    failed_alike: usize,
    unrepeatable: usize,
    ours: usize,
    differed: usize,
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let folder = fs::canonicalize(env::args().nth(1).ok_or("run this with `cargo xtask slt`")?)?;
    let mut files = Vec::new();
    for entry in fs::read_dir(&folder)?.chain(fs::read_dir(folder.join("datetime"))?) {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().replace("row_group", "");
        if name.ends_with(".slt") && TOPICS.iter().any(|topic| name.contains(topic)) {
            files.push(entry.path());
        }
    }
    files.sort();

    // Some statements write files.
    let scratch = tempfile::tempdir()?;
    env::set_current_dir(&scratch)?;
    let mut tally = Tally::default();
    for file in &files {
        block_on(tally.run_file(file))?;
    }
    let Tally { ran, failed_alike, unrepeatable, ours, differed } = tally;
    println!("{} files. Both sessions refused {failed_alike} queries alike.", files.len());
    println!(
        "Left out: EXPLAIN, and {unrepeatable} queries on which DataFusion differs from itself."
    );
    println!("{ran} queries ran, {ours} used our operators, {differed} differed");
    Ok(if differed == 0 && ours > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Tally {
    async fn run_file(&mut self, file: &Path) -> Result<(), Box<dyn std::error::Error>> {
        // The settings that the files are written for.
        let config = SessionConfig::new().with_target_partitions(4).with_information_schema(true);
        let sessions = Sessions::new(config);
        for record in sqllogictest::parse_file::<DefaultColumnType>(file)? {
            let (place, sql, is_query) = match &record {
                Record::Statement { loc, sql, .. } => (loc, sql, false),
                Record::Query { loc, sql, .. } => (loc, sql, true),
                _ => continue,
            };
            let is_explain = sql.trim_start().to_lowercase().starts_with("explain");
            if is_explain || stand_in(&sessions, sql).await.is_some() {
                continue;
            }
            let (stock, ours) = (run(&sessions.stock, sql).await, run(&sessions.ours, sql).await);
            if let Some(found) = difference(&ours, &stock) {
                if is_query && difference(&run(&sessions.stock, sql).await, &stock).is_some() {
                    self.unrepeatable += 1;
                    continue;
                }
                self.differed += 1;
                println!("{place}\n{sql}\n{found}\n");
            }
            if is_query {
                self.ran += 1;
                self.failed_alike += usize::from(stock.is_err() && ours.is_err());
                self.ours += usize::from(ours.is_ok_and(|answer| answer.is_ours()));
            }
        }
        Ok(())
    }
}

fn difference(ours: &Result<Answer>, stock: &Result<Answer>) -> Option<String> {
    let outcome = |result: &Result<Answer>| match result {
        Ok(answer) => format!("{} rows", answer.rows.len()),
        Err(error) => error.strip_backtrace(),
    };
    match (ours, stock) {
        (Ok(ours), Ok(stock)) => ours.difference(stock),
        _ if outcome(ours) == outcome(stock) => None,
        _ => Some(format!("{} in place of {}", outcome(ours), outcome(stock))),
    }
}

/// If `sql` declares a table over a fixture that is not published, registers seeded rows instead.
async fn stand_in(sessions: &Sessions, sql: &str) -> Option<()> {
    let plan = sql.contains("'../").then(|| sessions.stock.state())?.create_logical_plan(sql).await;
    let LogicalPlan::Ddl(DdlStatement::CreateExternalTable(table)) = plan.ok()? else {
        return None;
    };
    let mut rng = testkit::rng(1);
    let columns = table.schema.fields().iter().enumerate().map(|(place, field)| {
        let numbers = (0..100).map(|_| rng.random_range(1..(3 + 4 * place as i64).min(100)));
        let column = cast(&Int64Array::from_iter_values(numbers), field.data_type()).ok()?;
        // With each such column sorted by itself, every order that is declared holds.
        let is_own = |expr: &Expr| expr.try_as_col().is_some_and(|own| own.name == *field.name());
        match table.order_exprs.iter().flatten().find(|order| is_own(&order.expr)) {
            Some(order) => {
                sort(&column, Some(SortOptions::new(!order.asc, order.nulls_first))).ok()
            }
            None => Some(column),
        }
    });
    let rows =
        RecordBatch::try_new(Arc::clone(table.schema.inner()), columns.collect::<Option<_>>()?);
    sessions.register(table.name.table(), vec![vec![rows.ok()?]], table.order_exprs.clone());
    Some(())
}
