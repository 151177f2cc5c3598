//! The tables that scans read: their names, and how wide Spark's planner takes their rows to be.
//!
//! A plan lists only the columns that are read. But a relation's columns get consecutive ids, so those that are read
//! show the fewest that it can have, and those of other tables the most.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{
    columns::ROW_HEADER,
    role::{Role, role},
    text,
    types::Type,
};
use crate::{
    eventlog::{Observed, PlanNode},
    fitted::import::{COLUMN_BIAS, COLUMN_DEVIATION, COLUMN_SIZE, UNSEEN_COLUMNS, WIDEST_TABLE},
    units::Bounded,
};

/// Folders whose children are named after people.
const HOMES: [&str; 3] = ["home", "user", "users"];

/// A table's name in the catalog or else its folder's, without the database, the bucket or the path.
pub fn name(scan: &PlanNode) -> Option<&str> {
    let is_word = |name: &&str| {
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
    };
    let in_catalog = match scan.name.split(' ').collect::<Vec<_>>()[..] {
        ["Scan" | "FileScan", _, table, ..] | ["BatchScan" | "HiveTableScan", table] => Some(table),
        _ => None,
    };
    let in_catalog = in_catalog.filter(|table| table.contains('.') && !table.contains(['/', ':']));
    in_catalog
        .and_then(|table| table.rsplit('.').next())
        .map(|name| name.trim_matches('`'))
        .or_else(|| folder(scan))
        .filter(is_word)
}

/// The last part of the first path that is no partition, pattern or part file.
fn folder(scan: &PlanNode) -> Option<&str> {
    let (_, paths) = scan.description.split_once("Location: ")?.1.split_once('[')?;
    let path = paths.split([',', ']']).next().filter(|path| !path.ends_with("..."))?;
    let below_host = path.split_once("://").map_or(Some(path), |(_, rest)| Some(rest.split_once('/')?.1))?;
    let is_within =
        |part: &&str| part.contains(['=', '*']) || part.starts_with("part-") || !part.starts_with(char::is_alphabetic);
    let mut parts = below_host.rsplit('/').skip_while(is_within);
    let (last, parent) = (parts.next()?, parts.next().unwrap_or_default());
    last.split('.').next().filter(|_| !HOMES.contains(&parent.to_lowercase().as_str()))
}

/// Scans of a named table share what they show of it.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity {
    Named(String),
    FirstColumn(u64),
}

struct Table {
    fewest_columns: u64,
    most_columns: u64,
    /// By name, for the columns whose type is known.
    sizes: FxHashMap<String, f64>,
}

#[derive(Default)]
pub struct Tables(FxHashMap<Identity, Table>);

/// The names and ids of the columns in a list, and whether each is a `bigint`.
fn columns<'t>(items: &[&'t str]) -> impl Iterator<Item = (&'t str, u64, bool)> {
    items
        .iter()
        .filter_map(|item| Some((item.rsplit_once('#')?.0, text::column(item)?)))
        .map(|(name, (id, is_long))| (name, id, is_long))
}

fn read_by(scan: &PlanNode) -> Vec<&str> {
    text::lists(&scan.description).into_iter().next().unwrap_or_default()
}

fn identity(scan: &PlanNode) -> Option<Identity> {
    let first = columns(&read_by(scan)).map(|(_, id, _)| id).min()?;
    Some(name(scan).map_or(Identity::FirstColumn(first), |name| Identity::Named(name.to_owned())))
}

impl Tables {
    pub fn new<'a>(observed: &Observed, nodes: impl Iterator<Item = &'a PlanNode>) -> Self {
        let scans = nodes.filter(|node| role(node) == Role::Scan);
        let scans: Vec<_> = scans.filter_map(|scan| Some((scan, identity(scan)?, read_by(scan)))).collect();
        let ids = scans.iter().flat_map(|(_, table, read)| columns(read).map(move |(_, id, _)| (id, table)));
        let owners: BTreeMap<_, _> = ids.collect();
        let relations = relations(observed);

        let mut tables = FxHashMap::default();
        for (scan, identity, read) in &scans {
            let ids = || columns(read).map(|(_, id, _)| id);
            let (first, last) = (ids().min().unwrap_or(0), ids().max().unwrap_or(0));
            let foreign = |(id, owner): (&u64, &&Identity)| (*owner != identity).then_some(*id);
            let near = WIDEST_TABLE as usize;
            let start = owners.range(..first).rev().take(near).find_map(foreign).map_or(0, |id| id + 1);
            let end = owners.range(last..).take(near).find_map(foreign).unwrap_or(u64::MAX);

            let new = || Table { fewest_columns: 0, most_columns: WIDEST_TABLE, sizes: FxHashMap::default() };
            let table: &mut Table = tables.entry(identity.clone()).or_insert_with(new);
            table.narrow((last - first).saturating_add(1).min(WIDEST_TABLE), end - start);
            let schema = scan.description.split_once("ReadSchema: ").map_or("", |(_, schema)| schema);
            table
                .sizes
                .extend(text::fields(schema).map(|(name, kind)| (name.to_owned(), Type::named(kind).default_size())));
            if let Some((start, all)) = relations.range(..=first).next_back() {
                table.learn_all(*start, all, last);
            }
        }
        Self(tables)
    }

    /// What the planner takes a row with all of the table's columns for.
    pub fn row_size(&self, scan: &PlanNode) -> Option<Bounded> {
        let table = self.0.get(&identity(scan)?)?;
        let known = ROW_HEADER + table.sizes.values().sum::<f64>();
        let fewest = table.fewest_columns.max(table.sizes.len() as u64);
        let most = table.most_columns.max(fewest);
        let others = |count: u64| (count - table.sizes.len() as u64) as f64;
        let sum = |count: u64, deviations: f64| {
            let deviation = libm::hypot(COLUMN_DEVIATION * others(count).sqrt(), COLUMN_BIAS * others(count));
            let sum = others(count) * COLUMN_SIZE + deviations * deviation;
            known + sum.clamp(others(count) * Type::Int.default_size(), others(count) * Type::Variable.default_size())
        };
        let likely = fewest + ((most - fewest) / 2).min(UNSEEN_COLUMNS);
        Some(Bounded { min: sum(fewest, -1.0), likely: sum(likely, 0.0), max: sum(most, 1.0) })
    }
}

impl Table {
    fn narrow(&mut self, fewest: u64, most: u64) {
        self.fewest_columns = self.fewest_columns.max(fewest);
        self.most_columns = self.most_columns.min(most);
    }

    /// Takes in a list of all columns whose ids begin at `start`, if the column `read` is among them.
    fn learn_all(&mut self, start: u64, all: &[&str], read: u64) {
        let count = all.iter().map(|item| text::width(item) as u64).sum();
        if read - start < count {
            self.narrow(count, count);
            for (name, _, is_long) in columns(all) {
                if let Some(kind) = if is_long { Some(Type::Long) } else { Type::suggested_by(name) } {
                    self.sizes.entry(name.to_owned()).or_insert(kind.default_size());
                }
            }
        }
    }
}

/// The columns of the relations that commands such as `CREATE VIEW` print whole, by their first id.
fn relations(observed: &Observed) -> BTreeMap<u64, Vec<&str>> {
    let entries = observed.sql.values().filter_map(|query| query.plans.first()).flat_map(|plan| &plan.explained);
    let arguments =
        entries.filter(|entry| &*entry.name == "LogicalRelation").filter_map(|entry| entry.field("Arguments"));
    let lists = arguments.filter_map(|text| text::lists(text).into_iter().next());
    lists.filter_map(|all| Some((text::column(all.first()?)?.0, all))).collect()
}
