//! Finds the objects in files, folders and pipes, whether they stand alone or in lists.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value as Json;

use crate::util::yaml::{Node, Reader};

/// The limit on the bytes of all the input together.
const SIZE_LIMIT: usize = 32 << 20;
/// The limit on the values in one object. A parsed value can take 300 bytes, and rendering makes several copies of an
/// object.
const VALUE_LIMIT: usize = 250_000;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    file: Rc<str>,
    line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// An object as it is written in the input.
pub struct Manifest {
    file: Rc<str>,
    api_version: Rc<str>,
    kind: Rc<str>,
    node: Node,
    /// Which of the given paths it was found under.
    pub argument: usize,
}

impl Manifest {
    /// The object, with an `apiVersion` and a `kind`.
    pub fn to_json(&self) -> Json {
        let mut json = self.node.to_json();
        (json["apiVersion"], json["kind"]) = ((*self.api_version).into(), (*self.kind).into());
        json
    }

    /// Where a field such as `spec.rules[0]` is written. The empty path is the object itself.
    pub fn location_of(&self, path: &str) -> Location {
        Location { file: self.file.clone(), line: self.node.line_of(path) }
    }
}

pub fn check_inputs(files: &[PathBuf], base: &[PathBuf]) -> Result<()> {
    let are_piped = [files, base].map(|paths| paths.iter().any(|path| path == Path::new("-")));
    ensure!(are_piped != [true; 2], "only one of -f and --base can be standard input; give the other as <(COMMAND)");
    Ok(())
}

pub fn read(paths: &[PathBuf]) -> Result<Vec<Manifest>> {
    let manifests = read_all(paths)?;
    ensure!(!manifests.is_empty(), "the input holds no objects");
    Ok(manifests)
}

/// An empty folder is a base that is yet to be filled. An empty file or pipe is more likely from a command that failed.
pub fn read_base(paths: &[PathBuf]) -> Result<Vec<Manifest>> {
    let manifests = read_all(paths)?;
    ensure!(!manifests.is_empty() || paths.iter().all(|path| path.is_dir()), "--base holds no objects");
    Ok(manifests)
}

fn read_all(paths: &[PathBuf]) -> Result<Vec<Manifest>> {
    let (mut manifests, mut reader) = (Vec::new(), Reader::new(SIZE_LIMIT));
    for (argument, path) in paths.iter().enumerate() {
        for file in files(path).with_context(|| format!("cannot read {}", path.display()))? {
            let (name, text) = if file == Path::new("-") {
                ("standard input".into(), reader.text(std::io::stdin()))
            } else {
                let opened = File::open(&file).map_err(|error| error.to_string());
                (file.display().to_string(), opened.and_then(|file| reader.text(file)))
            };
            let text = text.map_err(|why| anyhow!("cannot read {name}: {why}"))?;
            manifests.extend(parse(&name, &text, &mut reader)?.into_iter().map(|it| Manifest { argument, ..it }));
        }
    }
    Ok(manifests)
}

/// A folder stands for the manifests below it, in the order of their names. Links to folders are not followed.
fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    for entry in std::fs::read_dir(path)? {
        let (entry, is_manifest) =
            (entry?, |end: &std::ffi::OsStr| ["yaml", "yml", "json"].iter().any(|extension| end == *extension));
        match entry.path() {
            _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
            // A kustomization file need not have a `kind`, and is no object to render.
            file if file.file_stem().is_some_and(|stem| stem == "kustomization") => {}
            folder if entry.file_type()?.is_dir() => found.extend(files(&folder)?),
            file => found.extend(Some(file).filter(|file| file.extension().is_some_and(is_manifest) && !file.is_dir())),
        }
    }
    found.sort();
    Ok(found)
}

fn parse(name: &str, text: &str, reader: &mut Reader) -> Result<Vec<Manifest>> {
    let (file, mut manifests) = (Rc::from(name), Vec::new());
    for document in reader.documents(text).map_err(|why| anyhow!("{name}: {why}"))? {
        flatten(document, &file, &Implied::default(), &mut manifests)?;
    }
    Ok(manifests)
}

/// The type of the items in a list of one kind, such as a `ServiceList`. The API server leaves it out of the items.
#[derive(Default)]
struct Implied {
    api_version: Option<Rc<str>>,
    kind: Option<Rc<str>>,
}

fn flatten(mut node: Node, file: &Rc<str>, implied: &Implied, manifests: &mut Vec<Manifest>) -> Result<()> {
    let location = Location { file: file.clone(), line: node.line };
    let text = |field| node.get(field).and_then(Node::as_str).map(Rc::<str>::from);
    let missing = |field| anyhow!("{location}: this is not a Kubernetes object, since it has no {field}");
    ensure!(node.is_map(), missing("kind"));
    let kind = text("kind").or(implied.kind.clone()).ok_or_else(|| missing("kind"))?;
    let api_version = text("apiVersion").or(implied.api_version.clone());

    // An object with a name is no list, even if its kind is called AllowList.
    let is_named = node.get("metadata").and_then(|metadata| metadata.get("name")?.as_str()).is_some();
    if let Some(listed) = kind.strip_suffix("List").filter(|listed| listed.is_empty() || !is_named)
        && let Some(items) = node.take_list("items")
    {
        let implied =
            if listed.is_empty() { Implied::default() } else { Implied { api_version, kind: Some(listed.into()) } };
        return items.into_iter().try_for_each(|item| flatten(item, file, &implied, manifests));
    }
    let api_version = api_version.ok_or_else(|| missing("apiVersion"))?;
    ensure!(node.size().values <= VALUE_LIMIT, "{location}: this {kind} has more than {VALUE_LIMIT} keys and values");
    manifests.push(Manifest { file: file.clone(), api_version, kind, node, argument: 0 });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<Vec<Manifest>> {
        parse("f", text, &mut Reader::new(SIZE_LIMIT))
    }

    fn found(text: &str) -> Vec<String> {
        parsed(text).unwrap().iter().map(|manifest| format!("{} {}", manifest.location_of(""), manifest.kind)).collect()
    }

    #[test]
    fn every_object_is_found_with_its_line() {
        let yaml = "# Source: a\n---\n---\napiVersion: v1\nkind: A\n---\n# empty\n---\nkind: List\nitems:\n- apiVersion: v1\n  kind: B\n- {apiVersion: v1, kind: C}\n";
        for text in [yaml.into(), yaml.replace('\n', "\r\n")] {
            assert_eq!(found(&text), ["f:4 A", "f:11 B", "f:13 C"]);
        }
        let json = "{\"apiVersion\": \"v1\", \"kind\": \"A\"}\n{\"apiVersion\": \"v1\", \"kind\": \"BList\", \"items\": [\n\t{},\n\t{}]}";
        assert_eq!(found(json), ["f:1 A", "f:3 B", "f:4 B"]);
        let nested = "kind: List\nitems:\n- kind: List\n  items: [{apiVersion: v1, kind: AllowList, metadata: {name: a}, items: [x]}]";
        assert_eq!(found(nested), ["f:4 AllowList"]);
    }

    #[test]
    fn a_document_that_is_no_object_is_refused_with_its_line() {
        for (text, expected) in [
            (
                "apiVersion: v1\nkind: A\n---\nreplicas: 2\n",
                "f:4: this is not a Kubernetes object, since it has no kind",
            ),
            ("kind: A\n", "f:1: this is not a Kubernetes object, since it has no apiVersion"),
            (
                "apiVersion: v1\nkind: PodList\nitems:\n- 3\n",
                "f:4: this is not a Kubernetes object, since it has no kind",
            ),
        ] {
            assert_eq!(parsed(text).err().unwrap().to_string(), expected);
        }
    }
}
