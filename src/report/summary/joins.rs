//! The joins that Spark would plan otherwise than it did.

use super::Finding;
use crate::{
    outcome::{Estimate, PlannedJoin, Strategy},
    report::words,
    settings::keys,
};

/// Each join that changes or may, up to `most` of them.
pub(crate) fn changes(estimate: &Estimate, most: usize) -> Option<Finding> {
    let mut joins: Vec<_> = estimate.joins.iter().filter(|join| join.is_changed || !join.is_certain).collect();
    joins.sort_by_key(|join| (!join.is_changed, join.strategy == join.stated));
    let changed = joins.iter().filter(|join| join.is_changed).count();
    let headline = match changed {
        _ if joins.is_empty() => return None,
        0 => format!("Spark may plan {} differently.", words::counted(joins.len(), "join")),
        _ => format!("Spark plans {} differently.", words::counted(changed, "join")),
    };
    let mut details: Vec<_> = joins.iter().take(most).map(|join| sentence(estimate, join)).collect();
    let rest = joins.len() - details.len();
    details.extend((rest > 0).then(|| format!("and {}; --json lists all", words::counted(rest, "more join"))));
    if joins.iter().any(|join| !join.is_certain) {
        details.push("The log does not give Spark's exact size estimates, so the range covers both plans.".to_owned());
    }
    if joins.iter().any(|join| join.stated == Strategy::Broadcast && join.strategy != Strategy::Broadcast) {
        details.push("A broadcast join shows no skew, so a hot key in a new shuffle would add to this.".to_owned());
    }
    Some(Finding { headline, details })
}

fn sentence(estimate: &Estimate, join: &PlannedJoin) -> String {
    let [streamed, built] = join.tables.each_ref().map(|table| words::name(table));
    let now = match (join.strategy, join.adaptive) {
        (Strategy::SortMerge, _) => "a sort-merge join".to_owned(),
        (Strategy::ShuffledHash, _) => format!("a shuffled hash join that builds on {built}"),
        (Strategy::Broadcast, false) => format!("a broadcast of {built}"),
        (Strategy::Broadcast, true) => format!("a broadcast of {built} after both sides are shuffled"),
    };
    let verb = match (join.is_changed, join.is_certain) {
        (true, true) => "becomes",
        (true, false) => "probably becomes",
        (false, _) => "probably stays",
    };
    let stage = words::name(&estimate.stages[join.stage].name);
    format!("{stage}: the join of {streamed} with {built} {verb} {now}{}.", reason(estimate, join))
}

fn reason(estimate: &Estimate, join: &PlannedJoin) -> String {
    let settings = &estimate.settings;
    let (how, threshold) = if join.is_measured {
        ("AQE measures", settings.adaptive.broadcast_threshold)
    } else {
        ("Spark estimates", settings.broadcast_threshold)
    };
    match (join.deciding_bytes, threshold) {
        _ if join.strategy == Strategy::ShuffledHash => format!(", under {}", keys::ADAPTIVE_LOCAL_MAP_THRESHOLD.name),
        (_, None) => ", as broadcasts are off".to_owned(),
        _ if join.is_measured && !settings.adaptive.enabled => ", as AQE is off".to_owned(),
        (Some(size), Some(threshold)) => format!(": {how} {size}, against a threshold of {threshold}"),
        (None, _) => String::new(),
    }
}
