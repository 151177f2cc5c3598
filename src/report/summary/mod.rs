//! A forecast in words and tables. The terminal and the report's pages are both made of these parts.

pub(crate) mod causes;
pub(crate) mod cliffs;
pub(crate) mod compare;
pub(crate) mod failures;
pub(crate) mod joins;
mod json;
mod levers;
pub(crate) mod stages;
pub(crate) mod trust;
pub(crate) mod verdict;

pub use json::json;

use super::{text::Text, words};
use crate::study::{Forecast, Run};

/// What fits on one screen. The files have the rest.
const MOST_STAGES: usize = 12;
const MOST_FAILURES: usize = 3;
const MOST_JOINS: usize = 4;
const MOST_ASSUMPTIONS: usize = 3;

/// Something that went wrong, with the reasons and the ways out.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub headline: String,
    pub details: Vec<String>,
}

impl Finding {
    fn text(self) -> Text {
        Text::default().say(self.headline).list("  - ", self.details).gap()
    }
}

/// One screen, with the verdict first.
pub fn text(forecast: &Forecast) -> Text {
    let estimate = &forecast.estimate;
    let facts = verdict::cache(estimate).into_iter().chain(cliffs::state(forecast)).chain([verdict::cost(forecast)]);
    // Beside a real run, the table has the ranges.
    let facts =
        facts.chain(forecast.replay.is_none().then(|| trust::likely_range(&Run::from(estimate), false)).flatten());
    let remarks = facts.chain(trust::replay(forecast)).chain(trust::limits(forecast, MOST_ASSUMPTIONS));
    let blocks = [
        headline(forecast).say(verdict::layout(estimate)),
        Text::default().table(compare::with_real_run(forecast)),
        stage_table(forecast),
        findings(forecast),
        Text::default().table(cliffs::table(forecast)),
        Text::default().table(compare::variants(forecast)),
        Text::default().say_all(remarks),
    ];
    blocks.into_iter().fold(Text::default(), |text, block| text.gap().then(block))
}

/// The job, the verdict and the doubts about it.
pub fn headline(forecast: &Forecast) -> Text {
    let job = format!("{}   {}", words::name(&forecast.scenario.name), verdict::cluster(&forecast.estimate));
    Text::default().say(job).say(verdict::sentence(forecast)).say_all(verdict::doubts(forecast))
}

fn stage_table(forecast: &Forecast) -> Text {
    let stages = &forecast.estimate.stages;
    let mut shown = stages::by_importance(&forecast.estimate);
    let rest = shown.split_off(shown.len().min(MOST_STAGES)).len();
    shown.sort_by_key(|&index| (stages[index].tasks == 0, stages[index].start, index));
    let rest = (rest > 0).then(|| format!("and {}; stages.csv has all", words::counted(rest, "more stage")));
    Text::default().table(stages::table(forecast, &shown, stages::Width::Terminal)).say_all(rest)
}

fn findings(forecast: &Forecast) -> Text {
    let failures = failures::all(forecast);
    let rest = failures.len().saturating_sub(MOST_FAILURES);
    let rest = (rest > 0).then(|| format!("and {}; --json lists all", words::counted(rest, "more failure")));
    let text = failures.into_iter().take(MOST_FAILURES).map(Finding::text).fold(Text::default(), Text::then);
    let others = joins::changes(&forecast.estimate, MOST_JOINS).into_iter().chain(causes::of_worst_spills(forecast, 1));
    others.map(Finding::text).fold(text.say_all(rest).gap(), Text::then)
}
