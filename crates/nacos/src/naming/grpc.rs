//! The naming requests of the gRPC protocol.

use rollcall_access::Entry::Guarded;
use rollcall_node::naming::{NamingError, Page, Reader, Wanted};
use rollcall_registry::services::{Filter, Kind, NameRule, ServiceKey};
use rollcall_registry::{ClientError, MAX_RECORDS_PER_PUBLICATION};
use serde::Deserialize;

use super::input::{SentInstance, check_filter_length, check_single};
use super::{HOSTS, REPEAT_AFTER_SUBSCRIBE, Spelling, fuzzy, service_info};
use crate::clipped;
use crate::grpc::operation::{Call, Operation, Outcome, success};
use crate::grpc::target::Target;
use crate::json::Scalar;
use crate::refusal::Refusal;
use crate::short_list::ShortList;

/// With no `hosts`, so that no SDK can take it for an empty list.
const NO_SERVICE_INFO: &str = r#""serviceInfo":{"name":"","groupName":"","clusters":"","cacheMillis":10000,"lastRefTime":0,"checksum":"","allIPs":false,"reachProtectionThreshold":false}"#;

pub(crate) const OPERATIONS: &[Operation] = &[
    Operation::new("InstanceRequest", "InstanceResponse", Guarded, |call| Box::pin(instance(call))),
    Operation::new("ServiceQueryRequest", "QueryServiceResponse", Guarded, |call| Box::pin(query(call)))
        .refusing_with(NO_SERVICE_INFO),
    Operation::new("SubscribeServiceRequest", "SubscribeServiceResponse", Guarded, |call| Box::pin(subscribe(call)))
        .refusing_with(NO_SERVICE_INFO),
    Operation::new("BatchInstanceRequest", "BatchInstanceResponse", Guarded, |call| Box::pin(batch(call))),
    Operation::new("PersistentInstanceRequest", "InstanceResponse", Guarded, |call| {
        Box::pin(persistent_instance(call))
    }),
    Operation::new("ServiceListRequest", "ServiceListResponse", Guarded, |call| Box::pin(list(call)))
        .refusing_with(r#""count":0,"serviceNames":[]"#),
    Operation::new("NamingFuzzyWatchRequest", "NamingFuzzyWatchResponse", Guarded, |call| Box::pin(fuzzy::watch(call))),
];

/// The members of all naming requests. Each type uses a few.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct NamingRequest<'a> {
    #[serde(borrow)]
    namespace: Scalar<'a>,
    group_name: Scalar<'a>,
    service_name: Scalar<'a>,
    #[serde(rename = "type")]
    operation: Scalar<'a>,
    pub(super) instance: Option<SentInstance<'a>>,
    pub(super) instances: Option<ShortList<SentInstance<'a>, MAX_RECORDS_PER_PUBLICATION>>,
    cluster: Scalar<'a>,
    healthy_only: Scalar<'a>,
    clusters: Scalar<'a>,
    subscribe: Scalar<'a>,
    page_no: Scalar<'a>,
    page_size: Scalar<'a>,
}

const REGISTER: &str = "registerInstance";
const DEREGISTER: &str = "deregisterInstance";
const BATCH_REGISTER: &str = "batchRegisterInstance";

impl<'a> NamingRequest<'a> {
    pub(super) fn service(&self) -> Result<ServiceKey, Refusal> {
        Ok(ServiceKey::new(&self.namespace.text(), &self.group_name.text(), &self.service_name.text())?)
    }

    fn operation(&self, allowed: &[&'static str]) -> Result<&'static str, Refusal> {
        let sent = self.operation.text();
        allowed
            .iter()
            .copied()
            .find(|name| *name == sent)
            .ok_or_else(|| Refusal::invalid(format_args!("type must be one of {allowed:?}")))
    }

    fn instance(self) -> Result<SentInstance<'a>, Refusal> {
        self.instance.ok_or_else(|| Refusal::invalid("the instance is missing"))
    }
}

fn check_clusters(clusters: &str) -> Result<(), Refusal> {
    check_filter_length(clusters)?;
    Ok(clusters.split(',').filter(|name| !name.is_empty()).try_for_each(|name| NameRule::Cluster.check(name))?)
}

async fn instance(call: Call<'_>) -> Outcome {
    let request: NamingRequest<'_> = call.body()?;
    let (service, operation) = (request.service()?, request.operation(&[REGISTER, DEREGISTER])?);
    let (sent, client) = (request.instance()?, call.session.naming_client()?);
    if operation == REGISTER {
        let instance = sent.into_instance()?;
        check_single(&instance)?;
        call.nacos.naming.register(&call.caller, client, &service, [instance])?;
    } else {
        call.nacos.naming.deregister(&call.caller, client, &service, &sent.address()?)?;
    }
    Ok(success().member("type", operation).end())
}

async fn batch(call: Call<'_>) -> Outcome {
    let request: NamingRequest<'_> = call.body()?;
    let (service, operation) = (request.service()?, request.operation(&[BATCH_REGISTER])?);
    let sent = request.instances.ok_or_else(|| Refusal::invalid("the instances are missing"))?;
    let sent = sent.items().ok_or(NamingError::Register(ClientError::TooManyRecords.into()))?;
    let instances = sent.into_iter().map(SentInstance::into_instance).collect::<Result<Vec<_>, _>>()?;
    call.nacos.naming.register(&call.caller, call.session.naming_client()?, &service, instances)?;
    Ok(success().member("type", operation).end())
}

async fn persistent_instance(call: Call<'_>) -> Outcome {
    let request: NamingRequest<'_> = call.body()?;
    let (service, operation) = (request.service()?, request.operation(&[REGISTER, DEREGISTER])?);
    let (sent, naming) = (request.instance()?, &call.nacos.naming);
    if operation == REGISTER {
        naming.register_address(&call.caller, &service, sent.into_instance()?, Kind::Persistent).await?;
    } else {
        naming.deregister_address(&call.caller, &service, &sent.address()?, Kind::Persistent).await?;
    }
    Ok(success().member("type", operation).end())
}

async fn query(call: Call<'_>) -> Outcome {
    let (service, clusters, healthy_only) = {
        let request: NamingRequest<'_> = call.body()?;
        (request.service()?, request.cluster.into_text(), request.healthy_only.flag(false))
    };
    check_clusters(&clusters)?;
    // Older SDKs refresh their subscriptions by querying.
    let subscribes =
        call.session.setup().and_then(|it| it.client.as_ref()).is_some_and(|it| it.subscribes_to(service.full()));
    let filter = Filter { clusters: &clusters, healthy_only };
    let reader = if subscribes { Reader::Subscriber } else { Reader::Poller };
    let view = call.nacos.naming.view(&call.caller, &service, filter, &HOSTS, reader).await?;
    if subscribes {
        call.nacos.naming.vouch_for(&service, &view)?;
    }
    Ok(service_info(success().open("serviceInfo"), &service, Spelling::Bare, &clusters, view))
}

async fn subscribe(call: Call<'_>) -> Outcome {
    let (service, clusters, wanted) = {
        let request: NamingRequest<'_> = call.body()?;
        (request.service()?, request.clusters.into_text(), request.subscribe.flag(false))
    };
    check_clusters(&clusters)?;
    let (naming, client) = (&call.nacos.naming, call.session.naming_client()?);
    let subscribed = if wanted {
        // The client may come from a node that has told it of a change which is still on its way here.
        naming.node().cluster().catch_up().await;
        let app = clipped(call.payload.header("app").unwrap_or("unknown"));
        let target = Target::Service { caller: call.caller.clone() };
        let wanted = Wanted { service: &service, clusters: &clusters, app: &app };
        Some(naming.subscribe(&call.caller, client, wanted, &mut call.session.state().outbox, target)?)
    } else {
        naming.unsubscribe(client, &service, &mut call.session.state().outbox);
        None
    };
    let filter = Filter { clusters: &clusters, healthy_only: false };
    let mut view = naming.view(&call.caller, &service, filter, &HOSTS, Reader::Subscriber).await?;
    if let Some(subscribed) = subscribed {
        let repeat_at = call.nacos.node().now().tick + REPEAT_AFTER_SUBSCRIBE;
        subscribed.answered_with(&view, &mut call.session.state().outbox, repeat_at);
    }
    // Java throws the reply away when it reconnects. The others keep it unless its stamp is older than their own list's,
    // so the oldest stamp answers a new caller and leaves a returning one its list.
    let profile = client.profile();
    if naming.withheld_until(&view, profile).is_some() && !profile.agent.starts_with("Nacos-Java-Client") {
        view.stamp = 1;
    }
    Ok(service_info(
        success().member("message", "success").open("serviceInfo"),
        &service,
        Spelling::Bare,
        &clusters,
        view,
    ))
}

async fn list(call: Call<'_>) -> Outcome {
    let request: NamingRequest<'_> = call.body()?;
    let [number, size] = [&request.page_no, &request.page_size].map(|member| member.integer().unwrap_or(0));
    let (namespace, group) = (request.namespace.text(), request.group_name.text());
    let (services, count) =
        call.nacos.naming.services(&call.caller, &namespace, Some(&group), Page { number, size })?;
    let names: Vec<_> = services.iter().map(ServiceKey::name).collect();
    Ok(success().member("count", &count).member("serviceNames", &names).end())
}
