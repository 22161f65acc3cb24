//! The `schedwatch` binary.

fn main() -> std::process::ExitCode {
    schedwatch::main()
}
