//! `--fail-on`: an exit code of its own, for pipelines.

use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::console::Console;
use crate::{Result, outcome::FailureKind, study::Forecast};

const GATE_CLOSED: u8 = 3;

#[derive(Args)]
pub struct GateArgs {
    /// Exit with code 3 if the job may do this
    #[arg(long, value_name = "WHAT")]
    fail_on: Option<FailOn>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    /// A spill, a stage whose spill is unknown, or a failure
    Spill,
    /// The job or a task fails, an OOM cannot be ruled out, or the log is of a failed run, is cut off or does not replay
    Failure,
}

impl GateArgs {
    pub fn is_set(&self) -> bool {
        self.fail_on.is_some()
    }

    /// Why the gate is closed, if it is.
    pub fn breach(&self, forecast: &Forecast) -> Option<String> {
        self.fail_on?.breach(forecast).map(str::to_owned)
    }

    /// The command's exit code. A closed gate outranks a closed pipe, which would count as success.
    pub fn conclude(&self, printed: Result<()>, forecast: &Forecast, console: Console) -> Result<ExitCode> {
        let Some(breach) = self.breach(forecast) else {
            return printed.map(|()| ExitCode::SUCCESS);
        };
        console.warn(&format!("--fail-on: {breach}"));
        Ok(ExitCode::from(GATE_CLOSED))
    }
}

impl FailOn {
    fn breach(self, forecast: &Forecast) -> Option<&str> {
        let estimate = &forecast.estimate;
        let imposed = |kind| matches!(kind, FailureKind::ExecutorRemoved | FailureKind::FetchFailed);
        // Where the median replica loses nothing, the scenario takes no executor away, so any other's loss is real.
        let elsewhere = estimate.failures.is_empty() && estimate.range.failed_tasks.max > 0;
        let starved = elsewhere || estimate.failures.iter().any(|failure| !imposed(failure.kind));
        match self {
            _ if estimate.range.failed_replicas > 0 => Some("the job fails"),
            _ if starved => Some("tasks run out of memory or disk"),
            _ if !estimate.risks.is_empty() => Some(&estimate.risks[0].message),
            _ if forecast.replay.as_ref().is_some_and(|replay| !replay.fidelity.is_good()) => {
                Some("the replay does not reproduce the real run")
            }
            Self::Spill if estimate.spills() => Some("the job spills"),
            Self::Spill if estimate.is_partly_unmodelled() => Some("some stages are not modelled, so they may spill"),
            _ => None,
        }
    }
}
