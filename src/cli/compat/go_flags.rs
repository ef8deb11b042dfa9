//! The syntax of Go's `flag` package, and the flags that controller-runtime gives its logger.

use std::ffi::OsString;

use clap::Command;

/// Rewrites the arguments of an operator that reads them so, where one dash is as good as two and a value may begin with one.
pub fn normalize_go_flags(arguments: impl IntoIterator<Item = OsString>, troupe: &Command) -> Vec<OsString> {
    let mut rest = arguments.into_iter();
    let mut all = Vec::new();
    let mut guise = None;
    for argument in rest.by_ref() {
        let is_after_as = all.last().is_some_and(|last| last == "as");
        guise = troupe.find_subcommand("as").filter(|_| is_after_as).and_then(|all| all.find_subcommand(&argument));
        all.push(argument);
        if guise.is_some() {
            break;
        }
    }
    let flags = guise.filter(|guise| guise.is_args_override_self()).into_iter().flat_map(Command::get_arguments);
    let flags: Vec<_> = flags.collect();
    while let Some(argument) = rest.next() {
        let bare =
            argument.to_str().and_then(|text| text.strip_prefix("--").or(text.strip_prefix('-'))).unwrap_or_default();
        let (name, has_value) = bare.split_once('=').map_or((bare, false), |(name, _)| (name, true));
        let Some(flag) = flags.iter().find(|flag| flag.get_long() == Some(name)) else {
            all.push(argument);
            continue;
        };
        let mut spelt = OsString::from(format!("--{bare}"));
        match () {
            () if has_value => {}
            () if flag.is_require_equals_set() => spelt.push("=true"),
            () => rest.next().into_iter().for_each(|value| spelt.extend(["=".into(), value])),
        }
        all.push(spelt);
    }
    all
}

/// For a flag with `require_equals`, which is true if it stands alone.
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
    fn only_an_operator_that_has_gos_syntax_gets_it() {
        let respelt = |line: &str| {
            let words = format!("troupe {line}").split(' ').map(OsString::from).collect::<Vec<_>>();
            normalize_go_flags(words, &crate::cli::args::Command::command())[1..]
                .join(" ".as_ref())
                .into_string()
                .unwrap()
        };
        assert_eq!(
            respelt("as cloud-sql-proxy-operator -leader-elect -kubeconfig -a --zap-devel=0 -unknown"),
            "as cloud-sql-proxy-operator --leader-elect=true --kubeconfig=-a --zap-devel=0 -unknown"
        );
        assert!(respelt("plan -o json as cloud-sql-proxy-operator -leader-elect").ends_with(" --leader-elect=true"));
        for line in ["as apisix-ingress-controller -log-level info", "run --kubeconfig a", "as"] {
            assert_eq!(respelt(line), line);
        }
    }
}
