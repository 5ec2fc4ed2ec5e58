use rollcall_access::Caller;
use rollcall_registry::topics::{Identity, Name, TopicView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Failure, Operations, Page, Paging, Search};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TopicInfo {
    pub topic: String,
    pub channels: Vec<String>,
    /// The nsqd nodes that consumers are sent to.
    pub producers: Vec<TopicProducer>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TopicProducer {
    /// `HOST:PORT` of its TCP port.
    pub address: String,
    pub http_port: u16,
    pub hostname: String,
    pub version: String,
}

impl From<&Identity> for TopicProducer {
    fn from(nsqd: &Identity) -> Self {
        Self {
            address: format!("{}:{}", nsqd.broadcast_address, nsqd.tcp_port),
            http_port: nsqd.http_port,
            hostname: nsqd.hostname.to_string(),
            version: nsqd.version.to_string(),
        }
    }
}

impl TopicInfo {
    pub(crate) fn of(topic: &str, view: &TopicView) -> Self {
        Self {
            topic: topic.into(),
            channels: view.channels.iter().map(Name::to_string).collect(),
            producers: view.producers.iter().map(|producer| (&producer.identity).into()).collect(),
        }
    }
}

impl Operations {
    /// Sorted by name.
    pub fn topic_list(&self, caller: &Caller, search: &Search, paging: Paging) -> Page<TopicInfo> {
        let overview = self.topics.overview(caller);
        let page = paging.of(overview.topics.iter().filter(|topic| search.finds(topic)));
        page.map(|topic| TopicInfo::of(topic, &self.topics.registry().view(topic).unwrap_or_default()))
    }

    pub fn topic(&self, caller: &Caller, topic: &Name) -> Result<TopicInfo, Failure> {
        let view = self.topics.view(caller, topic)?.filter(|view| view.listed);
        let missing = || Code::NotFound.because(format_args!("topic {topic} does not exist"));
        view.map(|view| TopicInfo::of(topic, &view)).ok_or_else(missing)
    }
}
