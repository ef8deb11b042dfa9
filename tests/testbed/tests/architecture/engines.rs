//! The rules that keep engines behind their trait.

use anyhow::Result;
use proc_macro2::{TokenStream, TokenTree};

use crate::imports::{Crate, assert_none, describe};

/// Each engine's folder, and the ways in which code could name it.
const ENGINES: [(&str, [&str; 2]); 3] =
    [("envoy", ["Envoy", "\"Envoy\""]), ("traefik", ["Traefik", "\"Traefik\""]), ("apisix", ["Apisix", "\"APISIX\""])];
const PICKS_THE_ENGINE: &str = "gateway::resolve::data_plane::engine";
/// The structs of the IR that say what to do with traffic.
const IR_STRUCTS: [&str; 9] =
    ["Rule", "Match", "Filters", "Backend", "Headers", "Cors", "Redirect", "Upstream", "ManagedProxy"];

/// Every token of `stream` at any depth, each with the token after it.
fn tokens(stream: TokenStream) -> Vec<(TokenTree, Option<TokenTree>)> {
    let level: Vec<_> = stream.into_iter().collect();
    let each = level.iter().enumerate().flat_map(|(position, token)| match token {
        TokenTree::Group(group) => tokens(group.stream()),
        _ => vec![(token.clone(), level.get(position + 1).cloned())],
    });
    each.collect()
}

#[test]
fn only_one_file_outside_the_engines_names_an_engine() -> Result<()> {
    let mut found = Vec::new();
    for (path, module) in Crate::read("src/lib.rs")?.modules {
        let file = path.join("::");
        if file.starts_with("gateway") && !file.starts_with("gateway::engine") && file != PICKS_THE_ENGINE {
            let words = tokens(module.tokens).into_iter().map(|(token, _)| token.to_string());
            let names = words.filter(|word| ENGINES.iter().any(|(_, names)| names.contains(&&**word)));
            found.extend(names.map(|name| format!("{file} names {name}")));
        }
    }
    assert_none(&found);
    Ok(())
}

#[test]
fn an_engine_sees_only_the_ir() -> Result<()> {
    let (source, mut found) = (Crate::read("src/lib.rs")?, Vec::new());
    for (from, targets) in
        source.imports().into_iter().filter(|(from, _)| from.join("::").starts_with("gateway::engine::"))
    {
        for (to, item) in targets {
            let is_allowed = match &to.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["gateway", "engine", folder, ..] => {
                    *folder == from[2] || ENGINES.iter().all(|(engine, _)| engine != folder)
                }
                ["gateway", "ir", ..] | ["util", ..] => true,
                _ => false,
            };
            found.extend((!is_allowed).then(|| describe(from, to, &item)));
        }
        let reads_the_cluster =
            tokens(source.modules[from].tokens.clone()).iter().any(|(token, _)| token.to_string() == "View");
        found.extend(reads_the_cluster.then(|| format!("{} names View", from.join("::"))));
    }
    assert_none(&found);
    Ok(())
}

/// A pattern with no `..` stops compiling when its struct gains a field.
#[test]
fn every_engine_names_every_field_of_the_ir() -> Result<()> {
    let (source, mut found) = (Crate::read("src/lib.rs")?, Vec::new());
    for (engine, _) in ENGINES {
        let files = source
            .modules
            .iter()
            .filter(|(path, _)| path.join("::").starts_with(&format!("gateway::engine::{engine}")));
        let all = files.flat_map(|(_, module)| tokens(module.tokens.clone()));
        let whole = all.filter_map(|(name, next)| match next? {
            TokenTree::Group(fields) if fields.to_string().starts_with('{') && !fields.to_string().contains("..") => {
                Some(name.to_string())
            }
            _ => None,
        });
        let whole: Vec<_> = whole.collect();
        let missing = IR_STRUCTS.into_iter().filter(|name| !whole.contains(&name.to_string()));
        found.extend(missing.map(|name| format!("{engine} never takes {name} apart without `..`")));
    }
    assert_none(&found);
    Ok(())
}
