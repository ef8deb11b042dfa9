//! Reads the manual's pages, so that tests run what they show.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{Cluster, program};

/// A page of Markdown, or a section of one.
#[derive(Clone, Copy)]
pub struct Page(pub &'static str);

pub enum Block {
    /// An indented block, with its indentation.
    Commands(&'static str),
    Fenced {
        language: &'static str,
        text: &'static str,
    },
}

impl Page {
    /// The headings of the second level.
    pub fn headings(self) -> impl Iterator<Item = &'static str> {
        self.0.lines().filter_map(|line| line.strip_prefix("## "))
    }

    /// The text from the heading that begins with `start`, up to the next heading below the title.
    pub fn section(self, start: &str) -> Result<Self> {
        let mut sections = self.0.split("\n##").map(|section| section.trim_start_matches(['#', ' ']));
        sections.find(|section| section.starts_with(start)).map(Self).with_context(|| format!("no heading {start:?}"))
    }

    pub fn blocks(self) -> Vec<Block> {
        let each = |(position, part): (usize, &'static str)| match part.split_once('\n') {
            Some((language, text)) if position % 2 == 1 => vec![Block::Fenced { language, text }],
            _ => part.split("\n\n").filter(|it| it.starts_with("    ")).map(Block::Commands).collect(),
        };
        self.0.split("```").enumerate().flat_map(each).collect()
    }

    pub fn commands(self) -> Vec<&'static str> {
        let commands = |block| if let Block::Commands(text) = block { Some(text) } else { None };
        self.blocks().into_iter().filter_map(commands).collect()
    }

    /// The text of every fenced block in this language.
    pub fn fenced(self, wanted: &str) -> Vec<&'static str> {
        let text = |block| match block {
            Block::Fenced { language, text } if language == wanted => Some(text),
            _ => None,
        };
        self.blocks().into_iter().filter_map(text).collect()
    }
}

/// A shell in `home` for a page's commands, with `troupe`, kubectl and Helm on its path, as the cluster's administrator.
pub fn shell(cluster: &Cluster, troupe: &Path, home: &Path) -> Result<Command> {
    let folders = [troupe, &program("kubectl")?].map(|it| it.parent().unwrap_or(it).display().to_string());
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().current_dir(home).env("HOME", home).env("PATH", folders.join(":") + ":/usr/bin:/bin");
    shell.env("KUBECONFIG", cluster.kubeconfig("admin", None)?).arg("-ec");
    Ok(shell)
}
