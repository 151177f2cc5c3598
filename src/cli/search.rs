//! The flags of every command that advises.

use std::path::PathBuf;

use crate::{
    Bytes, Result, Time,
    scenario::format::Share,
    study::{self, Goal, TuneOptions},
};

/// What to seek and within which limits, for every command that advises.
#[derive(clap::Args)]
pub struct SearchArgs {
    /// What the advice must achieve
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    goal: Goal,

    /// Try only these values, written as for sweep; repeat for more settings
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,

    /// Settings to leave alone; repeat, or separate with commas
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    keep: Vec<String>,

    /// The most memory for one executor's container [default: 64g, or today's if that is more]
    #[arg(long, value_name = "SIZE")]
    max_container: Option<Bytes>,

    /// The longest that the job may take, such as 45min; allows more executors [default: a saving may add 25%]
    #[arg(long, value_name = "TIME")]
    deadline: Option<Time>,

    /// How much more data the advice must be safe on
    #[arg(long, value_name = "SHARE", default_value = "20%")]
    margin: Share,

    /// Choose a type and count of node from a CSV file with the columns name, cores, memory and price
    #[arg(long, value_name = "FILE")]
    nodes: Option<PathBuf>,

    /// Also advise settings under which the log cannot rule out an OOM
    #[arg(long)]
    allow_risks: bool,

    /// Advise even if the replay does not match the log, or the job failed for a reason other than memory
    #[arg(long)]
    force: bool,
}

impl SearchArgs {
    pub fn options(&self) -> Result<TuneOptions> {
        let options = TuneOptions {
            goal: self.goal,
            axes: self.vary.iter().map(|axis| axis.parse()).collect::<Result<_>>()?,
            keep: self.keep.iter().map(|key| key.trim().to_owned()).collect(),
            max_container: self.max_container,
            deadline: self.deadline,
            margin: self.margin.0,
            nodes: self.nodes.as_deref().map(study::read_nodes).transpose()?.unwrap_or_default(),
            allow_risks: self.allow_risks,
            force: self.force,
        };
        options.check()?;
        Ok(options)
    }
}
