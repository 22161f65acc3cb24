//! The search for a log's literals.

use std::ops::Range;

use aho_corasick::{AhoCorasick, Input, MatchKind, packed};

/// Literals, each with what it announces.
pub struct Markers<K> {
    searcher: Searcher,
    kinds: Vec<K>,
}

enum Searcher {
    /// The automaton would call this too, at a cost for each match, and a third of YARN's lines match.
    Vectorised(packed::Searcher),
    /// For a processor without the vector instructions.
    Automaton(AhoCorasick),
}

impl Searcher {
    fn automaton<'a>(literals: impl Iterator<Item = &'a str>) -> Self {
        let automaton = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(literals);
        Self::Automaton(automaton.expect("a few short literals are within every limit"))
    }
}

impl<K: Copy> Markers<K> {
    pub fn new(markers: &[(&str, K)]) -> Self {
        let literals = || markers.iter().map(|marker| marker.0);
        let searcher = packed::Searcher::new(literals())
            .map_or_else(|| Searcher::automaton(literals()), Searcher::Vectorised);
        Self { searcher, kinds: markers.iter().map(|marker| marker.1).collect() }
    }

    /// The first in `text` that starts at `from` or later. Of two that start together, the one listed first.
    pub(super) fn find(&self, text: &[u8], from: usize) -> Option<(K, Range<usize>)> {
        let rest = from..text.len();
        let found = match &self.searcher {
            Searcher::Vectorised(searcher) => searcher.find_in(text, rest.into()),
            Searcher::Automaton(searcher) => searcher.find(Input::new(text).span(rest)),
        }?;
        Some((self.kinds[found.pattern()], found.range()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LITERALS: [(&str, usize); 3] = [("abba ", 0), ("abba", 1), ("b ab", 2)];

    proptest! {
        #[test]
        fn either_searcher_finds_the_leftmost_and_first_listed(text in "[ab \n]{0,200}", from in 0..200usize) {
            let from = from.min(text.len());
            let expected = (from..text.len()).find_map(|at| {
                let (literal, kind) = LITERALS.into_iter().find(|each| text[at..].starts_with(each.0))?;
                Some((kind, at..at + literal.len()))
            });
            let mut markers = Markers::new(&LITERALS);
            prop_assert_eq!(markers.find(text.as_bytes(), from), expected.clone());
            markers.searcher = Searcher::automaton(LITERALS.iter().map(|each| each.0));
            prop_assert_eq!(markers.find(text.as_bytes(), from), expected);
        }
    }
}
