//! Label selectors.

use std::collections::BTreeMap;

use serde::Deserialize;

pub type Labels = BTreeMap<Box<str>, Box<str>>;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    match_labels: Labels,
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Requirement {
    key: Box<str>,
    operator: Box<str>,
    #[serde(default)]
    values: Vec<Box<str>>,
}

impl Selector {
    /// An unknown operator matches nothing, since selectors grant access.
    pub fn matches(&self, labels: &Labels) -> bool {
        let meets = |requirement: &Requirement| {
            let value = labels.get(&requirement.key);
            let listed = value.is_some_and(|value| requirement.values.contains(value));
            match &*requirement.operator {
                "In" => listed,
                "NotIn" => !listed,
                "Exists" => value.is_some(),
                "DoesNotExist" => value.is_none(),
                _ => false,
            }
        };
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(meets)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
