#![allow(clippy::unwrap_used)]

mod archives;
mod history;
mod listening;
mod writing;

use std::sync::Arc;

use clap::Parser;
use rollcall_access::Caller;
use rollcall_config::{Audience, ConfigCentre, ConfigKey, ConfigSettings, Publication, Reader};
use rollcall_node::{LogLevel, Node, NodeSettings};
use tracing::level_filters::LevelFilter;

#[derive(Parser)]
struct Settings {
    #[command(flatten)]
    node: NodeSettings,
    #[command(flatten)]
    config: ConfigSettings,
}

struct Fixture {
    node: Arc<Node>,
    centre: Arc<ConfigCentre>,
    caller: Caller,
}

fn key(data_id: &str) -> ConfigKey {
    ConfigKey::new("", "shop", data_id).unwrap()
}

fn stranger() -> Caller {
    Caller::stranger("127.0.0.9:1".parse().unwrap())
}

impl Fixture {
    async fn new() -> Self {
        Self::start(&[]).await
    }

    async fn start(flags: &[&str]) -> Self {
        let settings = Settings::parse_from(["test"].iter().chain(flags));
        let node = Node::start(settings.node, None, LogLevel::new(LevelFilter::OFF, drop)).await.unwrap();
        let centre = ConfigCentre::start(Arc::clone(&node), &settings.config).unwrap();
        Self { node, centre, caller: Caller::local("127.0.0.1:1".parse().unwrap()) }
    }

    async fn publish(&self, data_id: &str, content: &str) {
        self.publish_for(Audience::Main, data_id, content).await;
    }

    async fn publish_for(&self, audience: Audience, data_id: &str, content: &str) {
        let publication = Publication { audience, ..Publication::of(content) };
        self.centre.publish((&self.caller).into(), &key(data_id), publication).await.unwrap();
    }

    async fn remove(&self, audience: Audience, data_id: &str) {
        self.centre.remove((&self.caller).into(), &key(data_id), audience).await.unwrap();
    }

    fn content(&self, data_id: &str) -> Option<String> {
        self.content_for(Reader::default(), data_id)
    }

    fn content_for(&self, reader: Reader<'_>, data_id: &str) -> Option<String> {
        self.centre
            .read(&self.caller, &key(data_id), reader)
            .unwrap()
            .map(|served| served.version().content.to_string())
    }
}
