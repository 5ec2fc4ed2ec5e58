//! Namespaces. v1 answers a write that cannot be made with a bare `false`.

use rollcall_config::Counts;
use rollcall_node::namespaces::{Namespace, NamespaceError};
use serde_json::{Value, json};

use crate::http::{Api, Call, Outcome, rest_result};
use crate::refusal::Refusal;

fn describe(call: &Call<'_>, namespace: &Namespace, counts: &Counts) -> Value {
    let (id, kind) = match (namespace.is_built_in(), call.api) {
        (true, Api::V3) => (&*namespace.id, 0),
        (true, _) => ("", 0),
        (false, Api::V3) => (&*namespace.id, 1),
        (false, _) => (&*namespace.id, 2),
    };
    json!({
        "namespace": id,
        "namespaceShowName": namespace.name,
        "namespaceDesc": namespace.description,
        "quota": 200,
        "configCount": counts.get(&*namespace.id).unwrap_or(&0),
        "type": kind,
    })
}

fn exists(call: &Call<'_>, id_param: &str) -> Result<bool, Refusal> {
    Ok(call.get(id_param).map(|id| call.nacos.namespaces.get(&call.caller, id)).transpose()?.flatten().is_some())
}

/// v1 has three reads on one path.
pub(super) async fn read_v1(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    if call.flag("checkNamespaceIdExist")? == Some(true) {
        call.data(&exists(call, "customNamespaceId")?)
    } else if call.get("show") == Some("all") {
        detail(call).await
    } else {
        list(call).await
    }
}

pub(super) async fn list(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    let counts = call.nacos.configs.counts(&call.caller);
    let described: Value =
        call.nacos.namespaces.list(&call.caller)?.iter().map(|namespace| describe(call, namespace, &counts)).collect();
    if call.api == Api::V1 { rest_result(&described) } else { call.data(&described) }
}

pub(super) async fn detail(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    let id = call.get("namespaceId").unwrap_or_default();
    let namespace = call
        .nacos
        .namespaces
        .get(&call.caller, id)?
        .ok_or_else(|| NamespaceError::Missing(id.chars().take(64).collect()))?;
    call.data(&describe(call, &namespace, &call.nacos.configs.counts(&call.caller)))
}

pub(super) async fn count(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    call.required("namespaceId")?;
    call.data(&u8::from(exists(call, "namespaceId")?))
}

fn given(call: &Call<'_>, id: &str, name_param: &str) -> Result<Namespace, Refusal> {
    let description = call.get("namespaceDesc").unwrap_or_default().into();
    Ok(Namespace { id: id.into(), name: call.required(name_param)?.into(), description })
}

fn written(call: &Call<'_>, outcome: Result<(), NamespaceError>) -> Outcome {
    match outcome {
        Err(NamespaceError::Exists(_) | NamespaceError::Missing(_) | NamespaceError::BuiltIn)
            if call.api == Api::V1 =>
        {
            call.data(&false)
        }
        outcome => call.data(&outcome.map(|()| true)?),
    }
}

pub(super) async fn create(call: &Call<'_>) -> Outcome {
    let id = call.get("customNamespaceId").or_else(|| call.get("namespaceId")).unwrap_or_default();
    written(call, call.nacos.namespaces.create(&call.caller, given(call, id, "namespaceName")?).await)
}

pub(super) async fn update(call: &Call<'_>) -> Outcome {
    let (id_param, name_param) =
        if call.api == Api::V1 { ("namespace", "namespaceShowName") } else { ("namespaceId", "namespaceName") };
    written(call, call.nacos.namespaces.update(&call.caller, given(call, call.required(id_param)?, name_param)?).await)
}

pub(super) async fn delete(call: &Call<'_>) -> Outcome {
    written(call, call.nacos.namespaces.delete(&call.caller, call.required("namespaceId")?).await)
}
