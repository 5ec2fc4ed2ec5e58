use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::{ALL, Subnet};
use crate::naming::{NOTIFY, instance, ports};
use crate::support::{Link, envelope, eventually};

#[derive(Clone, Default)]
pub(super) struct Role {
    pub(super) provides: Vec<(String, u16)>,
    pub(super) subscribes_to: Option<String>,
    /// As Python and Rust do.
    pub(super) ignores_resets: bool,
    pub(super) reconnects_after: Duration,
}

#[derive(Clone, Debug, Default)]
pub(super) struct State {
    /// Set once it has replayed everything there.
    pub(super) node: Option<usize>,
    /// Every list that it was told, in replies and pushes.
    pub(super) lists: Vec<Vec<u16>>,
    /// Requests that a node turned down, although it had accepted the connection. An early Go SDK never retries those.
    pub(super) refusals: Vec<Value>,
}

/// Reconnects and replays as the SDKs do, closing the old connection first. Dropping it closes the socket.
pub(super) struct Application {
    state: watch::Receiver<State>,
    _task: JoinSet<()>,
}

impl Application {
    pub(super) fn start(subnet: Subnet, mut node: usize, role: Role) -> Self {
        let ((reporter, state), mut task) = (watch::channel(State::default()), JoinSet::new());
        task.spawn(async move {
            loop {
                let target = converse(subnet, node, &role, &reporter).await;
                node = target.unwrap_or((node + 1) % ALL.len());
                let was_settled = reporter.send_if_modified(|state| state.node.take().is_some());
                sleep(if was_settled { role.reconnects_after } else { Duration::from_millis(200) }).await;
            }
        });
        Self { state, _task: task }
    }

    pub(super) fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub(super) async fn settled(&self) -> usize {
        eventually(async || self.state.borrow().node, Option::is_some).await.unwrap()
    }

    pub(super) async fn told(&self, expected: &[u16]) {
        let last = async || self.state.borrow().lists.last().cloned();
        eventually(last, |last| last.as_deref() == Some(expected)).await;
    }
}

/// Returns the node that the server sends it to, if it does.
async fn converse(subnet: Subnet, node: usize, role: &Role, reporter: &watch::Sender<State>) -> Option<usize> {
    let agent = if role.ignores_resets { "Nacos-Rust-Client:0.8.3" } else { "Nacos-Java-Client:v2.5.1" };
    let link = Link::try_open(subnet.at(node, 9848), "naming", agent).await?;
    let call = async |kind, service: &str, mut body: Value| {
        (body["groupName"], body["serviceName"]) = ("DEFAULT_GROUP".into(), service.into());
        let reply = link.call_raw(envelope(kind, &HashMap::new(), body.to_string())).await.ok()?.body;
        reporter.send_modify(|state| state.refusals.extend((reply["resultCode"] != 200).then(|| reply.clone())));
        Some(reply)
    };
    for (service, port) in &role.provides {
        call("InstanceRequest", service, json!({"type": "registerInstance", "instance": instance(*port)})).await?;
    }
    let note = |body: &Value| reporter.send_modify(|state| state.lists.push(ports(&body["serviceInfo"])));
    if let Some(service) = &role.subscribes_to {
        note(&call("SubscribeServiceRequest", service, json!({"subscribe": true})).await?);
    }
    reporter.send_modify(|state| state.node = Some(node));
    for number in 0.. {
        let push = link.push(number).await?;
        if push.kind == NOTIFY {
            note(&push.body);
        } else if push.kind == "ConnectResetRequest" && !role.ignores_resets {
            return ALL.into_iter().find(|&node| push.body["serverIp"] == subnet.ip(node));
        }
    }
    None
}
