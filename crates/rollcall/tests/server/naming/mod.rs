//! Nacos naming, and the words in which its tests speak.

mod bad_input;
mod crowds;
mod durability;
mod grpc;
mod http_routes;
mod leases;
mod overrides;
mod probes;
mod restarts;
mod rust_sdk;
mod slow_subscribers;
mod udp;

use serde_json::{Value, json};

use crate::support::{Link, Message, Server, Web, eventually};

pub(crate) const NOTIFY: &str = "NotifySubscriberRequest";

pub(crate) fn instance(port: u16) -> Value {
    json!({"ip": "127.0.0.1", "port": port})
}

/// The sorted ports of a `ServiceInfo`.
pub(crate) fn ports(info: &Value) -> Vec<u16> {
    let hosts = info["hosts"].as_array().unwrap_or_else(|| panic!("no hosts in {info}"));
    let mut ports: Vec<_> = hosts.iter().map(|host| host["port"].as_u64().unwrap() as u16).collect();
    ports.sort_unstable();
    ports
}

impl Link {
    pub(crate) async fn naming(&self, kind: &str, service: &str, mut members: Value) -> Message {
        members["groupName"] = "DEFAULT_GROUP".into();
        members["serviceName"] = service.into();
        self.call(kind, members).await
    }

    pub(crate) async fn try_register(&self, service: &str, instance: Value) -> Message {
        self.naming("InstanceRequest", service, json!({"type": "registerInstance", "instance": instance})).await
    }

    pub(crate) async fn register(&self, service: &str, instance: Value) {
        self.try_register(service, instance).await.ok();
    }

    pub(crate) async fn deregister(&self, service: &str, instance: Value) {
        self.naming("InstanceRequest", service, json!({"type": "deregisterInstance", "instance": instance})).await.ok();
    }

    pub(crate) async fn batch(&self, service: &str, instances: impl IntoIterator<Item = Value>) -> Message {
        let members = json!({"type": "batchRegisterInstance", "instances": Value::from_iter(instances)});
        self.naming("BatchInstanceRequest", service, members).await
    }

    pub(crate) async fn query(&self, service: &str) -> Value {
        self.naming("ServiceQueryRequest", service, json!({})).await.ok()["serviceInfo"].take()
    }

    pub(crate) async fn subscribe(&self, service: &str) -> Value {
        self.naming("SubscribeServiceRequest", service, json!({"subscribe": true})).await.ok()["serviceInfo"].take()
    }

    /// Each `ServiceInfo` pushed so far for the service.
    pub(crate) fn views(&self, service: &str) -> Vec<Value> {
        self.pushes(NOTIFY)
            .into_iter()
            .map(|mut push| push["serviceInfo"].take())
            .filter(|info| info["name"] == service)
            .collect()
    }

    /// Waits until the newest push for the service is `settled`, and returns it.
    pub(crate) async fn await_view(&self, service: &str, settled: impl Fn(&Value) -> bool) -> Value {
        let newest = |pushes: &[Value]| {
            pushes.iter().map(|push| &push["serviceInfo"]).rfind(|info| info["name"] == service).cloned()
        };
        newest(&self.await_pushes(NOTIFY, |pushes| newest(pushes).is_some_and(|info| settled(&info))).await).unwrap()
    }

    pub(crate) async fn told(&self, service: &str, expected: &[u16]) {
        self.await_view(service, |info| ports(info) == expected).await;
    }
}

impl Server {
    pub(crate) async fn provider(&self, service: &str, instance: Value) -> Link {
        let link = self.link().await;
        link.register(service, instance).await;
        link
    }

    pub(crate) async fn subscriber(&self, service: &str) -> Link {
        let link = self.link().await;
        link.subscribe(service).await;
        link
    }
}

impl Web {
    /// Calls `/v1/ns/PATH` about the instance at that loopback port. The call has to succeed.
    pub(crate) async fn about(
        &self,
        method: &str,
        path: &str,
        service: &str,
        port: u16,
        more: &[(&str, &str)],
    ) -> String {
        let port = port.to_string();
        let params = [more, &[("serviceName", service), ("ip", "127.0.0.1"), ("port", &port)]].concat();
        self.submit(method, &format!("/v1/ns/{path}"), &params).await.ok().text().into()
    }

    pub(crate) async fn register(&self, service: &str, port: u16, more: &[(&str, &str)]) {
        assert_eq!(self.about("POST", "instance", service, port, more).await, "ok");
    }

    /// The code that a light beat gets.
    pub(crate) async fn beat(&self, service: &str, port: u16) -> Value {
        serde_json::from_str::<Value>(&self.about("PUT", "instance/beat", service, port, &[]).await).unwrap()["code"]
            .take()
    }

    pub(crate) async fn list(&self, service: &str) -> Value {
        self.ask("GET", "/v1/ns/instance/list", &[("serviceName", service)]).await.ok().json()
    }

    pub(crate) async fn await_ports(&self, service: &str, expected: &[u16]) {
        eventually(async || ports(&self.list(service).await), |found| found == expected).await;
    }

    /// Makes a persistent service whose default cluster has that health checker.
    pub(crate) async fn create_probed(&self, service: &str, checker: Value) {
        self.ask("POST", "/v1/ns/service", &[("serviceName", service)]).await.ok();
        let cluster = [("clusterName", "DEFAULT"), ("checkPort", "1"), ("useInstancePort4Check", "true")];
        self.ask(
            "PUT",
            "/v1/ns/cluster",
            &[&cluster[..], &[("serviceName", service), ("healthChecker", &checker.to_string())]].concat(),
        )
        .await
        .ok();
    }
}
