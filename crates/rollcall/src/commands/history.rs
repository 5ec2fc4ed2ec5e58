use rollcall_operations::{Code, Happening, Page};

use super::Outcome;
use super::naming::Service;
use super::report::time;
use crate::client::Client;

#[derive(Debug, clap::Args)]
#[command(after_help = "If nothing is known of a service of that name, it is taken for a topic's.")]
pub(crate) struct Why {
    #[command(flatten)]
    of: Service,

    /// Only what is about this instance or nsqd
    #[arg(value_name = "HOST:PORT")]
    address: Option<String>,

    /// The name is a topic's
    #[arg(long, group = "kind")]
    topic: bool,

    /// The name is a config's data id
    #[arg(long, group = "kind")]
    config: bool,

    /// The name is a client's id
    #[arg(long = "client", group = "kind")]
    is_client: bool,
    /// The name is a user's, a role's or `token:NAME`. A user's refused logins are shown too
    #[arg(long, group = "kind")]
    account: bool,

    /// How many of the latest entries to show
    #[arg(long, default_value_t = 100, value_name = "COUNT")]
    limit: usize,

    #[command(flatten)]
    client: Client,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Audit {
    /// Only the entries that contain this text, in any letter case
    #[arg(value_name = "TEXT")]
    search: Option<String>,

    /// How many of the latest entries to show
    #[arg(long, default_value_t = 100, value_name = "COUNT")]
    limit: usize,

    #[command(flatten)]
    client: Client,
}

impl Why {
    pub(super) async fn run(self) -> Outcome {
        let timeline = async |parameter| {
            let mut params = self.of.params_as(parameter);
            params.extend(self.address.as_deref().map(|address| ("address", address)));
            self.client.list::<Happening>("/timeline", &params, self.limit).await
        };
        let kinds =
            [(self.topic, "topic"), (self.config, "data_id"), (self.is_client, "client"), (self.account, "account")];
        let kind = kinds.into_iter().find_map(|(is_chosen, kind)| is_chosen.then_some(kind));
        let mut page = timeline(kind.unwrap_or("service")).await?;
        if page.total == 0 && kind.is_none() {
            // The name may not be fit for a topic, or the caller may not read topics.
            page = timeline("topic").await.unwrap_or(page);
        }
        if page.total == 0 && page.unreachable.is_empty() {
            let about =
                self.address.map_or(self.of.service.clone(), |address| format!("{address} in {}", self.of.service));
            return Err(Code::NotFound.because(format_args!("the journal has nothing about {about}")).into());
        }
        let row = |it: &Happening| [time(it.epoch_ms), it.what.clone(), by(it)];
        Ok(self.client.tabulate(&oldest_first(page), ["TIME", "WHAT", "BY"], row))
    }
}

impl Audit {
    pub(super) async fn run(self) -> Outcome {
        let params = [("search", self.search.as_deref().unwrap_or_default())];
        let page = oldest_first(self.client.list("/audit", &params, self.limit).await?);
        let row = |it: &Happening| [time(it.epoch_ms), by(it), it.subject.to_string(), it.what.clone()];
        Ok(self.client.tabulate(&page, ["TIME", "BY", "SUBJECT", "WHAT"], row))
    }
}

fn oldest_first(mut page: Page<Happening>) -> Page<Happening> {
    page.items.reverse();
    page
}

fn by(happening: &Happening) -> String {
    if happening.node.is_empty() { happening.by.clone() } else { format!("{}, on {}", happening.by, happening.node) }
}
