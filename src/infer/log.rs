//! What a log holds about one stage.

use std::{cell::Cell, rc::Rc};

use super::{
    draft::{Draft, JobSettings},
    run::LoggedRun,
    sql,
};
use crate::{
    eventlog::{PlanNode, Rdd, StagePlan},
    scenario::format::{Names, StorageLevel},
};

pub struct StageLog<'a> {
    pub run: LoggedRun<'a>,
    pub settings: Rc<JobSettings>,
    /// The nodes of its SQL plan, whether or not rows can be followed through them.
    pub nodes: Vec<&'a PlanNode>,
    /// The plan, if they can.
    pub plan: Option<StagePlan<'a>>,
    /// The operators that the model cannot see into.
    pub unmodelled: Names,
    /// The walk down its RDDs meets the plan once, and ends after so many.
    pub plan_is_met: Cell<bool>,
    pub rdds_met: Cell<usize>,
}

impl<'a> StageLog<'a> {
    pub fn new(draft: &mut Draft<'a>, run: LoggedRun<'a>) -> Self {
        let plan = draft.plans.of(&run, &draft.shuffles);
        let nodes: Vec<_> = plan.iter().flat_map(|plan| &plan.nodes).map(|node| &***node).collect();
        Self {
            settings: draft.settings_of(run.stage()),
            plan: plan.filter(|_| sql::can_follow(&nodes)),
            unmodelled: sql::unmodelled(draft.observed, &run, &nodes),
            nodes,
            run,
            plan_is_met: Cell::new(false),
            rdds_met: Cell::new(0),
        }
    }

    /// The level that an RDD was to be cached at when this stage ran.
    pub fn level_of(&self, rdd: &Rdd) -> Option<StorageLevel> {
        let cached = &self.run.stage().cached;
        cached.binary_search_by_key(&rdd.id, |(id, _)| *id).ok().map(|at| cached[at].1)
    }

    /// Whether its spills are a Python worker's, if it has one. No SQL operator then explains them.
    pub fn spills_in_python(&self) -> bool {
        self.run.spilled() && self.plan.is_none()
    }

    pub fn written_exchange(&self) -> Option<&'a PlanNode> {
        self.plan.as_ref().filter(|plan| plan.writes_root).map(|plan| &**plan.root)
    }
}
