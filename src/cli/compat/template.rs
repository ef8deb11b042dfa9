//! Expands `{{.NAME}}`, the only Go template syntax that apisix-ingress-controller's configuration file needs.

/// Replaces each `{{.NAME}}` with `variable(NAME)`. An error names its line.
pub fn expand(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("{{") {
        let line = text[..text.len() - after.len()].lines().count();
        let (action, after) = after.split_once("}}").ok_or(format!("line {line}: {{{{ is never closed"))?;
        let name =
            action.trim().strip_prefix('.').filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
        let name = name.ok_or(format!("line {line}: only {{{{.VARIABLE}}}} can be filled in"))?;
        expanded += before;
        expanded += &variable(name).ok_or(format!("line {line}: the variable {name} is not set"))?;
        rest = after;
    }
    Ok(expanded + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_filled_in_once_and_anything_else_is_named_by_its_line() {
        let expand = |text| expand(text, |name| (name == "A").then(|| "{{.A}}".into()));
        assert_eq!(expand("a: {{.A}}{{ .A }}}"), Ok("a: {{.A}}{{.A}}}".into()));
        assert_eq!(expand("a\n{{.B}}"), Err("line 2: the variable B is not set".into()));
        assert_eq!(expand("{{if .A}}"), Err("line 1: only {{.VARIABLE}} can be filled in".into()));
        assert_eq!(expand("\n\n{{.A"), Err("line 3: {{ is never closed".into()));
    }
}
