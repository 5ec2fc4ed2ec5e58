//! The answer to one question.

use std::net::IpAddr;

use foldhash::HashSet;
use futures_util::future::join_all;
use hickory_proto::op::{Message, Query, ResponseCode};
use hickory_proto::rr::rdata::{NS, SOA, SRV};
use hickory_proto::rr::{DNSClass, Name, RData, Record, RecordType};
use rollcall_access::Caller;

use crate::Dns;
use crate::names::{self, ADDRESS_TAG, Meaning, Prefix};
use crate::targets::{Found, Target};

/// How many host names are resolved for one question.
const MAX_HOST_NAMES: usize = 64;
/// A weight of 1 becomes this, so that fractions count.
const WEIGHT_SCALE: f64 = 100.0;

impl Dns {
    /// Fills in the records, of which no more than `room` can be of use, and says whether the zone had an answer.
    pub(crate) async fn answer(
        &self,
        caller: &Caller,
        query: &Query,
        room: usize,
        reply: &mut Message,
    ) -> ResponseCode {
        let (zone, kind) = (&self.settings.dns_domain, query.query_type);
        let is_transfer = matches!(kind, RecordType::AXFR | RecordType::IXFR);
        if is_transfer || !zone.zone_of(&query.name) || !matches!(query.query_class, DNSClass::IN | DNSClass::ANY) {
            return ResponseCode::Refused;
        }
        let own_labels = query.name.iter().len() - zone.iter().len();
        let reading = names::read(query.name.iter().take(own_labels));
        let found = match (&reading.meaning, self.targets(caller, &reading).await) {
            (_, Found::InDoubt) if !reading.is_branch => return ResponseCode::ServFail,
            (_, Found::Targets(targets)) => match (kind, reading.prefix) {
                (_, Prefix::Protocol) => Some(Vec::new()),
                (RecordType::SRV, _) | (RecordType::ANY, Prefix::Http | Prefix::OtherService) => {
                    Some(self.services(&targets[..targets.len().min(room)], &mut reply.additionals))
                }
                (RecordType::A | RecordType::AAAA | RecordType::ANY, Prefix::None) => {
                    let addresses = self.addresses(&targets).await;
                    if addresses.is_empty() && !targets.is_empty() {
                        return ResponseCode::ServFail;
                    }
                    Some(address_data(addresses, kind).take(room).collect())
                }
                _ => Some(Vec::new()),
            },
            (Meaning::Address(address), _) if reading.prefix == Prefix::None => {
                Some(address_data([*address], kind).collect())
            }
            _ if own_labels == 0 => Some(self.apex(kind)),
            _ => reading.is_branch.then(Vec::new),
        };

        reply.metadata.authoritative = true;
        let code = if found.is_some() { ResponseCode::NoError } else { ResponseCode::NXDomain };
        reply.answers.extend(found.into_iter().flatten().map(|data| self.record(query.name.clone(), data)));
        if reply.answers.is_empty() {
            reply.authorities.extend(self.apex(RecordType::SOA).into_iter().map(|soa| self.record(zone.clone(), soa)));
        }
        code
    }

    fn record(&self, name: Name, data: RData) -> Record {
        Record::from_rdata(name, self.settings.ttl(), data)
    }

    /// The zone is reached by forwarding and is never transferred, so it names itself as its server.
    fn apex(&self, kind: RecordType) -> Vec<RData> {
        let zone = || self.settings.dns_domain.clone();
        match kind {
            RecordType::SOA | RecordType::ANY => {
                vec![RData::SOA(SOA::new(zone(), zone(), 1, 3600, 600, 86_400, self.settings.ttl()))]
            }
            RecordType::NS => vec![RData::NS(NS(zone()))],
            _ => Vec::new(),
        }
    }

    /// Each address once, in the order of the targets.
    async fn addresses(&self, targets: &[Target]) -> Vec<IpAddr> {
        let mut seen = HashSet::default();
        // A name in this zone could lead the resolver back here, round and round.
        let is_outside =
            |host: &&str| Name::from_ascii(host).is_ok_and(|name| !self.settings.dns_domain.zone_of(&name));
        let hosts = targets.iter().filter(|target| target.ip().is_none()).map(|target| &*target.address.host);
        let hosts: Vec<_> = hosts.filter(|host| seen.insert(*host)).filter(is_outside).take(MAX_HOST_NAMES).collect();
        let resolved = join_all(hosts.iter().map(|host| self.host_names.resolve(host))).await;

        let mut addresses = Vec::with_capacity(targets.len());
        for target in targets {
            match target.ip() {
                Some(ip) => addresses.push(ip),
                None => addresses.extend(
                    hosts.iter().position(|host| *host == target.address.host).into_iter().flat_map(|at| &resolved[at]),
                ),
            }
        }
        let mut seen = HashSet::default();
        addresses.retain(|address| seen.insert(*address));
        addresses
    }

    /// The SRV data, and in `glue` the addresses of the targets that are named in this zone.
    fn services(&self, targets: &[Target], glue: &mut Vec<Record>) -> Vec<RData> {
        let heaviest = targets.iter().map(|target| target.weight).fold(0.0, f64::max);
        let (scale, mut glued) = (WEIGHT_SCALE.min(f64::from(u16::MAX) / heaviest), HashSet::default());
        let service = |target: &Target| {
            let name = match target.ip() {
                Some(ip) => {
                    let under = self.settings.dns_domain.prepend_label(ADDRESS_TAG.as_bytes()).ok()?;
                    let name = under.prepend_label(names::address_label(ip).as_bytes()).ok()?;
                    glue.extend(glued.insert(ip).then(|| self.record(name.clone(), ip.into())));
                    name
                }
                None => {
                    Name::from_labels(target.address.host.trim_end_matches('.').split('.').map(str::as_bytes)).ok()?
                }
            };
            let weight = ((target.weight * scale).round() as u16).max(1);
            Some(RData::SRV(SRV::new(1, weight, target.address.port, name)))
        };
        targets.iter().filter_map(service).collect()
    }
}

fn address_data(addresses: impl IntoIterator<Item = IpAddr>, kind: RecordType) -> impl Iterator<Item = RData> {
    addresses.into_iter().map(RData::from).filter(move |data| kind == RecordType::ANY || kind == data.record_type())
}
