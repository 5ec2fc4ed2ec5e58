use rollcall_migration::item::{Config, DETAILS, Item, Named, Pairs};
use serde_json::Value;

use super::{Api, DEFAULT_NAMESPACE, NacosError, Reading, Source, each, namespace_id, text};

/// In v1 a page holds the contents.
const PAGE_SIZE: usize = 50;

impl Source {
    /// Namespaces, configs and their betas.
    pub(in super::super) async fn read_configs(&self, progress: &dyn Fn(usize, usize)) -> Result<Reading, NacosError> {
        let ((named, mut tenants), mut reading) = (self.namespaces().await?, Reading::default());
        reading.add(named);
        // Before 3.0 the default namespace is the empty tenant, and `public` is another that clients name by mistake.
        if self.api == Api::V1 && tenants.contains(DEFAULT_NAMESPACE) {
            tenants.insert(String::new());
        }
        let mut listed = Vec::new();
        for tenant in &tenants {
            let path = self.either("/v1/cs/configs", "/v3/admin/cs/config/list");
            let all = [&self.config_params(tenant, "", "")[..], &[("search", "accurate")]].concat();
            listed.extend(self.list(path, &all, PAGE_SIZE).await?.into_iter().map(|entry| (tenant, entry)));
        }
        for item in each(listed, progress, async |(tenant, entry)| self.read_config(tenant, &entry).await).await? {
            let (_, name) = item.identity();
            if *reading.items.entry(item.identity()).or_insert_with(|| item.clone()) != item {
                let why = "the default namespace has another config of that name, and the two are one here";
                reading.left_out.push(format!("config {name} of the tenant `public`: {why}"));
            }
        }
        Ok(reading)
    }

    fn config_params<'a>(&self, tenant: &'a str, group: &'a str, data_id: &'a str) -> [(&'a str, &'a str); 3] {
        [
            (self.either("tenant", "namespaceId"), tenant),
            (self.either("group", "groupName"), group),
            ("dataId", data_id),
        ]
    }

    async fn read_config(&self, tenant: &str, listed: &Value) -> Result<Vec<Item>, NacosError> {
        let (group, name) = (text(&listed[self.either("group", "groupName")]), text(&listed["dataId"]));
        let get = async |v3_path, v1_param| {
            let params = [&self.config_params(tenant, &group, &name)[..], &[v1_param]].concat();
            self.get_if_there(self.either("/v1/cs/configs", v3_path), &params).await
        };
        let detail = get("/v3/admin/cs/config", ("show", "all")).await?;
        if !detail.is_object() {
            return Ok(Vec::new());
        }
        let beta = get("/v3/admin/cs/config/beta", ("beta", "true")).await?;
        let config = |version: &Value, beta_for| {
            Item::Config(Config {
                of: Named { namespace: namespace_id(tenant), group: group.clone(), name: name.clone() },
                beta_for,
                content: text(&version["content"]),
                encrypted_data_key: text(&version["encryptedDataKey"]),
                details: details(&detail),
            })
        };
        // With an encryption plug-in the detail is decrypted, while the list has what clients are given.
        let is_encrypted = !text(&listed["encryptedDataKey"]).is_empty();
        let main = config(if is_encrypted { listed } else { &detail }, None);
        Ok([main].into_iter().chain(beta.is_object().then(|| config(&beta, Some(beta_addresses(&beta))))).collect())
    }
}

fn details(detail: &Value) -> Pairs {
    let all = DETAILS.into_iter().chain(["type"]).map(|name| (name.to_owned(), text(&detail[name])));
    all.filter(|(_, value)| !value.trim().is_empty()).collect()
}

fn beta_addresses(beta: &Value) -> String {
    let from_rule = || text(&serde_json::from_str::<Value>(&text(&beta["grayRule"])).unwrap_or_default()["expr"]);
    beta["betaIps"].as_str().map_or_else(from_rule, Into::into)
}
