//! Writes a newer history over a file, and loses nothing that a person did to that file.
//!
//! The latest run's stages take the names that they have in the file, and `edits` and `comments` are carried over to
//! them. Where an edit has no place among those stages, the file keeps its own, scaled to the latest run.

mod comments;
mod edits;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{
    learner::{Base, Learner},
    lineage::{Key, Outline},
    run::{Model, Stored},
};
use crate::{
    Error, Result,
    scenario::{Edit, Scenario, format::ScenarioFile, job::Job, store},
};
use edits::Edits;

/// The edits that a note names.
const MOST_NAMED: usize = 5;

/// The text of a file that nobody has edited yet.
pub fn fresh(file: &ScenarioFile) -> String {
    let mut file = file.clone();
    file.history.written = Edits::default().seal(&file);
    file.to_imported_toml()
}

pub fn over(stored: &Stored, mut learner: Learner, notes: &mut Vec<String>) -> Result<Stored> {
    let (old, edits) = (&stored.scenario, Edits::of(&stored.scenario.file));
    let names: Vec<_> = edits.names().collect();
    if let Some(named) = names.chunks(MOST_NAMED).next() {
        let more = if names.len() > MOST_NAMED { " and more" } else { "" };
        notes.push(format!("edits in {} win over what the runs show: {}{more}", stored.name, named.join(", ")));
    }
    if !learner.base().is_some_and(|base| base.is_stored) {
        let mut model = learner.model(true);
        rename(&mut model.job, &old.job);
        if let Some(updated) = (!edits.rewires()).then(|| write(stored, model, &edits, false).ok()).flatten() {
            return Ok(updated);
        }
        notes.push(format!(
            "{} keeps its own stages, scaled to the latest run, since its edits do not fit that run's",
            stored.name
        ));
        learner.keep(Base::stored(Model::of(old)));
    }
    write(stored, learner.model(true), &edits, true)
}

/// `is_own` if the model's stages are the file's, and so have their edits already.
fn write(stored: &Stored, Model { job, head }: Model, edits: &Edits, is_own: bool) -> Result<Stored> {
    let old = &stored.scenario;
    let file =
        store::file(&job, ScenarioFile { variant: old.file.variant.clone(), sweep: old.file.sweep.clone(), ..head });
    let misfit = || Error::input(format!("the edits in {} do not fit the new run", stored.name));
    let written = edits.seal(&file);
    let mut file = edits.onto(&file, is_own).ok_or_else(misfit)?;
    file.history.written = written;
    let text = comments::carry(&stored.text, &file.to_imported_toml());
    let scenario = Scenario::parse(&stored.name, &text)?;
    let opens = |scenario: &Scenario, variant: &str| scenario.edited([Edit::Variant(variant.to_owned())]).is_ok();
    if old.variants().any(|variant| opens(old, variant) && !opens(&scenario, variant)) {
        return Err(misfit());
    }
    Ok(Stored { name: stored.name.clone(), text, scenario })
}

/// Gives stages and datasets the names of their likes in `old`, which edits, variants and scripts go by.
fn rename(job: &mut Job, old: &Job) {
    let (ours, theirs) = (Outline::of(job), Outline::of(old));
    let stages = job.stages.iter_mut().map(|stage| &mut stage.name).zip(ours.stages);
    take_names(stages, old.stages.iter().map(|stage| &stage.name).zip(theirs.stages));
    let data = job.data.iter_mut().map(|data| &mut data.name).zip(ours.data);
    take_names(data, old.data.iter().map(|data| &data.name).zip(theirs.data));
}

fn take_names<'a>(ours: impl Iterator<Item = (&'a mut String, Key)>, theirs: impl Iterator<Item = (&'a String, Key)>) {
    let mut theirs: FxHashMap<_, _> = theirs.map(|(name, key)| (key, name)).collect();
    let mut taken: BTreeSet<_> = theirs.values().map(|name| (*name).clone()).collect();
    for (name, key) in ours {
        match theirs.remove(&key) {
            Some(old) => name.clone_from(old),
            // A name that meant something else must not come to mean this.
            None => {
                let mut free = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
                *name = free.find(|name| taken.insert(name.clone())).unwrap_or_default();
            }
        }
    }
}
