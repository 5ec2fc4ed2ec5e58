//! How a connection opens, and shows that it is alive.

use rollcall_access::Entry;
use rollcall_registry::{Address, ClientKind, NodeId, Profile};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::envelope::{Message, Payload, seal};
use super::framing::Status;
use super::operation::{Call, Failure, Operation, Outcome, success};
use super::session::{Session, Setup};
use crate::json::{Object, Pairs, Scalar, read_object};
use crate::{Nacos, clipped};

pub(super) const SERVER_CHECK: &str = "ServerCheckRequest";
pub(super) const HEALTH_CHECK: &str = "HealthCheckRequest";
const MAX_LABELS: usize = 64;
/// A setup takes no credentials.
const MAX_SETUP_BYTES: usize = 64 * 1024;

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new(HEALTH_CHECK, "HealthCheckResponse", Entry::Public, |call| Box::pin(health_check(call))),
    Operation::new(SERVER_CHECK, "ServerCheckResponse", Entry::Public, |call| Box::pin(server_check(call))),
];

async fn server_check(call: Call<'_>) -> Outcome {
    Ok(success().member("connectionId", &call.session.id).raw(r#""supportAbilityNegotiation":true"#).end())
}

/// A subscriber whose push stream has ended would never hear of a change, so it is made to reconnect.
async fn health_check(call: Call<'_>) -> Outcome {
    let state = call.session.state();
    if state.has_stream || state.outbox.is_empty() {
        Ok(success().end())
    } else {
        Err(Failure::Status(Status::RECONNECT))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SetupRequest<'a> {
    #[serde(borrow)]
    client_version: Scalar<'a>,
    labels: Pairs<'a>,
    ability_table: Option<IgnoredAny>,
}

/// Registers the connection, and returns the acknowledgement if the client is one that waits for it.
/// A second setup changes nothing.
pub(super) fn set_up(nacos: &Nacos, session: &Session, payload: &Payload) -> Result<Option<Message>, Status> {
    if payload.body().len() > MAX_SETUP_BYTES {
        return Err(Status::SETUP_TOO_LARGE);
    }
    let request: SetupRequest<'_> = read_object(payload.body()).map_err(|_| Status::NOT_A_PAYLOAD)?;
    session.set_up(|| {
        let host = match payload.client_ip() {
            "" => session.peer.ip().to_string().into(),
            claimed => clipped(claimed),
        };
        let profile = || Profile {
            id: session.id.clone(),
            kind: ClientKind::Connection,
            origin: NodeId(nacos.node().store().node_id()),
            address: Address::new(host.clone(), session.peer.port()),
            agent: clipped(&request.client_version.text()),
            app: clipped(request.labels.get("AppName").unwrap_or("-")),
            since_epoch_ms: session.opened.epoch_ms,
        };
        let client = (request.labels.get("module") == Some("naming")).then(|| nacos.naming.connect(profile()));
        let labels = request.labels.0.iter().take(MAX_LABELS).map(|(name, value)| (clipped(name), clipped(value)));
        Setup {
            profile: client.as_ref().map_or_else(|| profile().into(), |client| client.profile().clone()),
            client,
            labels: labels.collect(),
        }
    });
    let abilities =
        r#""headers":{},"module":"internal","abilityTable":{"supportPersistentInstanceByGrpc":true,"fuzzyWatch":true}"#;
    Ok(request.ability_table.map(|_| seal("SetupAckRequest", Object::starting_with(abilities).end())))
}
