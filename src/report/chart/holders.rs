//! A panel of the timeline: a whole heap or container, stacked by holder.

use plotters::prelude::*;

use super::{
    canvas::{Area, Drawn, INK, MUTED, NAVY, ORANGE, PURPLE, SKY, TEAL, Tips, VERMILION},
    parts::{Mark, Plot, legend, legend_overflow},
    timeline::TIP_PITCH,
};
use crate::{
    Bytes,
    outcome::{Holder, Holdings},
    report::summary::failures::holder_name,
};

/// A holder that never has this part of the most that is held gets no place in the legend.
const NAMED_SHARE: f64 = 0.02;

type Parts = [(Holder, Bytes)];

pub(super) fn draw(
    area: &Area<'_>,
    tips: &mut Tips,
    plot: &Plot,
    steps: &[Holdings],
    of: fn(&Holdings) -> &Parts,
) -> Drawn {
    let total = |step: &Holdings| of(step).iter().map(|(_, bytes)| *bytes).sum::<Bytes>();
    let Some(fullest) = steps.iter().max_by_key(|step| total(step)) else { return Ok(()) };
    let (left, right, mut entries) = (plot.across.start, plot.across.end, Vec::new());
    // Each layer is drawn down to the floor, so the highest goes first.
    for (layer, (holder, _)) in of(fullest).iter().enumerate().rev() {
        let most = steps.iter().map(|step| of(step)[layer].1).max().unwrap_or_default();
        if most.is_zero() {
            continue;
        }
        let top =
            |step: &Holdings| plot.y(of(step)[..=layer].iter().map(|(_, bytes)| *bytes).sum()).max(plot.down.start);
        let mut outline = vec![(plot.x(steps[0].at.0), plot.y(Bytes::ZERO))];
        for (x, y) in steps.iter().map(|step| (plot.x(step.at.0), top(step))).chain([(right, plot.y(Bytes::ZERO))]) {
            let before = outline[outline.len() - 1].1;
            outline.extend((y != before).then_some([(x, before), (x, y)]).into_iter().flatten());
        }
        area.draw(&Polygon::new(outline, colour(*holder)))?;
        entries.extend(
            (most > total(fullest).times(NAMED_SHARE)).then(|| (Mark::Block(colour(*holder)), short_name(*holder))),
        );
    }
    let overflow = legend_overflow(&entries, area.dim_in_pixel().0 as i32);
    legend(&area.margin(plot.down.start - 26 - overflow, 0, 0, 0), &entries)?;
    let column = |step: &Holdings| left + (plot.x(step.at.0) - left) / TIP_PITCH * TIP_PITCH;
    for step in
        steps.chunk_by(|a, b| column(a) == column(b)).filter_map(|steps| steps.iter().max_by_key(|it| total(it)))
    {
        let parts = of(step).iter().rev().filter(|(_, bytes)| *bytes >= Bytes::mib(1));
        let text: String = parts.map(|(holder, bytes)| format!("\n{} {bytes}", short_name(*holder))).collect();
        let x = column(step);
        tips.add(
            area,
            [(x, plot.down.start), (x + TIP_PITCH, plot.down.end)],
            &format!("At {}, {}{text}", step.at, total(step)),
        );
    }
    Ok(())
}

/// The pools keep the names that they have in the panel above.
fn short_name(holder: Holder) -> &'static str {
    match holder {
        Holder::Storage => "storage",
        Holder::Execution => "execution",
        other => holder_name(other),
    }
}

fn colour(holder: Holder) -> RGBColor {
    match holder {
        Holder::Storage => SKY,
        Holder::Execution | Holder::OffHeap => ORANGE,
        Holder::ReadBuffers | Holder::DirectBuffers => TEAL,
        Holder::KeyBuffers | Holder::PythonWorkers => VERMILION,
        Holder::State | Holder::FileWriters => PURPLE,
        Holder::UserObjects | Holder::Native => NAVY,
        Holder::LargeRows | Holder::SpillReaders => INK,
        _ => MUTED,
    }
}
