//! Reads a crate's source, and finds which file imports which. Code under `#[cfg(test)]` is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree};

/// The path of a module or an item, from the root of its crate.
pub type ModulePath = Vec<String>;

/// One source file.
#[derive(Default)]
pub struct Module {
    /// Its code, without comments.
    pub tokens: TokenStream,
    /// By the name that each `use` binds, the path as it is written.
    uses: BTreeMap<String, Vec<String>>,
    /// Every path that is written in the file, in a `use` or elsewhere.
    paths: Vec<Vec<String>>,
}

pub struct Crate {
    pub modules: BTreeMap<ModulePath, Module>,
}

impl Crate {
    /// `root_file` is relative to the repository.
    pub fn read(root_file: &str) -> Result<Self> {
        let root = &Path::new(&std::env::var("CARGO_MANIFEST_DIR")?).join("../..").join(root_file);
        let mut this = Self { modules: BTreeMap::new() };
        this.read_module(root.parent().context("the root file has no folder")?, root.into(), Vec::new())?;
        Ok(this)
    }

    fn read_module(&mut self, source: &Path, file: PathBuf, path: ModulePath) -> Result<()> {
        let text = std::fs::read_to_string(&file).with_context(|| file.display().to_string())?;
        let mut module = Module::default();
        for item in syn::parse_file(&text).with_context(|| file.display().to_string())?.items {
            match item {
                item if item.to_token_stream().to_string().contains("# [cfg (test)] mod") => {}
                Item::Mod(child) if child.content.is_none() => {
                    let child = [&path[..], &[child.ident.to_string()]].concat();
                    let folder = source.join(child.join("/"));
                    let file = if folder.is_dir() { folder.join("mod.rs") } else { folder.with_extension("rs") };
                    self.read_module(source, file, child)?;
                }
                Item::Use(import) if import.to_token_stream().to_string().starts_with("# [cfg (test)]") => {}
                Item::Use(import) => module.add_use(Vec::new(), &import.tree),
                item => item.to_tokens(&mut module.tokens),
            }
        }
        collect_paths(module.tokens.clone(), &mut module.paths);
        self.modules.insert(path, module);
        Ok(())
    }

    /// For each file, the other files whose items it names, with one such item. A re-export leads to the defining file.
    pub fn imports(&self) -> BTreeMap<&ModulePath, BTreeMap<&ModulePath, String>> {
        let of_module = |from: &ModulePath, module: &Module| {
            let targets = module.paths.iter().filter_map(|path| self.resolve(from, path));
            targets.filter(|(to, _)| *to != from).collect()
        };
        self.modules.iter().map(|(from, module)| (from, of_module(from, module))).collect()
    }

    /// The file that defines the item at `path`, and the item's name. `None` for a module, or an item of another crate.
    fn resolve(&self, from: &[String], path: &[String]) -> Option<(&ModulePath, String)> {
        let (current, module) = self.modules.get_key_value(from)?;
        let (first, rest) = path.split_first()?;
        let child = [from, &path[..1]].concat();
        let next = match first.as_str() {
            "crate" => &[][..],
            "self" => from,
            "super" => &from[..from.len().checked_sub(1)?],
            _ if self.modules.contains_key(&child) => &child,
            name => {
                let written = module.uses.get(name).filter(|written| written[0] != name)?;
                return self.resolve(current, &[written, rest].concat());
            }
        };
        let (defining, module) = self.modules.get_key_value(next)?;
        let name = rest.first()?;
        let is_module = name == "super" || self.modules.contains_key(&[next, &rest[..1]].concat());
        match is_module || module.uses.contains_key(name) {
            true => self.resolve(next, rest),
            false => Some((defining, name.clone())),
        }
    }

    /// The files that import themselves by way of others, each with the first step of that circle.
    pub fn circles(&self) -> Vec<String> {
        let imports = self.imports();
        let reaches = |from: &ModulePath, to: &ModulePath| {
            let (mut seen, mut unvisited) = (BTreeSet::new(), vec![from]);
            while let Some(next) = unvisited.pop() {
                unvisited.extend(imports[next].keys().filter(|target| seen.insert(**target)));
            }
            seen.contains(to)
        };
        let edges = imports.iter().flat_map(|(from, all)| all.iter().map(move |(to, item)| (*from, *to, item)));
        edges.filter(|(from, to, _)| reaches(to, from)).map(|(from, to, item)| describe(from, to, item)).collect()
    }
}

pub fn describe(from: &ModulePath, to: &ModulePath, item: &str) -> String {
    format!("crate::{} imports {item} from crate::{}", from.join("::"), to.join("::"))
}

impl Module {
    fn add_use(&mut self, mut prefix: Vec<String>, tree: &UseTree) {
        let (name, alias) = match tree {
            UseTree::Path(path) => {
                prefix.push(path.ident.to_string());
                return self.add_use(prefix, &path.tree);
            }
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_use(prefix.clone(), tree)),
            UseTree::Glob(_) => ("*".into(), None),
            UseTree::Name(name) => (name.ident.to_string(), None),
            UseTree::Rename(rename) => (rename.ident.to_string(), Some(rename.rename.to_string())),
        };
        prefix.extend((name != "self").then_some(name));
        self.uses.extend(alias.or(prefix.last().cloned()).map(|alias| (alias, prefix.clone())));
        self.paths.push(prefix);
    }
}

/// Goes by tokens and not by syntax, so that it also finds the paths in a macro's arguments.
fn collect_paths(tokens: TokenStream, paths: &mut Vec<Vec<String>>) {
    let (mut path, mut colons) = (Vec::new(), 0);
    for token in tokens {
        match token {
            TokenTree::Punct(punct) if punct.as_char() == ':' => colons += 1,
            token => {
                if !matches!(token, TokenTree::Ident(_)) || colons != 2 {
                    paths.extend(Some(std::mem::take(&mut path)).filter(|path| path.len() > 1));
                }
                match token {
                    TokenTree::Ident(name) => path.push(name.to_string()),
                    TokenTree::Group(group) => collect_paths(group.stream(), paths),
                    _ => {}
                }
                colons = 0;
            }
        }
    }
    paths.extend(Some(path).filter(|path| path.len() > 1));
}

#[track_caller]
pub fn assert_none(found: &[String]) {
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}
