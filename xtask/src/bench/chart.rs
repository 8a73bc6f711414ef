//! The charts: for each cell, how many times as fast as its rival bucketwise is.

use std::path::Path;

use anyhow::Result;
use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::{
    measure::{Cell, Run},
    targets::{Measure, SPEEDUP},
};

pub(super) struct Chart {
    pub(super) caption: &'static str,
    /// Each one's title, and the parts of its cells' names.
    panels: [(&'static str, &'static [&'static str]); 2],
    speedup: Measure,
}

pub(super) const KERNELS: Chart = Chart {
    caption: "Speed-up over ArcticDB's method, on one thread",
    panels: [
        ("Finding the buckets", &["mapping"]),
        ("Whole resample: only bucketwise checks order", &["whole", "1-column", "no-nulls"]),
    ],
    speedup: SPEEDUP,
};

pub(super) const RACE: Chart = Chart {
    caption: "Speed-up over the fastest engine on each workload, from Python",
    panels: [("One thread", &["race", "1-thread"]), ("Two threads", &["race", "2-threads"])],
    speedup: Cell::lead,
};

pub(super) const SQL: Chart = Chart {
    caption: "Speed-up of whole queries over stock DataFusion",
    panels: [("One thread", &["sql", "1-thread"]), ("Two threads", &["sql", "2-threads"])],
    speedup: Cell::lead,
};

const PANEL_WIDTH: u32 = 500;
const BAR_HEIGHT: i32 = 22;
const BAR: RGBColor = RGBColor(38, 112, 178);

pub(super) fn draw(run: &Run, chart: &Chart, path: &Path) -> Result<()> {
    let bars = chart.panels.map(|(_, parts)| {
        let name = |title: String| title.split(' ').take(2).collect::<Vec<_>>().join(" ");
        let cells = run.cells(parts);
        cells
            .filter_map(|cell| Some((name(cell.title()), (chart.speedup)(cell)?)))
            .collect::<Vec<_>>()
    });
    let height = 90 + BAR_HEIGHT as u32 * bars.iter().map(Vec::len).max().unwrap_or(0) as u32;
    let canvas = SVGBackend::new(path, (2 * PANEL_WIDTH, height)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let caption = format!("{}. Log scale. {}", chart.caption, run.machine);
    canvas.draw_text(&caption, &font(15, HPos::Left), (10, height as i32 - 16))?;
    for ((panel, (title, _)), bars) in
        canvas.split_evenly((1, 2)).iter().zip(chart.panels).zip(&bars)
    {
        draw_panel(panel, title, bars)?;
    }
    Ok(canvas.present()?)
}

/// Bars grow from 1x, to the right when faster and to the left when slower.
fn draw_panel(
    panel: &DrawingArea<SVGBackend, Shift>,
    title: &str,
    bars: &[(String, f64)],
) -> Result<()> {
    let x = |ratio: f64| 250 + (ratio.log2() * 40.0) as i32;
    panel.draw_text(title, &font(20, HPos::Left), (10, 22))?;
    for (y, (name, ratio)) in (56..).step_by(BAR_HEIGHT as usize).zip(bars) {
        panel.draw_text(name, &font(16, HPos::Right), (205, y))?;
        panel.draw(&Rectangle::new([(x(1.0), y - 8), (x(*ratio), y + 8)], BAR.filled()))?;
        panel.draw_text(
            &format!("{ratio:.1}x"),
            &font(16, HPos::Left),
            (x(ratio.max(1.0)) + 6, y),
        )?;
    }
    let bottom = 45 + BAR_HEIGHT * bars.len() as i32;
    Ok(panel.draw(&PathElement::new([(x(1.0), 44), (x(1.0), bottom)], BLACK))?)
}

fn font(size: i32, anchor: HPos) -> TextStyle<'static> {
    TextStyle::from(("sans-serif", size)).pos(Pos::new(anchor, VPos::Center))
}
