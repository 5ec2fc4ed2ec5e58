//! Reads a running Nacos, or another Rollcall, over Nacos's HTTP API. It writes nothing there.

mod accounts;
mod configs;
mod services;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode};
use rollcall_migration::item::{Item, Kind, Namespace, Pairs};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::commands::nacos_http::{NacosError, NacosHttp};

/// Enough to hide the round trips, and few enough to spare a server that is in use.
const AT_ONCE: usize = 8;
const PAGE_SIZE: usize = 500;
const PATIENCE: Duration = Duration::from_secs(60);
const DEFAULT_NAMESPACE: &str = "public";

pub(super) type Items = BTreeMap<(Kind, String), Item>;

/// Which of Nacos's APIs is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Api {
    /// Nacos 1 and 2
    V1,
    /// The admin API of Nacos 3
    V3,
}

/// What one pass over a part of the source found.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) items: Items,
    /// What is there, but cannot be copied.
    pub(super) left_out: Vec<String>,
}

impl Reading {
    fn add(&mut self, items: impl IntoIterator<Item = Item>) {
        self.items.extend(items.into_iter().map(|item| (item.identity(), item)));
    }
}

pub(super) struct Source {
    http: NacosHttp,
    api: Api,
    login: Option<(String, String)>,
    token: Mutex<Option<String>>,
    /// Empty for all.
    namespaces: BTreeSet<String>,
}

impl Source {
    pub(super) async fn open(
        http: NacosHttp,
        api: Option<Api>,
        login: Option<(String, String)>,
        namespaces: &[String],
    ) -> Result<Self, NacosError> {
        let state = http.state().await?;
        let is_old = ["0.", "1.", "2."].iter().any(|major| text(&state["version"]).starts_with(major));
        let api = api.unwrap_or(if is_old { Api::V1 } else { Api::V3 });
        let token = match &login {
            Some((user, password)) => Some(http.log_in(user, password).await?),
            None => None,
        };
        let namespaces = namespaces.iter().map(|id| namespace_id(id)).collect();
        Ok(Self { http, api, login, token: token.into(), namespaces })
    }

    /// The node's id, if the source is a Rollcall.
    pub(super) async fn rollcall_node(&self) -> Result<Option<String>, NacosError> {
        Ok(self.http.state().await?["rollcall_node"].as_str().map(Into::into))
    }

    fn either<T>(&self, v1: T, v3: T) -> T {
        if self.api == Api::V1 { v1 } else { v3 }
    }

    /// Logs in again if the token has run out.
    async fn get(&self, path: &str, params: &[(&str, &str)]) -> Result<Value, NacosError> {
        let used = self.token.lock().await.clone();
        let answer = self.http.call(Method::GET, path, params, used.as_deref(), PATIENCE).await;
        let Some((user, password)) = self.login.as_ref().filter(|_| answer.as_ref().is_err_and(NacosError::is_denial))
        else {
            return answer;
        };
        let mut token = self.token.lock().await;
        if *token == used {
            *token = Some(self.http.log_in(user, password).await?);
        }
        self.http.call(Method::GET, path, params, token.as_deref(), PATIENCE).await
    }

    /// `null` for something that has gone since it was listed.
    async fn get_if_there(&self, path: &str, params: &[(&str, &str)]) -> Result<Value, NacosError> {
        match self.get(path, params).await {
            Err(NacosError::Refused { status: StatusCode::NOT_FOUND, .. }) => Ok(Value::Null),
            answer => answer,
        }
    }

    /// Every page of a list.
    async fn list(&self, path: &str, params: &[(&str, &str)], page_size: usize) -> Result<Vec<Value>, NacosError> {
        let (mut all, size) = (Vec::new(), page_size.to_string());
        for number in (1_usize..).map(|number| number.to_string()) {
            let mut page = self.get(path, &[params, &[("pageNo", &number), ("pageSize", &size)]].concat()).await?;
            let total =
                page["totalCount"].as_u64().or(page["count"].as_u64()).ok_or_else(|| self.http.foreign(path))?;
            let before = all.len();
            for member in ["pageItems", "serviceList", "list"] {
                all.extend(entries(page[member].take()));
            }
            if all.len() == before || all.len() as u64 >= total {
                break;
            }
        }
        Ok(all)
    }

    /// The named namespaces, and the ids of all that are to be read: services need no named one.
    async fn namespaces(&self) -> Result<(Vec<Item>, BTreeSet<String>), NacosError> {
        let path = self.either("/v1/console/namespaces", "/v3/admin/core/namespace/list");
        let (mut named, mut ids) = (Vec::new(), BTreeSet::from([DEFAULT_NAMESPACE.to_owned()]));
        for entry in entries(self.get(path, &[]).await?) {
            let id = namespace_id(&text(&entry["namespace"]));
            if ids.insert(id.clone()) && (self.namespaces.is_empty() || self.namespaces.contains(&id)) {
                let (name, description) = (text(&entry["namespaceShowName"]), text(&entry["namespaceDesc"]));
                named.push(Item::Namespace(Namespace { id, name, description }));
            }
        }
        if !self.namespaces.is_empty() {
            return Ok((named, self.namespaces.clone()));
        }
        if self.api == Api::V1 {
            let names = self.get("/v1/ns/service/names", &[("namespaceId", "")]).await?;
            let by_namespace = ["services", "META-INF/services"].map(|member| names[member].as_object());
            ids.extend(by_namespace.into_iter().flatten().flat_map(|services| services.keys().cloned()));
        }
        Ok((named, ids))
    }
}

/// Reads each of `listed`, a few at a time, and says how far it has come.
async fn each<T>(
    listed: Vec<T>,
    progress: &dyn Fn(usize, usize),
    read: impl AsyncFn(T) -> Result<Vec<Item>, NacosError>,
) -> Result<Vec<Item>, NacosError> {
    let total = listed.len();
    let readings = stream::iter(listed).map(|entry| read(entry)).buffered(AT_ONCE).enumerate();
    readings.map(|(place, items)| items.inspect(|_| progress(place + 1, total))).try_concat().await
}

fn namespace_id(id: &str) -> String {
    if id.is_empty() { DEFAULT_NAMESPACE } else { id }.into()
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn entries(list: Value) -> Vec<Value> {
    if let Value::Array(entries) = list { entries } else { Vec::new() }
}

fn pairs(object: &Value) -> Pairs {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), text(value))).collect()
}
