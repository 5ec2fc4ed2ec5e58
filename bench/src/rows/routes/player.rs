//! Sends the steps of `routes.txt`, and times and checks each.

use std::collections::BTreeMap;
use std::time::Instant;

use bytes::Bytes;
use http::Method;
use serde_json::Value;

use super::script::Step;
use crate::dns;
use crate::failure::{Failure, Result, ensure, excerpt};
use crate::nacos::grpc::{Connection, Inbox};
use crate::nacos::payload::{Message, encode, succeeded};
use crate::server::Addresses;
use crate::trial::Trial;
use crate::web::Client;

pub(super) struct Player {
    addresses: Addresses,
    /// By the word that stands for their port.
    web: BTreeMap<&'static str, Client>,
    grpc: Connection,
    /// By `$name`.
    values: BTreeMap<String, Bytes>,
    answer: Bytes,
}

/// Acknowledges whatever the steps make the server push.
struct Anything;

impl Inbox for Anything {
    const MODULE: &str = "naming";
    const ACKNOWLEDGEMENT: &str = "NotifySubscriberResponse";

    async fn receive(&self, push: Message, _: Instant) -> Result<String> {
        push.request_id()
    }
}

impl Player {
    pub(super) async fn connect(trial: &Trial<'_>, values: &[(&str, String)]) -> Result<Self> {
        let (addresses, mut web) = (trial.server.addresses(), BTreeMap::new());
        for (port, address) in
            [("nacos", addresses.http), ("lookup", addresses.lookup_http), ("admin", addresses.admin)]
        {
            web.insert(port, Client::connect(address, &trial.background).await?);
        }
        let values = values.iter().map(|(name, value)| (format!("${name}"), value.clone().into())).collect();
        Ok(Self { addresses, web, grpc: Connection::open(trial, Anything).await?, values, answer: Bytes::new() })
    }

    /// The seconds from the request to the answer's last byte. `None` for a step that only keeps a value.
    pub(super) async fn play(&mut self, step: &Step) -> Result<Option<f64>> {
        if step.verb == "let" {
            return self.keep(&step.target, &step.body).map(|()| None);
        }
        let (target, expected) = (self.fill(&step.target), self.fill(&step.expected));
        let body = self.values.get(&step.body).cloned().unwrap_or_else(|| self.fill(&step.body).into());
        let began = Instant::now();
        self.answer = self.send(&step.verb, &target, body).await?;
        let took = began.elapsed().as_secs_f64();
        if step.verb.ends_with("Request") {
            succeeded(&self.answer)?;
        }
        let counted = expected.split_once(" x ").and_then(|(count, words)| Some((count.parse().ok()?, words)));
        let (count, words) = counted.unwrap_or((1, &expected));
        let holds = match words {
            "" => self.answer.is_empty(),
            _ => memchr::memmem::find_iter(&self.answer, words).nth(count - 1).is_some(),
        };
        ensure!(
            holds,
            "{} {target} lacks {count} of {}: {}",
            step.verb,
            excerpt(words.as_bytes()),
            excerpt(&self.answer)
        );
        Ok(Some(took))
    }

    async fn send(&mut self, verb: &str, target: &str, body: Bytes) -> Result<Bytes> {
        if verb.ends_with("Request") {
            return self.grpc.call(encode(verb, &[], String::from_utf8_lossy(&body).into()), target).await;
        }
        if let ("UDP" | "TCP", Ok(kind)) = (verb, serde_json::from_slice(&body)) {
            let records = dns::count(self.addresses.dns, verb == "TCP", kind, target).await?;
            return Ok("record ".repeat(records.into()).into());
        }
        let unknown = || Failure::Wrong(format!("{verb} {target} is no step"));
        let (port, path) = target.split_at(target.find('/').ok_or_else(unknown)?);
        let path = if port == "nacos" { format!("/nacos{path}") } else { path.into() };
        let content_type = body.first().map(|first| match first {
            b'{' | b'[' => "application/json",
            _ if body.starts_with(b"PK") => "application/zip",
            _ => "application/x-www-form-urlencoded",
        });
        let (client, method) = self.web.get_mut(port).zip(Method::try_from(verb).ok()).ok_or_else(unknown)?;
        client.send_with(method, &path, content_type.zip(Some(body))).await
    }

    /// Keeps the part of the latest answer that the JSON pointer names, or without one the whole answer.
    fn keep(&mut self, name: &str, pointer: &str) -> Result<()> {
        let value = match pointer {
            "" => self.answer.clone(),
            _ => match serde_json::from_slice::<Value>(&self.answer)?.pointer(pointer).and_then(Value::as_str) {
                Some(text) => text.to_owned().into(),
                None => return Err(Failure::Wrong(format!("no {pointer} in {}", excerpt(&self.answer)))),
            },
        };
        self.values.insert(name.into(), value);
        Ok(())
    }

    fn fill(&self, text: &str) -> String {
        let used = self.values.iter().filter(|(name, _)| text.contains(*name));
        used.fold(text.into(), |text, (name, value)| text.replace(name, &String::from_utf8_lossy(value)))
    }
}
