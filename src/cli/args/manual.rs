//! Checks the commands' help, and generates the manual's page of flags from it.

use std::path::Path;

use clap::{Arg, CommandFactory, Parser};

use super::Command;

/// The commands that users type. `migrate` has only subcommands.
fn commands() -> Vec<(String, clap::Command)> {
    let each = |command: &clap::Command| match command.get_name() {
        "migrate" => Vec::from_iter(command.get_subcommands().map(|it| (format!("migrate {it}"), it.clone()))),
        name => vec![(name.into(), command.clone())],
    };
    Command::command().get_subcommands().flat_map(each).collect()
}

fn flags(command: &clap::Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|flag| !flag.is_positional() && !flag.is_hide_set())
}

#[test]
fn every_flag_has_a_variable_of_its_name() {
    for flag in Command::command().get_subcommands().flat_map(flags) {
        let expected = format!("TROUPE_{}", flag.get_long().unwrap().replace('-', "_").to_uppercase());
        assert_eq!(flag.get_env(), Some(expected.as_ref()));
    }
}

#[test]
fn every_command_has_examples_that_it_accepts() {
    for (name, command) in commands() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples = Vec::from_iter(help.lines().filter(|line| line.starts_with(&format!("  troupe {name}"))));
        assert!(!examples.is_empty(), "{name} has no example");
        for example in examples {
            let words = example.split_whitespace().take_while(|word| !["|", ">"].contains(word));
            assert_eq!(Command::try_parse_from(words).err().map(|error| error.to_string()), None, "{example}");
        }
    }
}

fn row(flag: &Arg) -> String {
    let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
    let (help, default) = help.split_once(" [default: ").unwrap_or((&help, ""));
    let defaults = flag.get_default_values().iter().map(|value| format!("`{}`", value.display()));
    let default = Vec::from_iter(defaults).join(",") + default.trim_end_matches(']');
    let choices = flag.get_possible_values().into_iter().map(|value| format!("`{}`", value.get_name()));
    let choices = Vec::from_iter(choices.filter(|_| flag.get_action().takes_values())).join(", ");
    let choices = if choices.is_empty() { choices } else { format!(". Its values are {choices}") };
    let short = flag.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
    format!("| {short}`--{}` | {default} | {help}{choices} |\n", flag.get_long().unwrap())
}

#[test]
fn the_page_of_flags_is_current() {
    let mut page = "# Flags\n\nThis page is generated from `troupe --help`. Each flag can also be set by a variable: \
                    `--lease-name` is `TROUPE_LEASE_NAME`.\n[Commands](commands.md) says what the results mean.\n"
        .to_owned();
    let all = commands();
    let run = Vec::from_iter(flags(&all[0].1).map(Arg::get_id));
    for (name, command) in &all {
        let help = command.get_after_help().unwrap().to_string();
        let (notes, examples) = help.split_once("Example").unwrap();
        let examples = String::from_iter(examples.lines().skip(1).map(|line| format!("  {line}\n")));
        page += &format!("\n## troupe {name}\n\n{examples}\n{}. {}", command.get_about().unwrap(), notes.trim());
        let is_plan = name == "plan";
        page = page.trim_end().to_owned() + if is_plan { " It also takes the flags of `run`.\n" } else { "\n" };
        let rows = String::from_iter(flags(command).filter(|it| !is_plan || !run.contains(&it.get_id())).map(row));
        page.extend((!rows.is_empty()).then(|| format!("\n| Flag | Default | Meaning |\n|---|---|---|\n{rows}")));
    }
    testbed::assert_current(&Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference/flags.md"), &page).unwrap();
}
