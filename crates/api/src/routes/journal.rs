use rollcall_operations::{Code, ConfigName, Failure, Happening, Paging, ServiceName, Subject};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Listing;
use crate::{Call, Json, Query, Route};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Named {
    /// Of the service or config. The default is `public`.
    namespace: Option<String>,
    /// Of the service or config. The default is `DEFAULT_GROUP`.
    group: Option<String>,
    service: Option<String>,
    /// In place of `service`.
    topic: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Narrowed {
    /// A config, in place of `service`.
    data_id: Option<String>,
    /// A client's id, in place of `service`.
    client: Option<String>,
    /// Keeps what is about this `HOST:PORT`.
    address: Option<String>,
}

impl Named {
    /// The one subject that is named, here or by `data_id` or `client`.
    pub(super) fn subject(self, data_id: Option<String>, client: Option<String>) -> Result<Subject, Failure> {
        let namespace = self.namespace.unwrap_or_default();
        let group = self.group.unwrap_or_else(|| rollcall_operations::DEFAULT_GROUP.into());
        match (self.service, self.topic, data_id, client) {
            (Some(service), None, None, None) => Ok(Subject::Service(ServiceName { namespace, group, service })),
            (None, Some(topic), None, None) => Ok(Subject::Topic { topic }),
            (None, None, Some(data_id), None) => Ok(Subject::Config(ConfigName { namespace, group, data_id })),
            (None, None, None, Some(id)) => Ok(Subject::Client { id }),
            _ => Err(Code::Invalid.because("name exactly one subject, such as a service or a topic")),
        }
    }
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get(
            "/timeline",
            "See what happened to a service, topic, config or client, and why; newest first",
            async |call: Call, (Query(named), Query(more), Query(paging)): (Query<Named>, Query<Narrowed>, _)| {
                let subject = named.subject(more.data_id, more.client)?;
                let page = call.operations.timeline(&call.caller, &subject, more.address.as_deref(), paging).await?;
                Ok(Json(page.map(Happening::from)))
            },
        ),
        Route::get(
            "/changes",
            "List the latest changes; newest first",
            async |call: Call, Query(paging): Query<Paging>| {
                Ok(Json(call.operations.recent(&call.caller, paging).await.map(Happening::from)))
            },
        ),
        Route::get("/audit", "List what operators did; newest first", async |call: Call, input: Listing| {
            let (Query(search), Query(paging)) = input;
            Ok(Json(call.operations.audit(&call.caller, &search, paging).await?.map(Happening::from)))
        }),
    ]
}
