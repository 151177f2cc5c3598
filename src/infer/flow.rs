//! A stream of rows on its way through a task, and the operators that say so in a scenario.

use super::stats::{count, row_size};
use crate::scenario::format::{Map, Names, Operator, Union};

/// A smaller difference in rows or in their size is not worth a line.
const NEGLIGIBLE: f64 = 0.002;
/// Joins and unions within the second input of another. A scenario file that nests deeper cannot be read back.
const MOST_NESTED: usize = 20;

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
    stated_rows: f64,
    stated_size: f64,
    /// Whether the row size rests on a guess.
    pub is_guessed: bool,
    /// Whether the row count follows the partition count, as after a partial aggregate.
    pub is_partial: bool,
    /// How deep its operators' `via` lists nest.
    nesting: usize,
    /// Whether operators were left out because they nested too deep.
    pub is_cut: bool,
}

impl Flow {
    pub fn new(name: String, is_shuffled: bool, rows: f64, row_size: f64) -> Self {
        Self {
            inputs: vec![Input { name, is_shuffled }],
            operators: Vec::new(),
            rows,
            row_size,
            stated_rows: rows,
            stated_size: row_size,
            is_guessed: false,
            is_partial: false,
            nesting: 0,
            is_cut: false,
        }
    }

    /// Adds an operator that takes the rows as they now are.
    pub fn push(&mut self, operator: Operator) {
        // A guess is always written out, so that it can be fitted.
        if self.is_guessed && matches!(operator, Operator::Sort(_) | Operator::ObjectAggregate(_)) {
            self.stated_size = 0.0;
        }
        self.settle();
        self.operators.push(operator);
    }

    /// Notes what the last operator gives by its own keys.
    pub fn gives(&mut self, rows: f64, row_size: f64) {
        (self.rows, self.row_size) = (rows, row_size);
        (self.stated_rows, self.stated_size) = (rows, row_size);
    }

    /// Brings the operators up to date with the rows.
    pub fn settle(&mut self) {
        let differs = |now: f64, stated: f64| (now - stated).abs() > NEGLIGIBLE * now.max(stated);
        let rows = differs(self.rows, self.stated_rows).then(|| count(self.rows));
        let size = differs(self.row_size, self.stated_size).then(|| row_size(self.row_size));
        (self.stated_rows, self.stated_size) = (self.rows, self.row_size);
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
        if other.nesting >= MOST_NESTED {
            other.cut();
        }
        other.settle();
        self.nesting = self.nesting.max(other.nesting + 1);
        self.is_cut |= other.is_cut;
        let with = other.inputs[0].name.clone();
        self.inputs.extend(other.inputs);
        self.is_guessed |= other.is_guessed;
        (Some(with), other.operators)
    }

    /// Forgets how its rows were made from its first input, and keeps their count and size.
    fn cut(&mut self) {
        self.inputs.truncate(1);
        self.operators.clear();
        (self.stated_rows, self.stated_size) = (0.0, 0.0);
        (self.nesting, self.is_cut) = (0, true);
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
            let inputs = self.inputs.iter().filter(|input| input.is_shuffled == shuffled);
            Names(inputs.map(|input| input.name.clone()).collect())
        };
        (names(false), names(true), self.operators)
    }
}
