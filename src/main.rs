//! The `simulate` command.

fn main() -> std::process::ExitCode {
    spillcast::cli::main()
}
