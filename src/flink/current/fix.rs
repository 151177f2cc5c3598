//! The nearest totals with which a refused configuration starts. Each is tried before it is offered.

use super::{Fault, Misfit, derive};
use crate::{
    Bytes, Error,
    flink::{Conf, Layout, Process, Target, conf::with_missing_unit, keys},
    layout::search::smallest,
};

/// No machine has more than this.
pub const MOST_MIB: u64 = 1 << 26;

/// The fault as an error, with a way out.
pub fn advise(fault: Fault, given: &Conf, target: &Target) -> Error {
    let Fault { mut error, misfit: Some(misfit) } = fault else { return fault.error };
    let (Misfit::TooSmall(key) | Misfit::TooLarge(key)) = misfit;
    let mut ways: Vec<_> = with_units(given, target).or_else(|| resized(misfit, given, target)).into_iter().collect();
    if let Error::Input(bad) = &mut error {
        ways.extend(bad.help.take());
    }
    if ways.is_empty() {
        ways.push("no total alone fixes this: lower the fractions, or set fewer of the sizes".to_owned());
    }
    error.at(given.peek(key).and_then(|total| total.place())).help(ways.join("\nor "))
}

/// Bare numbers are bytes, and were probably not meant so.
fn with_units(given: &Conf, target: &Target) -> Option<String> {
    let mut conf = given.clone();
    let mut changes = Vec::new();
    let sizes = keys::current(target.process).into_iter().chain([target.process.keys().old_heap]);
    for setting in sizes.filter(|key| key.name.ends_with(".size")).filter_map(|key| given.peek(key)) {
        if let Some(meant) = with_missing_unit(setting) {
            conf.propose(&setting.key, &meant);
            changes.push(format!("{}: {meant}", setting.key));
        }
    }
    derive(&mut conf, target)
        .ok()
        .map(|_| format!("a size without a unit is in bytes: write {}", changes.join(" and ")))
}

/// Moves the total until it fits. Mending Flink memory can leave the process in need of the same.
fn resized(mut misfit: Misfit, given: &Conf, target: &Target) -> Option<String> {
    let mut conf = given.clone();
    let mut changes = Vec::new();
    for _ in 0..2 {
        let (Misfit::TooSmall(key) | Misfit::TooLarge(key)) = misfit;
        let fails_alike = |mib: u64| {
            let mut trial = conf.clone();
            trial.propose(key.name, &format!("{mib}m"));
            derive(&mut trial, target).is_err_and(|fault| fault.misfit == Some(misfit))
        };
        let mib = match misfit {
            Misfit::TooSmall(_) => smallest(0..=MOST_MIB, |mib| !fails_alike(mib))?,
            Misfit::TooLarge(_) => smallest(0..=MOST_MIB, fails_alike)?.checked_sub(1)?,
        };
        let size = Bytes::mib(mib).spark_spelling();
        conf.propose(key.name, &size);
        changes.push(format!("{}: {size}", key.name));
        match derive(&mut conf.clone(), target) {
            Ok(layout) => {
                return Some(format!("the nearest that starts is {}{}", changes.join(" with "), left(&layout, target)));
            }
            Err(fault) => misfit = fault.misfit?,
        }
    }
    None
}

/// The smallest total that starts leaves next to no heap, which the user should know.
fn left(layout: &Layout, target: &Target) -> String {
    let (key, name) = if target.process == Process::JobManager { ("heap", "heap") } else { ("task_heap", "task heap") };
    layout.size(key).map(|heap| format!(", which gives {heap} of {name}")).unwrap_or_default()
}
