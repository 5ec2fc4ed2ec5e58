use std::borrow::Cow;

use rollcall_access::Entry;
use rollcall_config::{Author, ConfigKey, Invalid, Listen, Listener, Listens, MAX_LISTENS, Reader};
use rollcall_registry::delivery::{PushId, Rendered};
use serde::{Deserialize, Serialize};

use super::{NOT_THERE, TAG_HEADER, fuzzy, namespace, publication, query_response};
use crate::grpc::envelope::{Message, seal};
use crate::grpc::operation::{Call, Failure, Operation, Outcome, success};
use crate::grpc::session::server_request;
use crate::json::{Pairs, Pieces, Scalar};
use crate::short_list::ShortList;

pub(crate) const OPERATIONS: &[Operation] = &[
    Operation::new("ConfigQueryRequest", "ConfigQueryResponse", Entry::Guarded, |call| Box::pin(query(call)))
        .refusing_with(r#""lastModified":0,"beta":false"#),
    Operation::new("ConfigPublishRequest", "ConfigPublishResponse", Entry::Guarded, |call| Box::pin(publish(call))),
    Operation::new("ConfigRemoveRequest", "ConfigRemoveResponse", Entry::Guarded, |call| Box::pin(remove(call))),
    Operation::new("ConfigBatchListenRequest", "ConfigChangeBatchListenResponse", Entry::Guarded, |call| {
        Box::pin(listen(call))
    })
    .refusing_with(r#""changedConfigs":[]"#),
    Operation::new("ConfigFuzzyWatchRequest", "ConfigFuzzyWatchResponse", Entry::Guarded, |call| {
        Box::pin(fuzzy::watch(call))
    }),
];

/// The members of every request about one config, and of an entry of a batch listen.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request<'a> {
    #[serde(borrow)]
    data_id: Scalar<'a>,
    group: Scalar<'a>,
    tenant: Scalar<'a>,
    tag: Scalar<'a>,
    md5: Scalar<'a>,
    content: Scalar<'a>,
    cas_md5: Scalar<'a>,
    addition_map: Pairs<'a>,
}

impl Request<'_> {
    fn key(&self) -> Result<ConfigKey, Failure> {
        Ok(ConfigKey::new(namespace(&self.tenant.text()), &self.group.text(), &self.data_id.text())?)
    }
}

/// From the request, or else from the labels that the connection was set up with.
fn client_tag<'a>(call: &Call<'a>) -> &'a str {
    let labelled = || {
        let is_tag = |name: &str| name.strip_prefix("app_").unwrap_or(name).eq_ignore_ascii_case(TAG_HEADER);
        call.session.setup()?.labels.iter().find(|(name, _)| is_tag(name)).map(|(_, tag)| tag.as_str())
    };
    call.payload.header(TAG_HEADER).map(str::trim).filter(|tag| !tag.is_empty()).or_else(labelled).unwrap_or_default()
}

async fn query(call: Call<'_>) -> Outcome {
    let request: Request<'_> = call.body()?;
    let reader = Reader { ip: &call.session.profile()?.address.host, tag: client_tag(&call) };
    match super::read(&call.nacos.configs, &call.caller, &request.key()?, reader, request.tag.text().trim()).await? {
        Some(served) => Ok(Pieces { head: Vec::new(), shared: query_response(&served), tail: b"" }),
        None => Err(Failure::Typed(300, NOT_THERE.into())),
    }
}

async fn publish(call: Call<'_>) -> Outcome {
    let request: Request<'_> = call.body()?;
    let (key, cas_md5) = (request.key()?, request.cas_md5.text());
    // SDKs send empty text for what the application left out, which must not clear it.
    let added = |name| request.addition_map.get(name).filter(|text| !text.is_empty());
    let publication =
        publication(&request.content.text(), |name| if name == "casMd5" { Some(&cas_md5) } else { added(name) });
    let author =
        Author { caller: &call.caller, client: Some(call.session.profile()?), claimed_user: added("src_user") };
    call.nacos.configs.publish(author, &key, publication).await?;
    Ok(success().end())
}

async fn remove(call: Call<'_>) -> Outcome {
    let request: Request<'_> = call.body()?;
    let author = Author { client: Some(call.session.profile()?), ..(&call.caller).into() };
    super::remove(&call.nacos.configs, author, &request.key()?, request.tag.text().trim()).await?;
    Ok(success().end())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListenRequest<'a> {
    #[serde(borrow)]
    listen: Scalar<'a>,
    config_listen_contexts: Option<ShortList<Request<'a>, MAX_LISTENS>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Changed<'a> {
    data_id: &'a str,
    group: &'a str,
    tenant: &'a str,
}

async fn listen(call: Call<'_>) -> Outcome {
    let request: ListenRequest<'_> = call.body()?;
    let contexts = request.config_listen_contexts.map_or(Some(Vec::new()), ShortList::items);
    let contexts = contexts.ok_or(Invalid::TooManyListens)?;
    let texts: Vec<[Cow<'_, str>; 2]> =
        contexts.iter().map(|context| [context.tenant.text(), context.md5.text()]).collect();
    let wanted = contexts
        .iter()
        .zip(&texts)
        .map(|(context, [spelling, held_md5])| Ok(Listen { key: context.key()?, spelling, held_md5 }));
    let wanted: Vec<_> = wanted.collect::<Result<_, Failure>>()?;

    let profile = call.session.profile()?;
    let state = &mut *call.session.state();
    let listens =
        state.config_listens.get_or_insert_with(|| Box::new(Listens::new(&call.nacos.configs, profile.clone())));
    let mut changed = Vec::new();
    if request.listen.flag(true) {
        let outdated = listens.add(&call.caller, &wanted, client_tag(&call), &mut state.outbox)?;
        changed.extend(outdated.into_iter().map(|Listen { key, spelling, .. }| Changed {
            data_id: key.data_id(),
            group: key.group(),
            tenant: spelling,
        }));
    } else {
        wanted.iter().for_each(|listen| listens.remove(listen, &mut state.outbox));
    }
    Ok(success().member("changedConfigs", &changed).end())
}

pub(crate) fn notice(listener: &Listener, id: PushId) -> Rendered<Message> {
    listener.notice().map_or(Rendered::Nothing, |revision| {
        let request =
            server_request(id, "config").member("dataId", listener.key.data_id()).member("group", listener.key.group());
        Rendered::Message(
            revision,
            seal("ConfigChangeNotifyRequest", request.member("tenant", &listener.spelling).end()),
        )
    })
}
