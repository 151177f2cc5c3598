//! The operators of a job. Those of one stage or recipe form a tree, with datasets at its leaves.

use super::{DataId, Job, OperatorId};
use crate::{
    operators::{Strategy, Unary},
    scenario::format::{Count, Figure, JoinKey, JoinSide, JoinType, KeyId, Sides, Size},
};

#[derive(Clone, Debug)]
pub enum Operator {
    /// This many tasks with no rows.
    Tasks(u64),
    /// Reads a dataset in place: from files, the cache, a broadcast, or a shuffle map by map.
    Scan(DataId),
    /// Reads a dataset through a shuffle.
    Read(DataId),
    Apply(Unary, OperatorId),
    /// A hash join builds on the right.
    Join(Box<Join>, [OperatorId; 2]),
    /// Follows each task's rows on the left with those on the right.
    Union([OperatorId; 2]),
    /// Gives the rows on the left while those on the right stream alongside, as in `zipPartitions`.
    Zip([OperatorId; 2]),
}

/// A join, without the sorts that its strategy may need.
#[derive(Clone, Debug, Default)]
pub struct Join {
    pub strategy: Strategy,
    /// Whether AQE chose the strategy.
    pub adaptive: bool,
    /// What Spark chooses the strategy by. Without this it is fixed, as by a hint.
    pub sides: Option<[JoinSide; 2]>,
    pub kind: JoinType,
    pub on: Option<KeyId>,
    pub key: JoinKey,
    pub key_size: Option<Size>,
    pub key_range: Option<Count>,
    pub radix: bool,
    /// The sides that are in order already.
    pub presorted: [bool; 2],
    pub rows: Option<Count>,
    pub row_size: Option<Figure>,
}

impl Sides {
    pub(crate) fn flags(sides: Option<Self>) -> [bool; 2] {
        [Self::Left, Self::Right].map(|side| sides == Some(side) || sides == Some(Self::Both))
    }

    pub(crate) fn of(flags: [bool; 2]) -> Option<Self> {
        [Self::Left, Self::Right, Self::Both].into_iter().find(|sides| Self::flags(Some(*sides)) == flags)
    }
}

impl Operator {
    pub fn inputs(&self) -> &[OperatorId] {
        match self {
            Self::Tasks(_) | Self::Scan(_) | Self::Read(_) => &[],
            Self::Apply(_, input) => std::slice::from_ref(input),
            Self::Join(_, inputs) | Self::Union(inputs) | Self::Zip(inputs) => inputs,
        }
    }

    /// The dataset that it scans or reads.
    pub fn source(&self) -> Option<DataId> {
        if let Self::Scan(data) | Self::Read(data) = self { Some(*data) } else { None }
    }

    pub fn unary(&self) -> Option<&Unary> {
        if let Self::Apply(unary, _) = self { Some(unary) } else { None }
    }

    /// Whether it keeps its rows in execution memory.
    pub fn holds_memory(&self) -> bool {
        match self {
            Self::Apply(unary, _) => !matches!(unary, Unary::Map(_) | Unary::PythonEval(_)),
            Self::Join(join, _) => join.strategy != Strategy::Broadcast,
            _ => false,
        }
    }

    pub fn is_broadcast_join(&self) -> bool {
        matches!(self, Self::Join(join, _) if join.strategy == Strategy::Broadcast)
    }
}

impl Job {
    /// The tree below `root`: inputs before their operator, and left before right. Trees can be thousands deep, so
    /// walks follow this list and never recurse.
    pub fn tree(&self, root: OperatorId) -> Vec<OperatorId> {
        let (mut order, mut pending) = (Vec::new(), vec![root]);
        while let Some(id) = pending.pop() {
            order.push(id);
            pending.extend(self[id].inputs());
        }
        order.reverse();
        order
    }

    /// The operators of that tree.
    pub fn operators(&self, root: OperatorId) -> impl Iterator<Item = &Operator> {
        self.tree(root).into_iter().map(|id| &self[id])
    }

    /// The datasets at its leaves.
    pub fn sources(&self, root: OperatorId) -> impl Iterator<Item = DataId> {
        self.operators(root).filter_map(Operator::source)
    }

    /// Whether Spark chooses the kind of any of its joins.
    pub fn has_choices(&self) -> bool {
        self.operators.iter().any(|operator| matches!(operator, Operator::Join(join, _) if join.sides.is_some()))
    }

    /// A tree's leftmost leaf.
    pub fn first_input(&self, mut id: OperatorId) -> &Operator {
        while let Some(input) = self[id].inputs().first() {
            id = *input;
        }
        &self[id]
    }
}
