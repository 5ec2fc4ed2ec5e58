use rollcall_operations::{ClientSummary, InstanceInfo, ServiceSummary, Subscriber, TopicInfo};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Outcome;
use super::naming::Service;
use super::report::{pairs, time};
use crate::client::{Client, Params};

/// What every list takes.
#[derive(Debug, clap::Args)]
pub(crate) struct Listing {
    /// Only those that contain this text, in any letter case
    #[arg(value_name = "TEXT")]
    search: Option<String>,

    /// The most to list [default: all]
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Services {
    #[command(flatten)]
    listing: Listing,

    /// [default: every namespace]
    #[arg(short, long, env = "ROLLCALL_NAMESPACE")]
    namespace: Option<String>,

    /// [default: every group]
    #[arg(short, long, env = "ROLLCALL_GROUP")]
    group: Option<String>,

    /// Only those with an unhealthy or provisional instance, or with instances of which none is serving
    #[arg(long)]
    troubled: bool,

    #[command(flatten)]
    client: Client,
}

/// A list of what one service has.
#[derive(Debug, clap::Args)]
pub(crate) struct OfService {
    #[command(flatten)]
    of: Service,

    #[command(flatten)]
    listing: Listing,

    #[command(flatten)]
    client: Client,
}

/// A list of what the whole server has.
#[derive(Debug, clap::Args)]
pub(crate) struct OfServer {
    #[command(flatten)]
    listing: Listing,

    #[command(flatten)]
    client: Client,
}

impl Listing {
    pub(super) async fn show<T: Serialize + DeserializeOwned, const N: usize>(
        &self,
        client: &Client,
        (path, params): (&str, &Params<'_>),
        heading: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Outcome {
        let params = [params, &[("search", self.search.as_deref().unwrap_or_default())]].concat();
        Ok(client.tabulate(&client.list(path, &params, self.limit.unwrap_or(usize::MAX)).await?, heading, row))
    }
}

/// As JSON spells it.
fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}

fn marked(text: String, is_marked: bool, mark: &str) -> String {
    if is_marked { format!("{text}{mark}") } else { text }
}

impl Services {
    pub(super) async fn run(self) -> Outcome {
        let optional = [("namespace", self.namespace.as_deref()), ("group", self.group.as_deref())];
        let given = optional.into_iter().chain([("troubled", self.troubled.then_some("true"))]);
        let params: Vec<_> = given.filter_map(|(name, value)| Some((name, value?))).collect();
        let heading = ["SERVICE", "GROUP", "NAMESPACE", "SERVING", "SUBSCRIBERS", "NOTES"];
        let row = |ServiceSummary { name, persistent, tally, subscribers }: &ServiceSummary| {
            let counts = [
                (tally.unhealthy, "unhealthy"),
                (tally.offline, "offline"),
                (tally.drained, "drained"),
                (tally.provisional, "provisional"),
            ];
            let notes = counts.iter().filter(|(count, _)| *count > 0).map(|(count, state)| format!("{count} {state}"));
            let notes = Vec::from_iter(notes.chain(persistent.then(|| "persistent".into()))).join(", ");
            let serving = format!("{}/{}", tally.serving, tally.instances);
            [name.service.clone(), name.group.clone(), name.namespace.clone(), serving, subscribers.to_string(), notes]
        };
        self.listing.show(&self.client, ("/services", &params), heading, row).await
    }
}

impl OfService {
    pub(super) async fn instances(self) -> Outcome {
        let heading = ["ADDRESS", "STATE", "WEIGHT", "CLUSTER", "CLIENT", "AGENT", "METADATA"];
        let row = |it: &InstanceInfo| {
            let (weight, registered) = (it.effective.weight, it.registered.weight);
            [
                it.address.clone(),
                marked(word(it.state), it.provisional_until_epoch_ms.is_some(), ",provisional"),
                marked(weight.to_string(), weight != registered, &format!(" (registered: {registered})")),
                it.cluster.clone(),
                it.owner.id.clone(),
                it.owner.agent.clone(),
                pairs(&it.effective.metadata),
            ]
        };
        self.listing.show(&self.client, ("/instances", &self.of.params()), heading, row).await
    }

    pub(super) async fn subscribers(self) -> Outcome {
        let heading = ["CLIENT", "STATE", "AGENT", "APP", "NODE"];
        let row = |Subscriber { client, behind, .. }: &Subscriber| {
            [&*client.id, if *behind { "behind" } else { "current" }, &client.agent, &client.app, &client.node]
                .map(String::from)
        };
        self.listing.show(&self.client, ("/subscribers", &self.of.params()), heading, row).await
    }
}

impl OfServer {
    pub(super) async fn topics(self) -> Outcome {
        let row = |TopicInfo { topic, channels, producers }: &TopicInfo| {
            [topic.clone(), channels.join(","), Vec::from_iter(producers.iter().map(|it| &*it.address)).join(",")]
        };
        self.listing.show(&self.client, ("/topics", &[]), ["TOPIC", "CHANNELS", "NSQD"], row).await
    }

    pub(super) async fn clients(self) -> Outcome {
        let heading = ["CLIENT", "KIND", "AGENT", "APP", "PUBLISHES", "SUBSCRIBES", "SINCE", "NODE"];
        let row = |ClientSummary { client, provisional, publishes, subscribes }: &ClientSummary| {
            [
                client.id.clone(),
                marked(word(client.kind), *provisional, ",provisional"),
                client.agent.clone(),
                client.app.clone(),
                publishes.to_string(),
                subscribes.to_string(),
                time(client.since_epoch_ms),
                client.node.clone(),
            ]
        };
        self.listing.show(&self.client, ("/clients", &[]), heading, row).await
    }
}
