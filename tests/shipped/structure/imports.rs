//! Which file of a crate imports which.
//!
//! A `use`, a re-export and a path in code or in a macro's arguments each count, against the file that defines
//! the item. `mod x;` and test code do not. A method call is not seen, since that would need types.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, Meta, UseTree};

/// Each file, by its path in `src/`, with the files that it imports and the items that it takes from each.
pub type Graph = BTreeMap<String, BTreeMap<String, BTreeSet<String>>>;

type Path = Vec<String>;

#[derive(Default)]
struct Module {
    file: String,
    /// What each `use` calls by which name.
    aliases: BTreeMap<String, Path>,
    paths: Vec<Path>,
}

/// Starts at `lib.rs`. `read` gives a file's text, if the file exists.
pub fn graph(read: &dyn Fn(&str) -> Option<String>) -> Graph {
    let in_macro = Regex::new(r#"(?s)"(?:\\.|[^"\\])*"|(\w+(?:\s*::\s*\w+)+)"#).unwrap();
    let mut parser = Parser { read, in_macro, modules: BTreeMap::new(), current: Path::new() };
    parser.parse("lib.rs");
    let mut graph = Graph::new();
    for (name, module) in &parser.modules {
        let imports = graph.entry(module.file.clone()).or_default();
        for (target, item) in module.paths.iter().filter_map(|path| resolve(&parser.modules, name, path)) {
            let file = &parser.modules[&target].file;
            if let Some(item) = item.filter(|_| *file != module.file) {
                imports.entry(file.clone()).or_default().insert(item);
            }
        }
    }
    graph
}

/// The module that `path` leads to from `from`, and the item there, unless it names the module itself.
/// None for what a `use` takes from another crate. Any other unknown name is taken as `from`'s own.
fn resolve(modules: &BTreeMap<Path, Module>, from: &Path, path: &[String]) -> Option<(Path, Option<String>)> {
    let mut at = from.clone();
    for (index, segment) in path.iter().enumerate() {
        let child = [at.as_slice(), std::slice::from_ref(segment)].concat();
        // `pub(crate) use name;` only exports a macro of this module.
        let alias = modules[&at].aliases.get(segment).filter(|alias| alias.len() > 1);
        let is_module = modules.contains_key(&child);
        match segment.as_str() {
            "crate" => at.clear(),
            "self" => {}
            "super" => drop(at.pop()),
            _ if is_module && (alias.is_none() || index + 1 < path.len()) => at = child,
            _ => match alias {
                Some(alias) if alias[0] == *segment && !is_module => return None,
                Some(alias) => match resolve(modules, &at, alias)? {
                    (module, None) => at = module,
                    (module, _) if module == at => return None,
                    found => return Some(found),
                },
                None => return Some((at, Some(segment.clone()))),
            },
        }
    }
    Some((at, None))
}

struct Parser<'a> {
    read: &'a dyn Fn(&str) -> Option<String>,
    /// Finds paths, and skips string literals.
    in_macro: Regex,
    modules: BTreeMap<Path, Module>,
    current: Path,
}

impl Parser<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.current.clone()).or_default()
    }

    fn parse(&mut self, file: &str) {
        self.module().file = file.to_owned();
        let text = (self.read)(file).expect(file);
        self.visit_file(&syn::parse_file(&text).expect(file));
    }

    fn add_use(&mut self, mut path: Path, tree: &UseTree) {
        let (name, alias) = match tree {
            UseTree::Path(rest) => {
                path.push(rest.ident.to_string());
                return self.add_use(path, &rest.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree));
            }
            UseTree::Glob(_) => ("*".to_owned(), None),
            UseTree::Name(name) if name.ident == "self" => ("self".to_owned(), path.last().cloned()),
            UseTree::Name(name) => (name.ident.to_string(), Some(name.ident.to_string())),
            UseTree::Rename(rename) => (rename.ident.to_string(), Some(rename.rename.to_string())),
        };
        path.push(name);
        self.module().aliases.extend(alias.map(|alias| (alias, path.clone())));
        self.module().paths.push(path);
    }
}

impl Visit<'_> for Parser<'_> {
    fn visit_item(&mut self, item: &Item) {
        let attributes = match item {
            Item::Const(item) => &item.attrs,
            Item::Fn(item) => &item.attrs,
            Item::Impl(item) => &item.attrs,
            Item::Mod(item) => &item.attrs,
            Item::Static(item) => &item.attrs,
            Item::Struct(item) => &item.attrs,
            Item::Use(item) => &item.attrs,
            _ => return visit::visit_item(self, item),
        };
        if !is_test_only(attributes) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !matches!(item, ImplItem::Fn(function) if is_test_only(&function.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let outer = self.module().file.clone();
        self.current.push(item.ident.to_string());
        if item.content.is_some() {
            self.module().file = outer;
            visit::visit_item_mod(self, item);
        } else {
            let stem = self.current.join("/");
            let file = format!("{stem}.rs");
            self.parse(&if (self.read)(&file).is_some() { file } else { format!("{stem}/mod.rs") });
        }
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Path::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.module().paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let text = call.tokens.to_string();
        let found = self.in_macro.captures_iter(&text).filter_map(|found| found.get(1));
        let paths: Vec<Path> = found
            .map(|path| path.as_str().split("::").map(|part| part.trim().to_owned()).collect())
            .collect();
        self.module().paths.extend(paths);
        visit::visit_macro(self, call);
    }

    /// `pub(in crate::x)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        matches!(&attribute.meta, Meta::List(list) if list.path.is_ident("cfg") && list.tokens.to_string() == "test")
    })
}
