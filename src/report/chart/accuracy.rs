//! Predicted against real figures.

use plotters::prelude::*;

use super::{
    canvas::{Area, Chart, Drawn, Form, MUTED, NAVY, VERMILION},
    parts::{Axis, Mark, Plot, Unit, legend},
};
use crate::{Bytes, Result, Time};

const SIDE: i32 = 260;
const FITTED: Mark = Mark::Dot(NAVY);
const BLIND: Mark = Mark::Cross(VERMILION);

/// A what-if that was then really run.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    /// Whether its job was unknown while the model was fitted.
    pub is_blind: bool,
    /// Memory Bytes Spilled, real and predicted.
    pub memory_spill: Option<[Bytes; 2]>,
    /// Disk Bytes Spilled, likewise.
    pub disk_spill: Option<[Bytes; 2]>,
    /// The duration, likewise.
    pub duration: Option<[Time; 2]>,
}

/// A panel for each figure, in which a right prediction lies on the diagonal.
pub fn accuracy(predictions: &[Prediction]) -> Result<Chart> {
    let subtitle = format!(
        "{} predictions, each from one log of its job. Runs on more data are divided by their scale",
        predictions.len()
    );
    Chart::draw("accuracy", "Predicted against real", &subtitle, (Form::Wide.width(), 440), |area, _| {
        let kinds = [
            (FITTED, "jobs that the model was fitted to"),
            (BLIND, "jobs that it had not seen"),
            (Mark::Line(MUTED), "exact"),
        ];
        legend(area, &kinds)?;
        let points = |figure: &dyn Fn(&Prediction) -> Option<[u64; 2]>| -> Vec<_> {
            predictions.iter().filter_map(|one| Some((one.is_blind, figure(one)?))).collect()
        };
        let bytes = |most| Unit::of_bytes(Bytes(most).min(Bytes::mib(1023)));
        panel(area, 0, "memory spill", &points(&|one| one.memory_spill.map(|pair| pair.map(|size| size.0))), bytes)?;
        panel(area, 1, "disk spill", &points(&|one| one.disk_spill.map(|pair| pair.map(|size| size.0))), bytes)?;
        let times = points(&|one| one.duration.map(|pair| pair.map(|time| time.0)));
        panel(area, 2, "duration", &times, |most| Unit::of_time(Time(most)))
    })
}

fn panel(area: &Area<'_>, column: i32, name: &str, points: &[(bool, [u64; 2])], unit: fn(u64) -> Unit) -> Drawn {
    let most = points.iter().flat_map(|(_, pair)| *pair).max().unwrap_or(0) / 20 * 21;
    let unit = unit(most);
    let titles = [format!("real {name} ({})", unit.name), "predicted".to_owned()];
    let [x, y] = titles.each_ref().map(|title| Axis { most, unit, title });
    let left = 72 + column * (SIDE + 96);
    let plot = Plot::draw(area, [(left, 40), (left + SIDE, 40 + SIDE)], &x, Some(&y))?;
    let at = |[real, predicted]: [u64; 2]| (plot.x(real), plot.y(Bytes(predicted)));
    area.draw(&PathElement::new([at([0, 0]), at([most, most])], MUTED))?;
    points.iter().try_for_each(|(is_blind, pair)| if *is_blind { BLIND } else { FITTED }.draw(area, at(*pair), 3))
}
