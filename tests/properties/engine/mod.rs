//! `fit`, the deadlock search and `track`, each against a naive reference on made-up clusters.

mod cluster;
mod deadlock;
mod fit;
mod generate;
mod naive;
mod snapshot;
mod track;

use std::cell::RefCell;
use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;

/// Runs `check`, which names the situations that it met. Each of `expected` must come up often, so that
/// the property is not true only because the generator never reaches it.
fn for_all<S: Strategy>(
    cases: u32,
    inputs: S,
    expected: &[&str],
    check: impl Fn(S::Value) -> Vec<&'static str>,
) {
    let met = RefCell::new(BTreeMap::<_, u32>::new());
    let outcome = TestRunner::new(crate::seeded(cases)).run(&inputs, |input| {
        check(input).into_iter().for_each(|situation| *met.borrow_mut().entry(situation).or_default() += 1);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
    let met = met.into_inner();
    assert!(expected.iter().all(|each| met.get(each) >= Some(&5)), "of {expected:?}, only {met:?} came up");
}
