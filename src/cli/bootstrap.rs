//! `troupe bootstrap`: prints the file that starts an Envoy of the user's own, and makes its token if there is none.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use http::Method;
use serde_json::{Value as Json, json};
use tokio::time::{Instant, sleep};
use troupe_actors::Resource;

use super::args::Bootstrap;
use super::client::{Client, Refusal};
use super::output::print;
use crate::api::core::Secret;
use crate::gateway::{DataPlane, ExternalProxy, PREVIOUS_TOKEN, TOKEN, XdsStatus};
use crate::util::random_token;

const POLL: Duration = Duration::from_millis(100);

pub fn run(arguments: &Bootstrap) -> Result<()> {
    let file = crate::util::tokio::new()?.block_on(bootstrap(arguments))?;
    print(format!("{file:#}\n").as_bytes())
}

async fn bootstrap(arguments: &Bootstrap) -> Result<Json> {
    let client = Client::new(arguments.kubeconfig.clone()).await?;
    let (namespace, name) =
        (arguments.in_namespace.as_deref().unwrap_or(client.default_namespace()), &arguments.dataplane);
    let deadline = Instant::now() + arguments.timeout;
    loop {
        let object = client.send(Method::GET, DataPlane::KIND, [namespace, name], Json::Null).await?;
        let data_plane: DataPlane = serde_json::from_value(object.clone()).context("the DataPlane cannot be read")?;
        let Some(engine) = data_plane.spec.engine.engine().xds().filter(|_| data_plane.spec.external.is_some()) else {
            bail!(
                "DataPlane {namespace}/{name} is not for an Envoy that you run: it needs `engine: Envoy` and `external`"
            );
        };
        if let Ok(status) = serde_json::from_value::<XdsStatus>(object["status"]["xds"].clone()) {
            let secret = [namespace, &data_plane.token_secret(name)];
            let token = token(&client, secret, &object, arguments.rotate).await;
            return Ok(engine.bootstrap(&ExternalProxy {
                server: &status.server().context("status.xds.url is no URL")?,
                data_plane: &format!("{namespace}/{name}"),
                token: &token.with_context(|| format!("cannot get the token in Secret {}", secret.join("/")))?,
                listen_address: arguments.listen_address,
                probe_address: arguments.envoy_probe_addr.0,
            }));
        }
        if Instant::now() > deadline {
            bail!("DataPlane {namespace}/{name} has no status.xds after {:?}; is troupe running?", arguments.timeout);
        }
        sleep(POLL).await;
    }
}

/// The token in the Secret at `key`. The Secret is created if it is missing, and then goes with its DataPlane.
async fn token(client: &Client, key @ [namespace, name]: [&str; 2], data_plane: &Json, rotate: bool) -> Result<String> {
    let (kind, new) = (Secret::KIND, random_token().map_err(|why| anyhow!(why))?);
    let mut secret = match client.send(Method::GET, kind, key, Json::Null).await {
        Err(error) if matches!(error.downcast_ref(), Some(Refusal::NotFound(_))) => {
            let (kind_of_owner, metadata) = (DataPlane::KIND, &data_plane["metadata"]);
            let owner = json!({"apiVersion": kind_of_owner.api_version(), "kind": kind_of_owner.name(), "name": metadata["name"], "uid": metadata["uid"]});
            let manifest = json!({"metadata": {"name": name, "ownerReferences": [owner]}, "stringData": {TOKEN: new}});
            return client.send(Method::POST, kind, [namespace, ""], manifest).await.map(|_| new);
        }
        found => found?,
    };
    let current = serde_json::from_value::<Secret>(secret.clone())?.text(TOKEN).map(|token| token.trim().to_owned());
    if let Some(current) = current.filter(|token| !token.is_empty() && !rotate) {
        return Ok(current);
    }
    let data = json!({PREVIOUS_TOKEN: secret["data"][TOKEN], TOKEN: STANDARD.encode(&new)});
    json_patch::merge(&mut secret, &json!({"data": data}));
    client.send(Method::PUT, kind, key, secret).await.map(|_| new)
}
