use http::StatusCode;
use rollcall_migration::item::{Checker, Cluster, Endpoint, Item, LiveInstances, Named, PersistentInstance, Service};
use serde_json::Value;

use super::{Api, NacosError, PAGE_SIZE, Reading, Source, each, entries, pairs, text};

/// A cluster is read in one page, since pages of a list that changes can miss an instance.
const WHOLE_CLUSTER: usize = 1_000_000;

impl Source {
    /// Services with their clusters and instances.
    pub(in super::super) async fn read_services(&self, progress: &dyn Fn(usize, usize)) -> Result<Reading, NacosError> {
        let mut listed = Vec::new();
        for namespace in self.namespaces().await?.1 {
            let path = self.either("/v1/ns/catalog/services", "/v3/admin/ns/service/list");
            for entry in self.list(path, &[("namespaceId", &namespace)], 20 * PAGE_SIZE).await? {
                let (group, name) = (text(&entry["groupName"]), text(&entry["name"]));
                listed.push(Named { namespace: namespace.clone(), group, name });
            }
        }
        let mut reading = Reading::default();
        let read = async |of| match self.read_service(of).await {
            // It has gone, or lost a cluster, since it was listed.
            Err(NacosError::Refused { status: StatusCode::NOT_FOUND, .. }) => Ok(Vec::new()),
            read => read,
        };
        reading.add(each(listed, progress, read).await?);
        Ok(reading)
    }

    async fn read_service(&self, of: Named) -> Result<Vec<Item>, NacosError> {
        let grouped = format!("{}@@{}", of.group, of.name);
        let name = self.either(&grouped, &of.name);
        let params = [("namespaceId", &*of.namespace), ("groupName", &of.group), ("serviceName", name)];
        let mut detail = self.get(self.either("/v1/ns/catalog/service", "/v3/admin/ns/service"), &params).await?;
        let (settings, clusters) = match self.api {
            Api::V1 => (detail["service"].take(), entries(detail["clusters"].take())),
            Api::V3 => {
                let clusters = detail["clusterMap"].as_object().into_iter().flat_map(|map| map.values().cloned());
                (detail.clone(), clusters.collect())
            }
        };
        let (mut items, mut hosts) = (Vec::new(), Vec::new());
        for cluster in clusters.iter().map(|cluster| self.cluster(&of, cluster)) {
            hosts.extend(self.hosts(&[&params[..], &[("clusterName", &cluster.name)]].concat()).await?);
            items.push(Item::Cluster(cluster));
        }
        let persistent = match hosts.first().unwrap_or(&settings)["ephemeral"].as_bool() {
            Some(ephemeral) => !ephemeral,
            // Only v2 tells the kind of an empty service, and releases before 2.2 lack it.
            None => {
                let params = [params[0], params[1], ("serviceName", &of.name)];
                self.get("/v2/ns/service", &params).await.is_ok_and(|service| service["ephemeral"] == false)
            }
        };
        let mut instances: Vec<_> = hosts.iter().map(|host| endpoint(host, &grouped)).collect();
        instances.sort_by(|a, b| (&a.host, a.port).cmp(&(&b.host, b.port)));
        if persistent {
            let item = |instance| Item::PersistentInstance(PersistentInstance { of: of.clone(), instance });
            items.extend(instances.into_iter().map(item));
        } else if !instances.is_empty() {
            items.push(Item::LiveInstances(LiveInstances { of: of.clone(), instances }));
        }
        let selector = &settings["selector"];
        items.push(Item::Service(Service {
            persistent,
            protect_threshold: settings["protectThreshold"].as_f64().unwrap_or_default() as f32,
            metadata: pairs(&settings["metadata"]),
            label_selector: (selector["type"] == "label").then(|| text(&selector["expression"])),
            of,
        }));
        Ok(items)
    }

    async fn hosts(&self, params: &[(&str, &str)]) -> Result<Vec<Value>, NacosError> {
        let hosts = match self.api {
            Api::V1 => self.list("/v1/ns/catalog/instances", params, WHOLE_CLUSTER).await,
            Api::V3 => self.get("/v3/admin/ns/instance/list", params).await.map(entries),
        };
        // A cluster that has just lost its last instance must not cost the service its others.
        hosts.or_else(|error| match error {
            NacosError::Refused { status: StatusCode::NOT_FOUND, .. } => Ok(Vec::new()),
            other => Err(other),
        })
    }

    fn cluster(&self, of: &Named, cluster: &Value) -> Cluster {
        let checker = &cluster["healthChecker"];
        let member = |name| text(&checker[name]);
        let own_port = ["useIPPort4Check", "useIpPort4Check", "useInstancePortForCheck"].map(|name| &cluster[name]);
        Cluster {
            of: of.clone(),
            name: text(&cluster[self.either("name", "clusterName")]),
            checker: match &*member("type").to_ascii_uppercase() {
                "NONE" => Checker::None,
                "HTTP" => Checker::Http {
                    path: member("path"),
                    headers: member("headers"),
                    expected_status: member("expectedResponseCode").parse().unwrap_or(200),
                },
                "MYSQL" => Checker::Mysql { user: member("user"), password: member("pwd"), query: member("cmd") },
                _ => Checker::Tcp,
            },
            check_port: text(&cluster[self.either("defaultCheckPort", "healthyCheckPort")]).parse().unwrap_or(80),
            use_instance_port: own_port.into_iter().find_map(Value::as_bool).unwrap_or(true),
            metadata: pairs(&cluster["metadata"]),
        }
    }
}

fn endpoint(host: &Value, grouped: &str) -> Endpoint {
    let [ip, port, cluster, id] = ["ip", "port", "clusterName", "instanceId"].map(|member| text(&host[member]));
    let is_own = !id.is_empty() && id != format!("{ip}#{port}#{cluster}#{grouped}");
    Endpoint {
        host: ip,
        port: port.parse().unwrap_or_default(),
        cluster,
        weight: host["weight"].as_f64().unwrap_or(1.0),
        healthy: host["healthy"] != false,
        enabled: host["enabled"] != false,
        id: is_own.then_some(id),
        metadata: pairs(&host["metadata"]),
    }
}
