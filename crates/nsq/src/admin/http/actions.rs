//! The routes that change something.

use rollcall_access::Caller;
use rollcall_net::{Request, Response};
use rollcall_registry::topics::Name;
use serde::{Deserialize, Serialize};

use super::views::Warning;
use super::{AdminApi, topic_in_path};
use crate::admin::{Action, AdminError, Verb};
use crate::reply::{self, Refusal};

const MAX_BODY_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub(super) enum Act {
    Create,
    Delete,
    /// Pause, unpause or empty.
    AsBodySays,
    Tombstone,
}

#[derive(Deserialize)]
struct Order {
    topic: Option<String>,
    channel: Option<String>,
    action: Option<String>,
}

/// nsqadmin answers 200 even when no node did what was asked, so `error` is what tells that apart.
#[derive(Serialize)]
struct NotCarriedOut {
    error: &'static str,
    #[serde(flatten)]
    warning: Warning,
}

impl AdminApi {
    pub(super) async fn act(
        &self,
        act: Act,
        request: &mut Request,
        caller: &Caller,
        name: &str,
        channel: Option<&str>,
    ) -> Result<Response, Refusal> {
        let origin = self.admin.origin(request, caller).map_err(Refusal::forbidden)?;
        let action = action(act, request, name, channel).await?;
        match self.admin.perform(caller, origin, action).await {
            Ok(done) => Ok(reply::json(&Warning::new("", done.failures))),
            Err(AdminError::NotCarriedOut(failures)) => {
                let warning = Warning::new("no nsqd carried out the action: ", failures);
                Ok(reply::json(&NotCarriedOut { error: "NOT_CARRIED_OUT", warning }))
            }
            Err(error) => Err(error.into()),
        }
    }
}

async fn action(act: Act, request: &mut Request, name: &str, channel: Option<&str>) -> Result<Action, Refusal> {
    let in_path = |verb| Ok(Action { verb, topic: topic_in_path(name)?, channel: channel_named(channel)? });
    match act {
        Act::Delete => in_path(Verb::Delete),
        Act::AsBodySays => match order(request).await?.action.as_deref() {
            Some("pause") => in_path(Verb::Pause),
            Some("unpause") => in_path(Verb::Unpause),
            Some("empty") => in_path(Verb::Empty),
            _ => Err(Refusal::bad_request("INVALID_ACTION").because("expected pause, unpause or empty")),
        },
        Act::Create => {
            let Order { topic, channel, .. } = order(request).await?;
            Ok(Action { verb: Verb::Create, topic: topic_named(topic)?, channel: channel_named(channel.as_deref())? })
        }
        Act::Tombstone => {
            let topic = topic_named(order(request).await?.topic)?;
            Ok(Action { verb: Verb::Tombstone(name.into()), topic, channel: None })
        }
    }
}

async fn order(request: &mut Request) -> Result<Order, Refusal> {
    let invalid = || Refusal::bad_request("INVALID_BODY");
    let body = request.read_body(MAX_BODY_BYTES).await.map_err(|error| invalid().because(error))?;
    crate::go_json::object(&body).map_err(|error| invalid().because(error))
}

fn topic_named(name: Option<String>) -> Result<Name, Refusal> {
    name.unwrap_or_default().parse().map_err(|invalid| Refusal::bad_request("INVALID_TOPIC").because(invalid))
}

fn channel_named(name: Option<&str>) -> Result<Option<Name>, Refusal> {
    let name = name.filter(|name| !name.is_empty()).map(str::parse).transpose();
    name.map_err(|invalid| Refusal::bad_request("INVALID_CHANNEL").because(invalid))
}
