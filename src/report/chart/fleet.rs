//! The charts of a fleet: what the advice saves, and what growth will take.

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    bars::{Bars, Row},
    canvas::{Chart, Form, GRID, INK, MUTED, NAVY, ORANGE, font, pixel_at},
    parts::{Mark, Unit, label, legend},
};
use crate::{
    Result,
    report::{
        figures::Costs,
        words::{self, counted, figure},
    },
    study::{Case, Fleet, FleetJob, Month},
};

const MOST_JOBS: usize = 12;
/// Bars have whole lengths, so they count in millionths.
const PARTS: u64 = 1_000_000;

fn series(case: Case) -> [(RGBColor, &'static str); 2] {
    [(ORANGE, case.settings()), (NAVY, Case::Advised.settings())]
}

/// Draws what the first of `jobs` take, and would take under the advice.
pub fn fleet_savings(jobs: &[FleetJob], case: Case, form: Form) -> Result<Chart> {
    let unit = Costs::of_jobs(jobs);
    let row = |job: &FleetJob| {
        let costs = [job.cost, job.cost - job.saved_cost];
        let (runs, [today, advised]) = (counted(job.runs, "run"), costs.map(|cost| unit.amount(cost)));
        let tip = format!("{}, {runs}\n{} {today}\nadvised {advised}", words::name(&job.job), case.name());
        Row {
            name: job.job.clone(),
            bars: costs.map(|cost| ((cost * PARTS as f64) as u64, unit.cell(cost))),
            mark: None,
            tip,
        }
    };
    let rows: Vec<_> = jobs.iter().filter(|job| job.cost > 0.0).take(MOST_JOBS).map(row).collect();
    let subtitle = format!("{} of {}, from the greatest saving down", rows.len(), counted(jobs.len(), "job"));
    let axis = &|_| (format!("Cost of all its runs ({})", unit.unit()), Unit { name: "", size: PARTS });
    Bars { rows: &rows, series: series(case), mark: "", axis }.chart("savings", "Savings by job", &subtitle, form)
}

/// Draws what the recurring jobs will cost in each month.
pub fn fleet_capacity(fleet: &Fleet, case: Case, form: Form) -> Result<Chart> {
    let months = &fleet.capacity;
    let costs = |month: &Month| [month.cost, month.advised_cost];
    let most = months.iter().flat_map(costs).fold(f64::EPSILON, f64::max) * 1.05;
    let subtitle = "Projected from how often each job ran and how fast its data grew";
    Chart::draw("capacity", "Cost by month", subtitle, (form.width(), form.pick(460, 380)), |area, tips| {
        legend(area, &series(case).map(|(colour, meaning)| (Mark::Block(colour), meaning)))?;
        let mut chart = ChartBuilder::on(area)
            .margin_top(36)
            .margin_bottom(28)
            .y_label_area_size(form.pick(90, 76))
            .build_cartesian_2d(0.0..months.len() as f64, 0.0..most)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_x_mesh().max_light_lines(0).bold_line_style(GRID).axis_style(MUTED).label_style(font(16, MUTED));
        mesh.y_label_formatter(&|cost| figure(*cost))
            .y_desc(format!("Cost of a month ({})", Costs::of_jobs(&fleet.jobs).unit()))
            .axis_desc_style(font(17, INK))
            .draw()?;
        let at = |x, y| pixel_at(area, &chart, (x, y));
        for (left, month) in (0..).map(f64::from).zip(months) {
            for ((cost, (colour, _)), from) in costs(month).into_iter().zip(series(case)).zip([0.15, 0.5]) {
                area.draw(&Rectangle::new([at(left + from, cost), at(left + from + 0.35, 0.0)], colour.filled()))?;
            }
            let (name, (x, y)) = (month.month.strftime("%b %Y").to_string(), at(left + 0.5, 0.0));
            if form == Form::Wide || left % 4.0 == 1.0 {
                label(area, &name, (x, y + 16), HPos::Center, INK)?;
            }
            let [today, advised] = costs(month).map(|cost| Costs::of_jobs(&fleet.jobs).amount(cost));
            let text = format!("{name}\n{} {today}\nadvised {advised}", case.name());
            tips.add(area, [at(left, most), at(left + 1.0, 0.0)], &text);
        }
        Ok(())
    })
}
