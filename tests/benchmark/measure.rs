//! Timing. The machine may be noisy, so each figure is the best of several rounds.

use std::{
    fs,
    ops::RangeInclusive,
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use crate::inputs::Inputs;

/// Rounds go on until they have taken this many seconds, within the bounds on their number.
const BUDGET: f64 = 1.5;
const ROUNDS: RangeInclusive<usize> = 3..=30;
/// Work that takes longer than this many seconds is timed once.
const LONG: f64 = 6.0;

pub struct Cost {
    pub seconds: f64,
    /// Peak resident memory; not a number where there is no `/proc`.
    pub megabytes: f64,
}

pub fn seconds(work: &dyn Fn()) -> f64 {
    let (start, mut best) = (Instant::now(), f64::INFINITY);
    for _ in (0..*ROUNDS.end()).take_while(|done| done < ROUNDS.start() || start.elapsed().as_secs_f64() < BUDGET) {
        let round = Instant::now();
        work();
        best = best.min(round.elapsed().as_secs_f64());
    }
    best
}

/// The output of a command that must succeed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The binary with these arguments, among which `INPUT` stands for `input`.
pub fn command(inputs: &Inputs, arguments: &str, input: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_simulate"));
    let arguments = arguments.split(' ').map(|word| if word == "INPUT" { input.as_os_str() } else { word.as_ref() });
    command.args(arguments).current_dir(inputs.folder());
    command
}

/// The whole process's wall time, and from one more round its memory.
pub fn simulate(inputs: &Inputs, arguments: &str, input: &Path) -> Cost {
    let start = Instant::now();
    let megabytes = peak_megabytes(&mut command(inputs, arguments, input));
    let first = start.elapsed().as_secs_f64();
    let seconds = if first > LONG { first } else { seconds(&|| drop(output(&mut command(inputs, arguments, input)))) };
    Cost { seconds, megabytes }
}

fn peak_megabytes(command: &mut Command) -> f64 {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let high_water = |id: u32| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()
    };
    let mut kibibytes = f64::NAN;
    loop {
        kibibytes = high_water(child.id()).unwrap_or(kibibytes);
        if let Some(status) = child.try_wait().unwrap() {
            assert!(status.success(), "{command:?}");
            return kibibytes * 1024.0 / 1e6;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
