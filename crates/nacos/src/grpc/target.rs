//! The kinds of subscription that a connection can hold, and the push that each one makes.

use std::sync::Arc;

use rollcall_access::Caller;
use rollcall_config::Listener;
use rollcall_registry::delivery::{NameNotice, PushId, Rendered, Subscription};
use rollcall_registry::services::{ServiceKey, View};

use super::envelope::{Message, seal, seal_gzipped};
use super::framing::Coding;
use super::fuzzy::FuzzyWatch;
use super::session::server_request;
use crate::naming::{HOSTS, Spelling, fuzzy, service_info};
use crate::{Nacos, config};

const LIST_PUSH: &str = "NotifySubscriberRequest";

pub(crate) enum Target {
    Service { caller: Caller },
    ServiceNames(Box<FuzzyWatch>),
    Config(Arc<Listener>),
    ConfigNames(Box<FuzzyWatch>),
}

impl From<Arc<Listener>> for Target {
    fn from(listener: Arc<Listener>) -> Self {
        Self::Config(listener)
    }
}

impl Target {
    /// `id` is the id that the push will have.
    pub(super) fn render(
        &self,
        nacos: &Nacos,
        subscription: &Subscription,
        id: PushId,
        coding: Coding,
    ) -> Rendered<Message> {
        match self {
            Self::Service { caller } => {
                let service = &ServiceKey::of(&subscription.interest().subject);
                nacos.naming.render(caller, service, subscription, &HOSTS).map(|view: View| {
                    let deflated = view.deflated.clone().filter(|_| coding == Coding::Gzip);
                    let request = server_request(id, "naming").open("serviceInfo");
                    let json = service_info(request, service, Spelling::Bare, &subscription.interest().filter, view);
                    match deflated {
                        Some(hosts) => seal_gzipped(LIST_PUSH, json, &hosts),
                        None => seal(LIST_PUSH, json),
                    }
                })
            }
            Self::ServiceNames(watch) => {
                let rendered = nacos.naming.render_watch(&watch.caller, &watch.names, subscription, fuzzy::BATCH_SIZE);
                rendered.map(|notice: NameNotice| watch.message(&fuzzy::WORDING, notice, id))
            }
            Self::Config(listener) => config::grpc::notice(listener, id),
            Self::ConfigNames(watch) => config::fuzzy::render(&nacos.configs, watch, subscription, id),
        }
    }
}
