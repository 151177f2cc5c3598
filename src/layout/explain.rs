//! From settings to their explanation: the tree, its notes and the warnings.

use super::{Explanation, Layout, notes, tree::Tree};
use crate::{
    Result,
    settings::{Conf, Process, Reader, Settings},
};

/// Explains the JVM that runs tasks: an executor, or the driver in local mode.
pub fn explain(conf: &Conf) -> Result<Explanation> {
    explain_process(conf, Process::Executor)
}

/// Explains an executor or the driver, and refuses settings that it would not start with.
pub fn explain_process(conf: &Conf, process: Process) -> Result<Explanation> {
    let mut warnings = conf.check()?;
    let settings = Settings::of(conf, process)?;
    let tree = Tree { reader: Reader::new(conf)?, settings: &settings, layout: &Layout::new(&settings)? };
    warnings.extend(notes::warnings(tree)?);
    Ok(Explanation { title: tree.title(), root: tree.root(), notes: notes::notes(tree)?, warnings })
}
