//! Asks APISIX whether it would take some items, and changes nothing.

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::item::{Id, Item, List};
use super::rejection::{RejectedItems, reason};
use crate::gateway::engine::admin::{Admin, Failure};

/// The header that carries the admin key.
pub const KEY_HEADER: &str = "x-api-key";
const VALIDATE: &str = "/apisix/admin/configs/validate";
/// The most bytes in one request, which is below the 1.5 MiB that APISIX's `validate` accepts.
const VALIDATE_LIMIT: usize = 1_400_000;

/// Returns the items that APISIX finds invalid, with the reasons. `items` must be sorted by list, since each request
/// holds one list.
pub async fn find_invalid(admin: &Admin, items: Vec<(&Id, &Item)>) -> Result<RejectedItems, Failure> {
    #[derive(Deserialize)]
    struct ValidationReport {
        #[serde(default)]
        errors: Vec<ValidationError>,
    }

    #[derive(Deserialize)]
    struct ValidationError {
        index: Option<usize>,
        error: String,
    }

    let mut batches: Vec<(List, usize, Vec<&Item>)> = Vec::new();
    for (list, item) in items.into_iter().map(|((list, _), item)| (*list, item)) {
        match batches
            .last_mut()
            .filter(|(batch_list, size, _)| *batch_list == list && size + item.size() < VALIDATE_LIMIT)
        {
            Some((_, size, items)) => {
                *size += item.size() + 1;
                items.push(item);
            }
            None => batches.push((list, item.size(), vec![item])),
        }
    }
    let mut rejected = Vec::new();
    for (list, _, items) in batches {
        let body = json!({list.name(): items.iter().map(|item| item.parsed()).collect::<Value>()}).to_string();
        let answer = admin.ask(Method::POST, VALIDATE, Some(body.into())).await?;
        if answer.status != StatusCode::BAD_REQUEST {
            answer.ok()?;
            continue;
        }
        let errors = answer.json::<ValidationReport>()?.errors.into_iter();
        rejected.extend(
            errors.filter_map(|ValidationError { index, error }| Some(((*items.get(index?)?).clone(), reason(&error)))),
        );
    }
    Ok(rejected)
}
