//! `troupe plan`, on apisix-ingress-controller's command line.

use anyhow::Result;
use serde_json::json;
use testbed::{AdminMode, ApisixAdmin};

use super::site::Site;
use crate::plan::{becomes_empty, changes, plan, titles};
use crate::{launch, own_cluster};

const LINE: [&str; 4] = ["as", "apisix-ingress-controller", "--log-level", "debug"];

#[test]
fn the_items_that_are_planned_are_those_that_are_pushed_and_no_secret_shows() -> Result<()> {
    let cluster = own_cluster()?;
    for mode in [AdminMode::Standalone, AdminMode::Etcd] {
        let site = Site::start(&cluster, mode)?;
        site.open()?;
        site.one_of_each()?;
        let consumer = |key: &str| {
            site.put("ApisixConsumer", "all", json!({"authParameter": {"keyAuth": {"value": {"key": key}}}}))
        };
        consumer("hunter2")?;
        let planned = changes(&cluster, &LINE)?;
        assert!(
            ["hunter2", "PRIVATE", ApisixAdmin::KEY].iter().all(|secret| !planned.to_string().contains(secret)),
            "{planned:#}"
        );
        assert!(site.admin.writes().is_empty());

        let mut troupe = launch(&cluster).args(&["--modules=gateway"]).lead()?;
        site.wait_for_one_of_each()?;
        becomes_empty(&cluster, &LINE)?;
        let lists = ["ssl", "upstream", "consumer", "global_rule", "service", "route", "stream_route"];
        let pushed = lists.iter().flat_map(|list| {
            site.admin.live(&format!("{list}s")).into_keys().map(move |id| format!("create {list} {id}"))
        });
        assert_eq!(titles(&planned["proxies"][0]["items"]), pushed.collect::<Vec<_>>());

        troupe.stop()?;
        consumer("hunter3")?;
        let told = plan(&cluster, &LINE)?.out;
        assert!(told.contains("plugins.key-auth.key\n") && !told.contains("hunter"), "{told}");
        ["Gateway", "DataPlane"].into_iter().try_for_each(|kind| site.api.force_delete(&site.at(kind, "edge")))?;
    }
    Ok(())
}
