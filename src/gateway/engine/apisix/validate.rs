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
/// Below the 1.5 MiB that `validate` takes.
const VALIDATE_LIMIT: usize = 1_400_000;

/// The items that `validate` finds fault with. They must be in order.
pub async fn find_invalid(admin: &Admin, items: Vec<(&Id, &Item)>) -> Result<RejectedItems, Failure> {
    #[derive(Deserialize)]
    struct Report {
        #[serde(default)]
        errors: Vec<Fault>,
    }

    #[derive(Deserialize)]
    struct Fault {
        index: Option<usize>,
        error: String,
    }

    let mut batches: Vec<(List, usize, Vec<&Item>)> = Vec::new();
    for (list, item) in items.into_iter().map(|((list, _), item)| (*list, item)) {
        match batches.last_mut().filter(|(own, size, _)| *own == list && size + item.size() < VALIDATE_LIMIT) {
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
        let faults = answer.json::<Report>()?.errors.into_iter();
        rejected
            .extend(faults.filter_map(|Fault { index, error }| Some(((*items.get(index?)?).clone(), reason(&error)))));
    }
    Ok(rejected)
}
