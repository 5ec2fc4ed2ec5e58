//! Where a name sends its callers.

use std::net::IpAddr;

use rollcall_access::Caller;
use rollcall_node::naming::{Naming, NamingError, Reader};
use rollcall_registry::Address;
use rollcall_registry::services::{Dialect, Filter, Host, ServiceKey};
use serde::{Deserialize, Serialize};

use crate::Dns;
use crate::names::{Meaning, Prefix, Reading};

static TARGETS: Dialect = Dialect(encode);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Target {
    pub(crate) address: Address,
    /// Above zero.
    pub(crate) weight: f64,
}

pub(crate) enum Found {
    Targets(Vec<Target>),
    NoSuchName,
    /// After a restart, a service may lack instances only because they have not reconnected yet.
    InDoubt,
}

impl Target {
    /// `None` for a host name. Clients register IPv6 addresses in brackets too, and with a zone, which DNS cannot carry.
    pub(crate) fn ip(&self) -> Option<IpAddr> {
        let bare = self.address.host.trim_matches(['[', ']']).split('%').next()?;
        bare.parse().ok().map(|ip: IpAddr| ip.to_canonical())
    }
}

/// Each instance that should get calls, with its cluster.
fn encode(_: &ServiceKey, hosts: &[Host<'_>]) -> Vec<u8> {
    let instances = hosts.iter().map(|host| &host.instance).filter(|it| it.healthy && it.weight.0 > 0.0);
    let targets = instances.map(|it| (&it.cluster, Target { address: it.address.clone(), weight: it.weight.0 }));
    postcard::to_stdvec(&targets.collect::<Vec<_>>()).unwrap_or_default()
}

impl Dns {
    /// In a random order that favours the heavier, since many callers take the first.
    pub(crate) async fn targets(&self, caller: &Caller, reading: &Reading) -> Found {
        let found = match &reading.meaning {
            Meaning::Service { namespace, group, name, cluster } => match ServiceKey::new(namespace, group, name) {
                Ok(spelt) => instances(&self.naming, caller, spelt, cluster.as_deref()).await.unwrap_or(Found::InDoubt),
                Err(_) => Found::NoSuchName,
            },
            Meaning::Topic(topic) => {
                self.producers(caller, topic, reading.prefix).map_or(Found::NoSuchName, Found::Targets)
            }
            _ => Found::NoSuchName,
        };
        let Found::Targets(mut targets) = found else { return found };
        targets.dedup_by(|a, b| a.address == b.address);
        // Each draws a waiting time at the rate of its weight. Numbers above zero sort as their bits do.
        targets.sort_by_cached_key(|target| ((1.0 - fastrand::f64()).ln().abs() / target.weight).to_bits());
        Found::Targets(targets)
    }

    fn producers(&self, caller: &Caller, spelt: &str, prefix: Prefix) -> Option<Vec<Target>> {
        let view = self.topics.view(caller, &self.topics.topic_spelt(spelt)?).ok()??;
        let targets = view.producers.iter().map(|producer| &producer.identity).map(|nsqd| {
            let port = if prefix == Prefix::Http { nsqd.http_port } else { nsqd.tcp_port };
            Target { address: Address::new(nsqd.broadcast_address.clone(), port), weight: 1.0 }
        });
        Some(targets.collect())
    }
}

async fn instances(
    naming: &Naming,
    caller: &Caller,
    spelt: ServiceKey,
    cluster: Option<&str>,
) -> Result<Found, NamingError> {
    let known = naming.service_spelt(&spelt);
    let service = known.as_ref().unwrap_or(&spelt);
    let view = naming.view(caller, service, Filter::default(), &TARGETS, Reader::Poller).await?;
    naming.vouch_for(service, &view)?;
    let all: Vec<(&str, Target)> = postcard::from_bytes(&view.hosts).unwrap_or_default();
    let wanted = all.into_iter().filter(|(own, _)| cluster.is_none_or(|cluster| cluster.eq_ignore_ascii_case(own)));
    Ok(known.map_or(Found::NoSuchName, |_| Found::Targets(wanted.map(|(_, target)| target).collect())))
}
