//! The `schedwatch` command.

fn main() {}
