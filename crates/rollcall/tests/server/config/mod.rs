//! The config centre.

mod archives;
mod content;
mod durability;
mod listening;
mod routes;

use rollcall_config::Md5;
use serde_json::{Value, json};

use crate::support::{Link, Server, Web};

const CONFIGS: &str = "/v1/cs/configs";
const GROUP: &str = "shop";

fn md5(content: &str) -> String {
    Md5::of(content).to_string()
}

async fn link(server: &Server) -> Link {
    Link::open(server.address("Nacos gRPC"), "config").await
}

/// The members that name a config over gRPC, and `more`.
fn about(data_id: &str, mut more: Value) -> Value {
    (more["dataId"], more["group"]) = (data_id.into(), GROUP.into());
    more
}

/// The parameters that name a config in v1 and v2, behind `more`, which therefore wins.
fn params<'a>(data_id: &'a str, more: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    [more, &[("dataId", data_id), ("group", GROUP)]].concat()
}

async fn publish(web: &Web, data_id: &str, content: &str, more: &[(&str, &str)]) {
    let form = params(data_id, &[more, &[("content", content)]].concat());
    assert_eq!(web.submit("POST", CONFIGS, &form).await.ok().text(), "true");
}

async fn content(web: &Web, data_id: &str, more: &[(&str, &str)]) -> Option<String> {
    let reply = web.ask("GET", CONFIGS, &params(data_id, more)).await;
    (reply.status != 404).then(|| reply.ok().text().to_owned())
}

async fn query(link: &Link, data_id: &str) -> Value {
    link.call("ConfigQueryRequest", about(data_id, json!({}))).await.body
}

/// Of each config in the namespace, the members named.
async fn stored(web: &Web, tenant: &str, members: &[&str]) -> Value {
    let everything = [("search", "accurate"), ("tenant", tenant), ("pageNo", "1"), ("pageSize", "100")];
    columns(&web.ask("GET", CONFIGS, &everything).await.ok().json()["pageItems"], members)
}

fn columns(items: &Value, members: &[&str]) -> Value {
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| Value::from_iter(members.iter().map(|&name| item[name].clone())))
        .collect()
}
