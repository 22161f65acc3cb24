//! Random file operations against a model: every line arrives exactly once, unless it was truncated unread.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Copy, Debug)]
enum Operation {
    Write {
        lines: usize,
        padding: usize,
    },
    /// One line in two writes, with a poll in between.
    WriteInHalves,
    /// To the file that was the log before the last rotation.
    WriteLate,
    Rotate,
    Truncate,
    Delete,
    Poll,
}

fn operation() -> impl Strategy<Value = Operation> {
    prop_oneof![
        6 => (1..6usize, prop_oneof![9 => 0..80usize, 1 => 0..60_000usize])
            .prop_map(|(lines, padding)| Operation::Write { lines, padding }),
        1 => Just(Operation::WriteInHalves),
        1 => Just(Operation::WriteLate),
        3 => Just(Operation::Rotate),
        1 => Just(Operation::Truncate),
        1 => Just(Operation::Delete),
        3 => Just(Operation::Poll),
    ]
}

struct Model {
    bench: Bench,
    /// Rotates by moving a symlink, and otherwise by renaming to `log.1`, `log.2`, ...
    glog: bool,
    files: u32,
    writer: File,
    previous_writer: Option<File>,
    lines: usize,
    /// Written and not yet delivered, with the number of the file that holds each.
    unread: BTreeSet<(usize, u32)>,
}

impl Model {
    fn new(glog: bool) -> Self {
        let mut bench = Bench::new();
        let writer = create_log(&bench, glog, 0);
        bench.live();
        Self { bench, glog, files: 0, writer, previous_writer: None, lines: 0, unread: BTreeSet::new() }
    }

    fn apply(&mut self, operation: Operation) {
        match operation {
            Operation::Write { lines, padding } => {
                for _ in 0..lines {
                    let line = self.next_line(self.files);
                    writeln!(self.writer, "{line} {}", "x".repeat(padding)).unwrap();
                }
            }
            Operation::WriteInHalves => {
                write!(self.writer, "{} ", self.lines).unwrap();
                self.poll();
                self.next_line(self.files);
                writeln!(self.writer).unwrap();
            }
            Operation::WriteLate => {
                if let Some(mut writer) = self.previous_writer.take() {
                    writeln!(writer, "{} ", self.next_line(self.files - 1)).unwrap();
                }
            }
            Operation::Rotate => {
                if !self.glog {
                    for number in (1..=self.files).rev() {
                        let name = |number| self.bench.path(&format!("log.{number}"));
                        fs::rename(name(number), name(number + 1)).ok();
                    }
                    self.bench.rename("log", "log.1");
                }
                self.start_file();
            }
            Operation::Truncate => {
                self.writer.set_len(0).unwrap();
                self.unread.retain(|&(_, file)| file != self.files);
            }
            // A file that is created and deleted between two polls never existed, as far as any reader can know.
            Operation::Delete => {
                self.poll();
                self.apply(Operation::Write { lines: 1, padding: 0 });
                fs::remove_file(fs::canonicalize(self.bench.path("log")).unwrap()).unwrap();
                self.start_file();
                self.poll();
            }
            Operation::Poll => self.poll(),
        }
    }

    fn next_line(&mut self, file: u32) -> usize {
        self.unread.insert((self.lines, file));
        self.lines += 1;
        self.lines - 1
    }

    fn start_file(&mut self) {
        self.files += 1;
        let writer = create_log(&self.bench, self.glog, self.files);
        self.previous_writer = Some(std::mem::replace(&mut self.writer, writer));
    }

    /// Expects older files before newer ones, and each file's lines in order.
    fn poll(&mut self) {
        let mut expected: Vec<_> = std::mem::take(&mut self.unread).into_iter().collect();
        expected.sort_by_key(|&(_, file)| file);
        let text = self.bench.live();
        let delivered = text.lines().map(|line| line.split_once(' ').unwrap().0.parse().unwrap());
        assert_eq!(
            Vec::<usize>::from_iter(delivered),
            Vec::from_iter(expected.iter().map(|&(line, _)| line))
        );
    }
}

fn create_log(bench: &Bench, glog: bool, number: u32) -> File {
    if glog {
        bench.link(&glog_name(number));
    }
    appender(&bench.path("log"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1688),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_line_is_lost_or_repeated(glog: bool, operations in prop::collection::vec(operation(), 1..50)) {
        let mut model = Model::new(glog);
        for operation in operations {
            model.apply(operation);
        }
        model.poll();
    }
}
