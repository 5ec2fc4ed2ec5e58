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

/// The subjects that have a timeline, and cannot be watched.
#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Unwatchable {
    /// A config, in place of `service`.
    data_id: Option<String>,
    /// A client's id, in place of `service`.
    client: Option<String>,
    /// A user, a role or `token:NAME`, in place of `service`. A user's timeline has the logins that were refused.
    account: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Narrowed {
    /// Keeps what is about this `HOST:PORT`.
    address: Option<String>,
}

impl Named {
    /// The one subject that is named, here or in `other`.
    pub(super) fn subject(self, other: Unwatchable) -> Result<Subject, Failure> {
        let namespace = self.namespace.unwrap_or_default();
        let group = self.group.unwrap_or_else(|| rollcall_operations::DEFAULT_GROUP.into());
        let named = [
            self.service.map(|service| {
                Subject::Service(ServiceName { namespace: namespace.clone(), group: group.clone(), service })
            }),
            self.topic.map(|topic| Subject::Topic { topic }),
            other.data_id.map(|data_id| Subject::Config(ConfigName { namespace, group, data_id })),
            other.client.map(|id| Subject::Client { id }),
            other.account.map(|name| Subject::Account { name }),
        ];
        let mut named = named.into_iter().flatten();
        let only = named.next().filter(|_| named.next().is_none());
        only.ok_or_else(|| Code::Invalid.because("name exactly one subject, such as a service or a topic"))
    }
}

type Names = (Query<Named>, Query<Unwatchable>);

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get(
            "/timeline",
            "See what happened to a service, topic, config, client or account, and why; newest first",
            async |call: Call, (names, Query(more), Query(paging)): (Names, Query<Narrowed>, _)| {
                let (Query(named), Query(other)) = names;
                let subject = named.subject(other)?;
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
