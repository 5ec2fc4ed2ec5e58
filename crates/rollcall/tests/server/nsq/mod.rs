//! The NSQ ports and the drop-in commands.

mod actions;
mod bad_input;
mod directory;
mod drop_in;
pub(crate) mod mock;
mod restarts;
mod upstream;
mod views;
pub(crate) mod wire;

use serde_json::Value;

use crate::support::{Reply, Server, Web};

const LOOKUP_TCP: &str = "NSQ lookup TCP";
const LOOKUP_HTTP: &str = "NSQ lookup HTTP";
const ADMIN: &str = "admin HTTP";

pub(crate) fn lookupd(server: &Server) -> Web {
    Web::new(server.address(LOOKUP_HTTP), "")
}

fn admin(server: &Server) -> Web {
    Web::new(server.address(ADMIN), "")
}

pub(crate) async fn get(web: &Web, target: &str) -> Value {
    web.ask("GET", target, &[]).await.ok().json()
}

pub(crate) async fn post(server: &Server, target: &str) {
    lookupd(server).ask("POST", target, &[]).await.ok();
}

async fn order(web: &Web, method: &str, path: &str, body: Value) -> Reply {
    web.send(method, path, body.to_string()).await.unwrap()
}

/// One field of each entry of a list.
pub(crate) fn column(list: &Value, field: &str) -> Value {
    list.as_array().into_iter().flatten().map(|entry| entry[field].clone()).collect()
}

/// `channels on hostnames`, or the error.
pub(crate) async fn lookup(server: &Server, topic: &str) -> String {
    let reply = lookupd(server).ask("GET", "/lookup", &[("topic", topic)]).await.json();
    let joined = |list: &Value| {
        let mut texts: Vec<_> = list.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect();
        texts.sort_unstable();
        texts.join(",")
    };
    match reply["message"].as_str() {
        Some(error) => error.into(),
        None => format!("[{}] on [{}]", joined(&reply["channels"]), joined(&column(&reply["producers"], "hostname"))),
    }
}

pub(crate) async fn await_lookup(server: &Server, topic: &str, expected: &str) {
    crate::support::eventually(async || lookup(server, topic).await, |state| state == expected).await;
}
