//! Imports in `src/` go one way.

mod imports;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use imports::Graph;

fn source() -> Graph {
    imports::graph(&|file| std::fs::read_to_string(crate::path("src").join(file)).ok())
}

/// The shortest cycle through each file that is on one, as in `a.rs -[B]-> b.rs -[A]-> a.rs`.
fn cycles(graph: &Graph) -> BTreeSet<String> {
    let describe = |mut files: Vec<&String>| {
        let first = (0..files.len()).min_by_key(|at| files[*at]).unwrap();
        files.rotate_left(first);
        files.push(files[0]);
        let steps = files.windows(2).map(|pair| {
            let items: Vec<_> = graph[pair[0]][pair[1]].iter().cloned().collect();
            format!(" -[{}]-> {}", items.join(", "), pair[1])
        });
        format!("{}{}", files[0], steps.collect::<String>())
    };
    graph.keys().filter_map(|file| shortest_cycle(graph, file)).map(describe).collect()
}

fn shortest_cycle<'a>(graph: &'a Graph, start: &'a String) -> Option<Vec<&'a String>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for next in graph[route[route.len() - 1]].keys() {
            if next == start {
                return Some(route);
            } else if seen.insert(next) {
                routes.push_back([route.as_slice(), &[next]].concat());
            }
        }
    }
    None
}

/// Each import by a file whose path starts with `from` of a file that `is_barred`.
fn imports_of(graph: &Graph, from: &str, is_barred: impl Fn(&str) -> bool) -> Vec<String> {
    let files: Vec<_> = graph.iter().filter(|(file, _)| file.starts_with(from)).collect();
    assert!(!files.is_empty(), "there is no {from}");
    let imports =
        files.into_iter().flat_map(|(file, imports)| imports.keys().map(move |target| (file, target)));
    imports
        .filter(|(_, target)| is_barred(target))
        .map(|(file, target)| format!("{file} -> {target}"))
        .collect()
}

#[test]
fn no_file_is_on_an_import_cycle() {
    let cycles = Vec::from_iter(cycles(&source()));
    assert!(cycles.is_empty(), "\n{}", cycles.join("\n"));
}

#[test]
fn shared_code_imports_no_system() {
    let graph = source();
    let is_system = |file: &str| file.starts_with("systems/");
    for folder in ["model/", "fit/", "diagnose/", "output/", "source/", "tail/", "logline/", "http/"] {
        assert_eq!(imports_of(&graph, folder, is_system), [""; 0]);
    }
    assert_eq!(imports_of(&graph, "model/", |file| !file.starts_with("model/")), [""; 0]);
    assert_ne!(imports_of(&graph, "config/", is_system), [""; 0], "imports of systems are seen");
}

#[test]
fn a_cycle_is_found_however_its_import_is_written() {
    let cycles_with = |b: &str| {
        let files = BTreeMap::from([
            ("lib.rs", "mod x; mod b;"),
            ("x/mod.rs", "pub mod a; pub use a::A;"),
            ("x/a.rs", "use crate::b::B; pub struct A(B);"),
            ("b.rs", b),
        ]);
        Vec::from_iter(cycles(&imports::graph(&|file| files.get(file).map(ToString::to_string))))
    };
    for closed in [
        "use crate::x::a::A;",
        "use super::x::{a::{A as Other}};",
        "use crate::x::A;",
        "use crate::x::{self}; fn f(_: Vec<x::A>) {}",
        "fn f() { crate::x::A::new(); }",
        "fn f() { format!(\"{}\", super::x::A::NAME); }",
        "mod inner { use super::super::x::A; }",
    ] {
        assert_eq!(cycles_with(closed), ["b.rs -[A]-> x/a.rs -[B]-> b.rs"], "{closed}");
    }
    for open in
        ["use std::fmt;", "#[cfg(test)] mod tests { use crate::x::A; }", "fn f() { g!(\"crate::x::A\"); }"]
    {
        assert_eq!(cycles_with(open), [""; 0], "{open}");
    }
}
