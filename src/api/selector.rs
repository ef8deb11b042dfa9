//! Label selectors.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Labels = BTreeMap<Box<str>, Box<str>>;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Selector {
    // Empty fields are not serialized, so that the CRD gets no default. The API server would fill that in, which would
    // look like an edit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    match_labels: Labels,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Requirement {
    key: Box<str>,
    operator: Box<str>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    values: Vec<Box<str>>,
}

impl Selector {
    /// Reads the form that kubectl takes, such as `app=shop,tier notin (a,b),!canary`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut is_in_list = false;
        let terms = text.split(|c| {
            is_in_list = (is_in_list || c == '(') && c != ')';
            c == ',' && !is_in_list
        });
        let each = terms.map(str::trim).map(|term| {
            let forms = [("!=", "NotIn"), ("==", "In"), ("=", "In"), (" notin ", "NotIn"), (" in ", "In")];
            let compared = forms.into_iter().find_map(|(sign, operator)| Some((term.split_once(sign)?, operator)));
            let (key, operator, values) = match (compared, term.strip_prefix('!')) {
                (Some(((key, list), operator)), _) => {
                    let list = list.trim().strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(list);
                    (key, operator, list.split(',').map(|value| value.trim().into()).collect())
                }
                (None, Some(key)) => (key, "DoesNotExist", Vec::new()),
                (None, None) => (term, "Exists", Vec::new()),
            };
            Requirement { key: key.trim().into(), operator: operator.into(), values }
        });
        let selector = Self { match_labels: Labels::new(), match_expressions: each.collect() };
        selector.problem().map_or(Ok(selector), Err)
    }

    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    /// One label that every matching object must have, for use as an index term.
    pub fn first_label(&self) -> Option<(&str, &str)> {
        self.match_labels.first_key_value().map(|(name, value)| (&**name, &**value))
    }

    /// Why the API server would reject this selector, if it would.
    pub fn problem(&self) -> Option<String> {
        let expressions = self.match_expressions.iter();
        let mut keys = self.match_labels.keys().chain(expressions.clone().map(|expression| &expression.key));
        let mut values =
            self.match_labels.values().chain(expressions.clone().flat_map(|expression| &expression.values));
        let misused = expressions.clone().find_map(|Requirement { operator, values, .. }| {
            match (&**operator, values.is_empty()) {
                ("In" | "NotIn", false) | ("Exists" | "DoesNotExist", true) => None,
                ("In" | "NotIn", true) => Some(format!("{operator} needs values")),
                ("Exists" | "DoesNotExist", false) => Some(format!("{operator} takes no values")),
                _ => Some(format!("{operator:?} is not In, NotIn, Exists or DoesNotExist")),
            }
        });
        misused
            .or_else(|| keys.find(|key| !is_label_key(key)).map(|key| format!("{key:?} is not the name of a label")))
            .or_else(|| {
                values
                    .find(|value| !value.is_empty() && !is_word(value))
                    .map(|value| format!("{value:?} is not a label's value"))
            })
    }

    /// An unknown operator matches nothing, since selectors grant access.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.matches_by(|name| labels.get(name).map(|value| &**value))
    }

    pub fn matches_by<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        let meets = |requirement: &Requirement| {
            let value = label(&requirement.key);
            let listed = value.is_some_and(|value| requirement.values.iter().any(|listed| **listed == *value));
            match &*requirement.operator {
                "In" => listed,
                "NotIn" => !listed,
                "Exists" => value.is_some(),
                "DoesNotExist" => value.is_none(),
                _ => false,
            }
        };
        self.match_labels.iter().all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().all(meets)
    }
}

pub fn is_label_key(text: &str) -> bool {
    text.split_once('/').map_or(is_word(text), |(prefix, name)| super::is_dns_name(prefix) && is_word(name))
}

fn is_word(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || "-_.".contains(c))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_form_of_kubectl_is_read() {
        let labels = Labels::from([("team".into(), "shop".into())]);
        let matches = |text| Selector::parse(text).map(|selector| selector.matches(&labels));
        let texts = ["team=shop", "team == shop, !tier", "team in (blog, shop),tier notin (a)", "team,tier!=a"];
        assert_eq!(texts.map(matches), [Ok(true), Ok(true), Ok(true), Ok(true)]);
        assert_eq!(["team!=shop", "team,tier"].map(matches), [Ok(false), Ok(false)]);
        assert!(["", "team=a b", "team in (a", "a,,b"].into_iter().all(|text| matches(text).is_err()));
    }

    #[test]
    fn every_operator_is_honoured_and_an_unknown_one_fails_closed() {
        let labels = Labels::from([("team".into(), "shop".into())]);
        for (key, operator, expected) in [
            ("team", "In", true),
            ("tier", "In", false),
            ("team", "NotIn", false),
            ("tier", "NotIn", true),
            ("team", "Exists", true),
            ("team", "DoesNotExist", false),
            ("team", "in", false),
        ] {
            let selector = json!({"matchExpressions": [{"key": key, "operator": operator, "values": ["shop"]}]});
            assert_eq!(Selector::deserialize(selector).unwrap().matches(&labels), expected, "{key} {operator}");
        }
    }
}
