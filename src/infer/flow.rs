//! A stream of rows on its way through a task, and the operators that say so in a scenario.

use super::stats::{count, row_size};
use crate::scenario::format::{Map, Names, Operator, Union};

/// A smaller difference in rows or in their size is not worth a line.
const NEGLIGIBLE: f64 = 0.002;

#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub is_shuffled: bool,
}

#[derive(Clone, Debug)]
pub struct Flow {
    /// Where its rows enter, and then the other inputs that its operators name.
    pub inputs: Vec<Input>,
    pub operators: Vec<Operator>,
    /// Over all tasks, at the point that it has reached.
    pub rows: f64,
    pub row_size: f64,
    /// The same as `operators` have them. Steps that hold no memory are written only once it matters.
    stated: (f64, f64),
    /// Whether the row size rests on a guess.
    pub is_guessed: bool,
    /// Whether the row count follows the partition count, as after a partial aggregate.
    pub is_partial: bool,
}

impl Flow {
    pub fn new(name: String, is_shuffled: bool, rows: f64, row_size: f64) -> Self {
        let (inputs, stated) = (vec![Input { name, is_shuffled }], (rows, row_size));
        Self { inputs, operators: Vec::new(), rows, row_size, stated, is_guessed: false, is_partial: false }
    }

    /// Adds an operator that takes the rows as they now are.
    pub fn push(&mut self, operator: Operator) {
        // A guess is always written out, so that it can be fitted.
        if self.is_guessed && matches!(operator, Operator::Sort(_) | Operator::ObjectAggregate(_)) {
            self.stated.1 = 0.0;
        }
        self.settle();
        self.operators.push(operator);
    }

    /// Notes what the last operator gives by its own keys.
    pub fn gives(&mut self, rows: f64, row_size: f64) {
        (self.rows, self.row_size, self.stated) = (rows, row_size, (rows, row_size));
    }

    /// Brings the operators up to date with the rows.
    pub fn settle(&mut self) {
        let differs = |now: f64, stated: f64| (now - stated).abs() > NEGLIGIBLE * now.max(stated);
        let rows = differs(self.rows, self.stated.0).then(|| count(self.rows));
        let size = differs(self.row_size, self.stated.1).then(|| row_size(self.row_size));
        self.stated = (self.rows, self.row_size);
        match self.operators.last_mut() {
            _ if rows.is_none() && size.is_none() => {}
            Some(Operator::SortMergeJoin(join) | Operator::ShuffledHashJoin(join) | Operator::BroadcastJoin(join)) => {
                (join.rows, join.row_size) = (rows.or(join.rows), size.or(join.row_size));
            }
            _ => self.operators.push(Operator::Map(Map { rows, row_size: size })),
        }
    }

    /// Takes in a second stream, and gives the `with` and `via` of the operator that reads it.
    pub fn absorb(&mut self, mut other: Self) -> (Option<String>, Vec<Operator>) {
        other.settle();
        let with = other.inputs[0].name.clone();
        self.inputs.extend(other.inputs);
        self.is_guessed |= other.is_guessed;
        (Some(with), other.operators)
    }

    /// Follows its rows with those of another stream.
    pub fn chain(mut self, other: Self) -> Self {
        let (rows, bytes) = (self.rows + other.rows, self.rows * self.row_size + other.rows * other.row_size);
        let (with, via) = self.absorb(other);
        self.push(Operator::Union(Union { with, via }));
        self.gives(rows, if rows > 0.0 { bytes / rows } else { self.row_size });
        self
    }

    /// Whether any of its operators takes execution memory.
    pub fn holds_memory(&self) -> bool {
        fn holds(operator: &Operator) -> bool {
            match operator {
                Operator::Map(_) | Operator::BroadcastJoin(_) => false,
                Operator::Union(union) => union.via.iter().any(holds),
                _ => true,
            }
        }
        self.operators.iter().any(holds)
    }

    /// Its `scan`, `read` and `operators`.
    pub fn into_keys(self) -> (Names, Names, Vec<Operator>) {
        let names = |shuffled: bool| {
            Names(
                self.inputs
                    .iter()
                    .filter(|input| input.is_shuffled == shuffled)
                    .map(|input| input.name.clone())
                    .collect(),
            )
        };
        (names(false), names(true), self.operators)
    }
}

/// Calls `visit` on each operator, those of joined inputs too.
pub fn each_operator(operators: &mut [Operator], visit: &mut impl FnMut(&mut Operator)) {
    for operator in operators {
        visit(operator);
        if let Some((_, via)) = other_side(operator) {
            each_operator(via, visit);
        }
    }
}

/// The `with` and `via` of an operator that has them.
pub fn other_side(operator: &mut Operator) -> Option<(&mut Option<String>, &mut Vec<Operator>)> {
    match operator {
        Operator::SortMergeJoin(join) | Operator::ShuffledHashJoin(join) | Operator::BroadcastJoin(join) => {
            Some((&mut join.with, &mut join.via))
        }
        Operator::Cogroup(collection) => Some((&mut collection.with, &mut collection.via)),
        Operator::Union(union) => Some((&mut union.with, &mut union.via)),
        _ => None,
    }
}
