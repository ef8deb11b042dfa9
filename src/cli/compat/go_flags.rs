//! The syntax of Go's `flag` package.

use std::ffi::OsString;

use clap::Command;

/// Rewrites Go-style flags into a form that clap reads. In Go, one dash is the same as two, and a value may begin with
/// a dash. Only the arguments after `as OPERATOR` change, and only for an operator that uses Go's `flag` package.
pub fn normalize_go_flags(arguments: impl IntoIterator<Item = OsString>, troupe: &Command) -> Vec<OsString> {
    let mut rest = arguments.into_iter();
    let mut all = Vec::new();
    let mut replaced = None;
    for argument in rest.by_ref() {
        let is_after_as = all.last().is_some_and(|last| last == "as");
        replaced = troupe.find_subcommand("as").filter(|_| is_after_as).and_then(|all| all.find_subcommand(&argument));
        all.push(argument);
        if replaced.is_some() {
            break;
        }
    }
    let flags =
        replaced.filter(|replaced| replaced.is_args_override_self()).into_iter().flat_map(Command::get_arguments);
    let flags: Vec<_> = flags.collect();
    while let Some(argument) = rest.next() {
        let bare =
            argument.to_str().and_then(|text| text.strip_prefix("--").or(text.strip_prefix('-'))).unwrap_or_default();
        let (name, has_value) = bare.split_once('=').map_or((bare, false), |(name, _)| (name, true));
        let Some(flag) = flags.iter().find(|flag| flag.get_long() == Some(name)) else {
            all.push(argument);
            continue;
        };
        let mut normalized = OsString::from(format!("--{bare}"));
        match () {
            () if has_value => {}
            () if flag.is_require_equals_set() => normalized.push("=true"),
            () => rest.next().into_iter().for_each(|value| normalized.extend(["=".into(), value])),
        }
        all.push(normalized);
    }
    all
}

/// Parses a boolean as Go does. Give its flag `require_equals`, so that the flag alone means true.
pub fn boolean(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("expected true or false"),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn only_an_operator_that_uses_go_flags_has_them_normalized() {
        let normalize = |line: &str| {
            let words = format!("troupe {line}").split(' ').map(OsString::from).collect::<Vec<_>>();
            normalize_go_flags(words, &crate::cli::args::Command::command())[1..]
                .join(" ".as_ref())
                .into_string()
                .unwrap()
        };
        assert_eq!(
            normalize("as cloud-sql-proxy-operator -leader-elect -kubeconfig -a --zap-devel=0 -unknown"),
            "as cloud-sql-proxy-operator --leader-elect=true --kubeconfig=-a --zap-devel=0 -unknown"
        );
        assert!(normalize("plan -o json as cloud-sql-proxy-operator -leader-elect").ends_with(" --leader-elect=true"));
        for line in ["as apisix-ingress-controller -log-level info", "run --kubeconfig a", "as"] {
            assert_eq!(normalize(line), line);
        }
    }
}
