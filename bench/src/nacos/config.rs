//! Configuration over gRPC: publishers, readers and listeners.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Instant;

use bytes::Bytes;
use fastrand::Rng;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::GROUP;
use super::audience::Audience;
use super::grpc::{Connection, Inbox, open_many};
use super::payload::{Message, encode, succeeded};
use crate::failure::{Failure, Result, ensure, excerpt};
use crate::trial::{Trial, random_name};
use crate::web::Verified;

/// What the Java SDK sends with every config request.
const HEADERS: [(&str, &str); 5] = [
    ("Client-AppName", "bench"),
    ("Client-RequestTS", "1800000000000"),
    ("Client-RequestToken", "5f1c0e6b8a7d4c3f9e2b1a0d6c5b4a39"),
    ("exConfigInfo", "true"),
    ("charset", "UTF-8"),
];

/// A config's key, the content that it should have, and its listeners.
pub(crate) struct Config {
    data_id: String,
    content: RefCell<String>,
    revision: Cell<u32>,
    verified: RefCell<Verified>,
    /// The revision that was current when each listener was last told of a change.
    pub audience: Audience<u32>,
}

impl Config {
    /// Lines of properties, `size` bytes in all.
    pub(crate) fn random(rng: &mut Rng, size: usize) -> Rc<Self> {
        let mut content = String::from("revision=00000000");
        while content.len() < size {
            content.extend([random_name(rng, "\napp.setting."), random_name(rng, "=value-")]);
        }
        content.truncate(size - 1);
        content.push('x');
        Rc::new(Self {
            data_id: random_name(rng, "app-") + ".properties",
            content: content.into(),
            revision: Cell::new(0),
            verified: RefCell::default(),
            audience: Audience::new(),
        })
    }

    pub(crate) fn http_target(&self) -> String {
        format!("/nacos/v1/cs/configs?dataId={}&group={GROUP}", self.data_id)
    }

    pub(crate) fn check_content(&self, content: &[u8]) -> Result<()> {
        ensure!(content == self.content.borrow().as_bytes(), "{} holds {}", self.data_id, excerpt(content));
        Ok(())
    }

    /// Waits until every listener has been told since the latest publish, and returns when the last one was.
    pub(crate) async fn noticed(&self) -> Result<Instant> {
        self.audience.all_hold(self.revision.get()).await
    }

    fn revise(&self) {
        self.revision.update(|revision| revision + 1);
        let first_line = format!("revision={:08x}", self.revision.get());
        self.content.borrow_mut().replace_range(..first_line.len(), &first_line);
        self.verified.take();
    }

    fn md5(&self) -> String {
        format!("{:x}", md5::compute(&*self.content.borrow()))
    }

    fn check_reply(&self, json: &[u8]) -> Result<()> {
        #[derive(Deserialize)]
        struct Reply {
            content: String,
            md5: String,
        }
        self.verified.borrow().check(json, || {
            succeeded(json)?;
            let Reply { content, md5 } = serde_json::from_slice(json)?;
            self.check_content(content.as_bytes())?;
            ensure!(md5 == self.md5(), "{md5} is not the MD5 of {}", self.data_id);
            Ok(())
        })
    }

    fn key(&self) -> Value {
        json!({"dataId": self.data_id, "group": GROUP, "tenant": ""})
    }
}

/// The config that a connection listens to, if any, and its seat in the audience.
struct Listening(Option<(Rc<Config>, usize)>);

impl Inbox for Listening {
    const MODULE: &str = "config";
    const ACKNOWLEDGEMENT: &str = "ConfigChangeNotifyResponse";

    async fn receive(&self, push: Message, arrived: Instant) -> Result<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Notice {
            data_id: String,
            request_id: String,
        }
        let Notice { data_id, request_id } = serde_json::from_slice(&push.body_of("ConfigChangeNotifyRequest")?)?;
        let (config, seat) = (self.0.as_ref().filter(|(config, _)| config.data_id == data_id))
            .ok_or_else(|| Failure::Wrong(format!("a notice for {data_id} without a listen")))?;
        config.audience.tell(*seat, config.revision.get(), arrived).await;
        Ok(request_id)
    }
}

pub(crate) struct Client(Connection);

impl Client {
    /// A client that accepts notices for the given config once it `listen`s to it, and no others.
    pub(crate) async fn connect(trial: &Trial<'_>, config: Option<&Rc<Config>>) -> Result<Self> {
        let listening = Listening(config.map(|config| (config.clone(), config.audience.add_seat())));
        Connection::open(trial, listening).await.map(Self)
    }

    pub(crate) async fn connect_many(
        trial: &Trial<'_>,
        count: usize,
        config: Option<&Rc<Config>>,
    ) -> Result<Vec<Self>> {
        open_many(count, || Self::connect(trial, config)).await
    }

    /// Changes the content and publishes it.
    pub(crate) async fn publish(&self, config: &Config) -> Result<()> {
        config.revise();
        let mut members = config.key();
        members["content"] = config.content.borrow().as_str().into();
        members["additionMap"] = json!({"type": "properties"});
        succeeded(&self.0.call(request("ConfigPublishRequest", members), "ConfigPublishResponse").await?)
    }

    /// Checks that the server holds the latest content.
    pub(crate) async fn read(&self, config: &Config) -> Result<()> {
        config.check_reply(&self.0.call(request("ConfigQueryRequest", config.key()), "ConfigQueryResponse").await?)
    }

    /// Listens with the latest content's MD5, which the server must find unchanged.
    pub(crate) async fn listen(&self, config: &Config) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            changed_configs: Vec<IgnoredAny>,
        }
        let mut context = config.key();
        context["md5"] = config.md5().into();
        let listen = request("ConfigBatchListenRequest", json!({"listen": true, "configListenContexts": [context]}));
        let reply = self.0.call(listen, "ConfigChangeBatchListenResponse").await?;
        succeeded(&reply)?;
        ensure!(serde_json::from_slice::<Reply>(&reply)?.changed_configs.is_empty(), "changed: {}", excerpt(&reply));
        Ok(())
    }
}

fn request(kind: &str, mut members: Value) -> Bytes {
    members["headers"] = json!({});
    members["module"] = "config".into();
    encode(kind, &HEADERS, members.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_must_have_the_latest_content_and_its_md5() {
        let config = Config::random(&mut Rng::with_seed(1), 1024);
        let reply =
            |md5: String| json!({"resultCode": 200, "content": *config.content.borrow(), "md5": md5}).to_string();
        let first = reply(config.md5());
        config.check_reply(first.as_bytes()).unwrap();
        assert!(config.check_reply(reply("0".repeat(32)).as_bytes()).is_err());
        config.revise();
        assert!(config.check_reply(first.as_bytes()).is_err());
        assert_eq!(config.content.borrow().len(), 1024);
    }
}
