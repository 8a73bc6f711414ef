//! The chart: for each cell, how many times as fast as the ArcticDB method bucketwise is.

use std::path::Path;

use anyhow::Result;
use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::measure::Run;

const PANELS: [(&str, &[&str]); 2] = [
    ("Finding the buckets", &["mapping"]),
    ("Whole resample: only bucketwise checks order", &["whole", "1-column", "no-nulls"]),
];
const PANEL_WIDTH: u32 = 460;
const BAR_HEIGHT: i32 = 22;
const BAR: RGBColor = RGBColor(38, 112, 178);

pub(super) fn draw(run: &Run, path: &Path) -> Result<()> {
    let bars = PANELS.map(|(_, parts)| {
        let name = |title: String| title.split(' ').take(2).collect::<Vec<_>>().join(" ");
        let cells = run.cells(parts);
        cells
            .filter_map(|cell| Some((name(cell.title()), cell.ratio("arcticdb", "bucketwise")?)))
            .collect::<Vec<_>>()
    });
    let height = 90 + BAR_HEIGHT as u32 * bars.iter().map(Vec::len).max().unwrap_or(0) as u32;
    let canvas = SVGBackend::new(path, (2 * PANEL_WIDTH, height)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let caption =
        format!("Speed-up over ArcticDB's method, one thread, log scale. {}", run.machine);
    canvas.draw_text(&caption, &font(15, HPos::Left), (10, height as i32 - 16))?;
    for ((panel, (title, _)), bars) in canvas.split_evenly((1, 2)).iter().zip(PANELS).zip(&bars) {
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
    let x = |ratio: f64| 200 + (ratio.log2() * 40.0) as i32;
    panel.draw_text(title, &font(20, HPos::Left), (10, 22))?;
    for (y, (name, ratio)) in (56..).step_by(BAR_HEIGHT as usize).zip(bars) {
        panel.draw_text(name, &font(16, HPos::Right), (140, y))?;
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
