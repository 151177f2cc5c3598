//! The size of rows between exchanges. A column keeps its variable bytes wherever it goes, and exchanges show those.

use std::{rc::Rc, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    expression::{Reader, Value},
    role::{Role, inputs, role},
    text,
    types::Type,
};
use crate::{
    eventlog::{Explained, Plan, PlanNode},
    fitted::import::{SHARED_STRINGS, STRING_SIZE, UNKNOWN_SIZE},
    units::Bounded,
};

/// A decimal above precision 18 always takes this much.
const WIDE_DECIMAL: f64 = 16.0;
/// What the planner adds to each row.
pub const ROW_HEADER: f64 = 8.0;
/// Ids for columns that a plan does not name start here, above Spark's own.
const UNNAMED: u64 = 1 << 62;

#[derive(Default)]
pub struct Columns {
    outputs: FxHashMap<*const PlanNode, Rc<[u64]>>,
    /// A renamed column's first id.
    aliases: FxHashMap<u64, u64>,
    types: FxHashMap<u64, Type>,
    /// The column whose type and size another has, though not its values.
    sized_as: FxHashMap<u64, u64>,
    variable: FxHashMap<u64, Shown>,
    plans_read: FxHashSet<*const Plan>,
    /// The `Results` of aggregates, by their keys and functions.
    results: FxHashMap<String, Arc<Explained>>,
    unnamed: u64,
}

/// What an exchange showed of a column's mean bytes beyond its slot: an even part of what some columns take together.
#[derive(Clone, Copy)]
struct Shown {
    each: f64,
    /// The first of those columns, and how many they are.
    among: (u64, usize),
}

impl Columns {
    /// Notes the types and results that a plan's long description gives.
    pub fn read(&mut self, plan: &Plan) {
        if !self.plans_read.insert(plan) {
            return;
        }
        for entry in &plan.explained {
            if let (Some(schema), Some(output)) = (entry.field("ReadSchema"), entry.list("Output")) {
                self.read_schema(schema, &output);
            }
            if entry.field("Results").is_some() {
                let list = |label| entry.list(label).unwrap_or_default();
                self.results.insert(aggregate_key(&list("Keys"), &list("Functions")), entry.clone());
            }
        }
    }

    fn read_schema(&mut self, schema: &str, output: &[&str]) {
        let types: FxHashMap<_, _> = text::fields(schema).collect();
        for item in output {
            let name = item.rsplit_once('#').and_then(|(name, _)| types.get(name));
            if let (Some((id, _)), Some(name)) = (text::column(item), name) {
                self.types.insert(id, Type::named(name));
            }
        }
    }

    /// Learns from the mean row size at each exchange. Those that leave the least open go first.
    pub fn solve(&mut self, exchanges: &[(&PlanNode, f64)]) {
        let mut rows: Vec<_> = exchanges.iter().map(|(node, size)| (self.sized(node), *size)).collect();
        for (columns, _) in rows.iter().filter(|(columns, size)| (size - fixed_part(columns.len())).abs() < 0.01) {
            for id in columns.iter() {
                let known = self.types.entry(*id).or_default();
                *known = if *known == Type::Unknown { Type::Fixed } else { *known };
            }
        }
        rows.sort_by_cached_key(|(columns, _)| columns.iter().filter(|id| self.known_bytes(**id).is_none()).count());
        for (columns, size) in rows {
            let known: f64 = columns.iter().filter_map(|id| self.known_bytes(*id)).sum();
            let open: Vec<_> = columns.iter().copied().filter(|id| self.known_bytes(*id).is_none()).collect();
            let strings = open.iter().filter(|id| self.type_of(**id) == Type::Variable).count();
            let rest = (size - fixed_part(columns.len()) - known).max(0.0);
            for id in &open {
                let takers = if strings > 0 { strings } else { open.len() };
                let shown = match strings == 0 || self.type_of(*id) == Type::Variable {
                    true => Shown { each: rest / takers as f64, among: (open[0], takers) },
                    false => Shown { each: 0.0, among: (*id, 1) },
                };
                self.variable.insert(*id, shown);
                if open.len() == 1 && self.type_of(*id) == Type::Unknown {
                    self.types.insert(*id, if rest < 1.0 { Type::Fixed } else { Type::Variable });
                }
            }
        }
    }

    /// Shares about so many variable bytes among those of a node's columns that no exchange shows.
    pub fn suggest(&mut self, node: &PlanNode, bytes: f64) {
        let open: Vec<_> = self.sized(node).into_iter().filter(|id| self.known_bytes(*id).is_none()).collect();
        for id in &open {
            // One more column is counted than there is, which keeps the size from being taken as exact.
            self.variable.insert(*id, Shown { each: bytes / open.len() as f64, among: (open[0], open.len() + 1) });
        }
    }

    /// Bytes of a row of a node's output.
    pub fn row_size(&mut self, node: &PlanNode) -> Bounded {
        match &self.sized(node)[..] {
            [] => Bounded::exactly(fixed_part(1)) + STRING_SIZE.map(|size| size * 4.0),
            columns => self.size_of(columns),
        }
    }

    /// The same without its strings and other variable parts.
    pub fn fixed_size(&mut self, node: &PlanNode) -> f64 {
        fixed_part(self.of(node).len())
    }

    /// What Spark's planner takes a row of a node's output for (`EstimationUtils.getSizePerRow`).
    pub fn planned_size(&mut self, node: &PlanNode) -> f64 {
        ROW_HEADER + self.of(node).iter().map(|id| self.type_of(*id).default_size()).sum::<f64>()
    }

    /// Bytes of a row of these expressions.
    pub fn key_size(&mut self, keys: &[&str]) -> f64 {
        let columns: Vec<_> = self.named(keys).into_iter().map(|id| self.model_of(id)).collect();
        self.size_of(&columns).likely
    }

    pub fn expression_type(&self, expression: &str) -> Type {
        let reader = self.reader();
        reader.type_of(reader.value(expression))
    }

    fn reader(&self) -> Reader<impl Fn(u64) -> Type> {
        Reader(|id| self.type_of(id))
    }

    /// Whether the buffer of one of an aggregate's functions has a decimal that is too wide for the first-level map.
    pub fn has_wide_buffer(&self, node: &PlanNode, functions: &[&str]) -> bool {
        // A mean keeps a sum.
        let is_wide = |call: &&str| self.expression_type(&call.replacen("avg(", "sum(", 1)).is_wide();
        let results = self.results_of(node).and_then(|entry| entry.field("Results"));
        functions.iter().any(is_wide) || results.is_some_and(|list| list.contains("isEmpty#"))
    }

    /// An exchange shows only the sum of its strings, so a row with just some of them is less sure.
    fn size_of(&self, columns: &[u64]) -> Bounded {
        let mut present = FxHashMap::<_, usize>::default();
        let shown = |id: &u64| self.variable.get(id).filter(|_| !self.has_fixed_size(*id));
        columns.iter().filter_map(shown).for_each(|shown| *present.entry(shown.among).or_default() += 1);
        let bytes = |id: &u64| match (self.known_bytes(*id), shown(id)) {
            (_, Some(&Shown { each, among })) if present[&among] < among.1 => {
                let lacking = 1.0 - present[&among] as f64 / among.1 as f64;
                Bounded::around(each, SHARED_STRINGS * lacking)
            }
            (Some(bytes), _) => Bounded::exactly(bytes),
            (None, _) if self.type_of(*id) == Type::Variable => STRING_SIZE,
            (None, _) => UNKNOWN_SIZE,
        };
        Bounded::exactly(fixed_part(columns.len())) + columns.iter().map(bytes).sum()
    }

    /// The column that has the type and the size of this one, and is nearest to a table.
    fn model_of(&self, id: u64) -> u64 {
        let original = self.original(id);
        self.sized_as.get(&original).copied().unwrap_or(original)
    }

    fn type_of(&self, id: u64) -> Type {
        self.types.get(&self.model_of(id)).copied().unwrap_or_default()
    }

    fn has_fixed_size(&self, id: u64) -> bool {
        !matches!(self.type_of(id), Type::Variable | Type::Unknown)
    }

    /// Those columns for a node's output.
    fn sized(&mut self, node: &PlanNode) -> Vec<u64> {
        self.of(node).iter().map(|id| self.model_of(*id)).collect()
    }

    /// The id that a column had before it was renamed.
    pub fn original(&self, id: u64) -> u64 {
        self.aliases.get(&id).copied().unwrap_or(id)
    }

    /// The bytes that a column takes beyond its slot.
    fn known_bytes(&self, id: u64) -> Option<f64> {
        match self.has_fixed_size(id) {
            true => Some(if self.type_of(id).is_wide() { WIDE_DECIMAL } else { 0.0 }),
            false => self.variable.get(&id).map(|shown| shown.each),
        }
    }

    /// The ids of a node's output columns.
    fn of(&mut self, node: &PlanNode) -> Rc<[u64]> {
        if let Some(known) = self.outputs.get(&std::ptr::from_ref(node)) {
            return known.clone();
        }
        let children: Vec<_> = inputs(node).map(|child| self.of(child)).collect();
        let columns: Rc<[u64]> = self.derive(node, &children).into();
        self.outputs.insert(node, columns.clone());
        columns
    }

    fn derive(&mut self, node: &PlanNode, children: &[Rc<[u64]>]) -> Vec<u64> {
        let first = || children.first().map_or(Vec::new(), |columns| columns.to_vec());
        let lists = || text::lists(&node.description);
        let list = |index: usize| lists().into_iter().nth(index).unwrap_or_default();
        let last = || lists().pop().unwrap_or_default();
        match (role(node), node.operator()) {
            (_, "Range") => vec![self.fresh(Type::Long)],
            (_, "Project" | "TungstenProject" | "SerializeFromObject") => self.named(&list(0)),
            (_, "ReusedExchange") => {
                let ids = list(0).into_iter().filter_map(text::column).map(|(id, _)| id);
                self.aliases.extend(ids.zip(first()));
                first()
            }
            (_, "Expand") => self.expanded(&list(0), &last()),
            (_, "Generate") => {
                let mut lists = lists();
                let (made, kept) = (lists.pop().unwrap_or_default(), lists.pop().unwrap_or_default());
                if node.description.contains("explode(split(") {
                    self.types
                        .extend(made.last().and_then(|word| text::column(word)).map(|(id, _)| (id, Type::Variable)));
                }
                self.named(&[kept, made].concat())
            }
            (_, "BatchEvalPython" | "ArrowEvalPython") => [first(), self.named(&last())].concat(),
            (Role::Python | Role::CoGroup, _) | (_, "TakeOrderedAndProject") => self.named(&last()),
            (Role::Scan | Role::RddScan | Role::CacheScan, _) => {
                if let Some((_, schema)) = node.description.split_once("ReadSchema: ") {
                    self.read_schema(schema, &list(0));
                }
                let named = lists().into_iter().find(|items| items.first().is_some_and(|item| item.contains('#')));
                self.named(&named.unwrap_or_default())
            }
            (Role::Window, _) => [first(), self.named(&list(0))].concat(),
            (role, _) if role.is_aggregate() => self.aggregated(node),
            (
                Role::SortMergeJoin
                | Role::ShuffledHashJoin
                | Role::BroadcastJoin
                | Role::NestedLoopJoin
                | Role::Cartesian,
                _,
            ) => {
                let keeps_left =
                    ["LeftSemi", "LeftAnti", "ExistenceJoin"].iter().any(|kind| node.description.contains(kind));
                if keeps_left { first() } else { children.concat() }
            }
            _ => first(),
        }
    }

    /// Each output of a rollup or cube copies a column in some of its projections.
    fn expanded(&mut self, projections: &[&str], output: &[&str]) -> Vec<u64> {
        let first =
            projections.first().map_or("", |row| row.trim_start_matches("List").trim_start_matches("ArrayBuffer"));
        let sources = text::items(first.get(1..first.len().saturating_sub(1)).unwrap_or_default());
        for (source, item) in sources.iter().zip(output) {
            if let Some((id, _)) = text::column(item) {
                let copied = self.expression_type(source);
                self.types.entry(id).or_insert(copied);
            }
        }
        self.named(output)
    }

    fn results_of(&self, node: &PlanNode) -> Option<&Arc<Explained>> {
        let lists = text::lists(&node.description);
        self.results.get(&aggregate_key(lists.first()?, lists.get(1)?))
    }

    fn aggregated(&mut self, node: &PlanNode) -> Vec<u64> {
        let mut lists = text::lists(&node.description).into_iter();
        let (keys, functions) = (lists.next().unwrap_or_default(), lists.next().unwrap_or_default());
        let mut columns = self.named(&keys);
        if let Some(entry) = self.results_of(node).cloned() {
            let results = entry.list("Results").unwrap_or_default();
            for pair in results.windows(2).filter(|pair| pair[1].starts_with("isEmpty#")) {
                let ids = pair.iter().filter_map(|item| text::column(item)).map(|(id, _)| id);
                self.types.extend(ids.zip([Type::decimal(38, 0), Type::Short]));
            }
            return self.named(&results);
        }
        // Spark 2 lists the output here.
        if let Some(output) = lists.next() {
            return self.named(&output);
        }
        for _ in 0..functions.iter().map(|function| buffer_slots(function)).sum() {
            columns.push(self.fresh(Type::Unknown));
        }
        columns
    }

    /// The ids of these items of a list, noting what they say of aliases and types.
    fn named(&mut self, items: &[&str]) -> Vec<u64> {
        let mut columns = Vec::new();
        for item in items {
            let Some((id, is_long)) = text::column(item) else {
                columns.extend((0..text::width(item)).map(|_| self.fresh(Type::Unknown)));
                continue;
            };
            match item.rsplit_once(" AS ").map(|(source, _)| (source, text::column(source))) {
                Some((source, Some((copied, _)))) if !source.contains([' ', '(']) => {
                    self.aliases.insert(id, self.original(copied));
                }
                Some((source, _)) if self.type_of(id) == Type::Unknown => self.define(id, source),
                _ => {}
            }
            if is_long {
                self.types.insert(self.original(id), Type::Long);
            }
            columns.push(self.original(id));
        }
        columns
    }

    fn define(&mut self, id: u64, expression: &str) {
        let value = self.reader().value(expression);
        match value {
            Value::Like(other) => _ = self.sized_as.insert(id, self.model_of(other)),
            Value::Of(kind) => _ = self.types.insert(id, kind),
            Value::Text(bytes) => {
                self.types.insert(id, Type::Variable);
                // A long cut seldom finds that much to take.
                if bytes as f64 <= 2.0 * STRING_SIZE.likely {
                    self.variable.entry(id).or_insert(Shown { each: bytes.next_multiple_of(8) as f64, among: (id, 1) });
                }
            }
        }
    }

    fn fresh(&mut self, kind: Type) -> u64 {
        self.unnamed += 1;
        self.types.insert(UNNAMED + self.unnamed, kind);
        UNNAMED + self.unnamed
    }
}

/// The null bits and the slots of an `UnsafeRow`.
fn fixed_part(fields: usize) -> f64 {
    (8 * (fields.div_ceil(64) + fields)) as f64
}

fn aggregate_key(keys: &[&str], functions: &[&str]) -> String {
    format!("{}|{}", keys.join(","), functions.join(","))
}

/// The columns that an aggregate function gives: its buffer's before the shuffle, and one after it.
fn buffer_slots(function: &str) -> usize {
    let partial = function.strip_prefix("partial_").or(function.strip_prefix("merge_"));
    match partial.and_then(|call| call.split('(').next()) {
        Some("avg" | "first" | "last" | "max_by" | "min_by") => 2,
        Some("stddev" | "stddev_samp" | "stddev_pop" | "variance" | "var_samp" | "var_pop") => 3,
        Some("covar_samp" | "covar_pop" | "skewness") => 4,
        Some("corr") => 6,
        Some("approx_count_distinct") => 52,
        _ => text::width(function),
    }
}
