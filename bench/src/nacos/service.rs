//! What a service should list, and the check of a list against it.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::Ipv4Addr;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Result, ensure, excerpt};
use crate::trial::random_name;

/// Subscribers of a changing service hold a few neighbouring versions at any moment.
const REMEMBERED_LISTS: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Instance<'a> {
    pub ip: Ipv4Addr,
    pub port: u16,
    weight: f64,
    healthy: bool,
    enabled: bool,
    ephemeral: bool,
    #[serde(borrow)]
    cluster_name: Cow<'a, str>,
    pub metadata: BTreeMap<Cow<'a, str>, Cow<'a, str>>,
}

impl Instance<'_> {
    /// A loopback address and five metadata keys, one of them with a value that no other instance has.
    pub(crate) fn random(rng: &mut Rng) -> Self {
        let metadata = [
            ("env", "prod".into()),
            ("protocol", "http".into()),
            ("zone", format!("az-{}", rng.u8(1..=3))),
            ("version", format!("1.{}.{}", rng.u8(..10), rng.u8(..10))),
            ("pod", random_name(rng, "")),
        ];
        Self {
            ip: Ipv4Addr::new(127, rng.u8(100..), rng.u8(..), rng.u8(1..255)),
            port: rng.u16(1024..),
            weight: 1.0,
            healthy: true,
            enabled: true,
            ephemeral: true,
            cluster_name: "DEFAULT".into(),
            metadata: metadata.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
        }
    }

    fn fingerprint(&self) -> u64 {
        let Self { ip, port, weight, healthy, enabled, ephemeral, cluster_name, metadata } = self;
        let mut hasher = DefaultHasher::new();
        (ip, port, weight.to_bits(), healthy, enabled, ephemeral, cluster_name, metadata).hash(&mut hasher);
        hasher.finish()
    }
}

/// Stands for a set of instances, in whatever order they are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Digest {
    pub instances: usize,
    fingerprints: u64,
}

pub(crate) struct Service {
    pub name: String,
    expected: Cell<Digest>,
    /// Fingerprints of the instances that were ever registered.
    known: RefCell<HashSet<u64>>,
    /// The latest distinct lists, so that each is parsed once however many clients receive it.
    parsed: RefCell<VecDeque<(Vec<u8>, Digest)>>,
}

impl Service {
    pub(crate) fn random(rng: &mut Rng) -> Self {
        let name = random_name(rng, "svc-");
        Self { name, expected: Cell::default(), known: RefCell::default(), parsed: RefCell::default() }
    }

    pub(crate) fn expected(&self) -> Digest {
        self.expected.get()
    }

    /// The length of the latest distinct list that was checked.
    pub(crate) fn list_bytes(&self) -> f64 {
        self.parsed.borrow().front().map_or(f64::NAN, |(hosts, _)| hosts.len() as f64)
    }

    /// A list may have this instance, though an exact one does not. Returns its fingerprint.
    pub(crate) fn allow(&self, instance: &Instance) -> u64 {
        let fingerprint = instance.fingerprint();
        self.known.borrow_mut().insert(fingerprint);
        fingerprint
    }

    pub(crate) fn add(&self, instance: &Instance) {
        let new = self.allow(instance);
        self.expected.update(|old| Digest { instances: old.instances + 1, fingerprints: old.fingerprints ^ new });
    }

    pub(crate) fn remove(&self, instance: &Instance) {
        let gone = instance.fingerprint();
        self.expected.update(|old| Digest { instances: old.instances - 1, fingerprints: old.fingerprints ^ gone });
    }

    /// Checks that a list holds exactly what is registered now.
    pub(crate) fn check(&self, listed: Digest) -> Result<()> {
        let expected = self.expected();
        let (name, count, wanted) = (&self.name, listed.instances, expected.instances);
        ensure!(listed == expected, "{name} lists {count} instances that are not the {wanted} registered");
        Ok(())
    }

    /// Accepts a list that is out of date, but not one with a repeated, altered or unknown instance.
    pub(crate) fn digest(&self, listing: &Listing) -> Result<Digest> {
        ensure!(listing.name == self.name, "the list of {} instead of {}", listing.name, self.name);
        let mut parsed = self.parsed.borrow_mut();
        if let Some((_, digest)) = parsed.iter().find(|(hosts, _)| hosts == listing.hosts) {
            return Ok(*digest);
        }
        let mut seen = HashSet::new();
        for instance in serde_json::from_slice::<Vec<Instance>>(listing.hosts)? {
            let fingerprint = instance.fingerprint();
            ensure!(self.known.borrow().contains(&fingerprint), "nobody registered {instance:?}");
            ensure!(seen.insert(fingerprint), "{instance:?} is listed twice");
        }
        let digest = Digest { instances: seen.len(), fingerprints: seen.iter().fold(0, |all, one| all ^ one) };
        parsed.truncate(REMEMBERED_LISTS - 1);
        parsed.push_front((listing.hosts.to_vec(), digest));
        Ok(digest)
    }
}

/// A message that carries a service's list, with everything but the list itself parsed.
pub(crate) struct Listing<'a> {
    /// Without the group.
    pub name: String,
    pub request_id: Option<String>,
    hosts: &'a [u8],
}

impl<'a> Listing<'a> {
    /// Takes an HTTP answer, a gRPC reply or a push. In all three `hosts` is the last array.
    pub(crate) fn parse(json: &'a [u8]) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Envelope {
            result_code: Option<i32>,
            request_id: Option<String>,
            name: Option<String>,
            service_info: Option<Box<Envelope>>,
        }
        const KEY: &[u8] = br#""hosts":"#;
        let no_list = || Failure::Wrong(format!("no list in {}", excerpt(json)));
        let start = memchr::memmem::find(json, KEY).ok_or_else(no_list)? + KEY.len();
        let end = start + memchr::memrchr(b']', &json[start..]).ok_or_else(no_list)? + 1;
        let envelope: Envelope = serde_json::from_slice(&[&json[..start], b"[]", &json[end..]].concat())?;
        ensure!(envelope.result_code.is_none_or(|code| code == 200), "refused: {}", excerpt(json));
        let name = envelope.service_info.map_or(envelope.name, |info| info.name).ok_or_else(no_list)?;
        let name = name.rsplit("@@").next().unwrap_or_default().to_owned();
        Ok(Self { name, request_id: envelope.request_id, hosts: &json[start..end] })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn service_of_two() -> (Service, Instance<'static>, Instance<'static>) {
        let mut rng = Rng::with_seed(1);
        let (service, a, b) = (Service::random(&mut rng), Instance::random(&mut rng), Instance::random(&mut rng));
        service.add(&a);
        service.add(&b);
        (service, a, b)
    }

    fn check(service: &Service, name: &str, hosts: &[&Instance]) -> Result<()> {
        let reply = json!({"resultCode": 200, "serviceInfo": {"name": name, "hosts": hosts, "valid": true}});
        service.check(service.digest(&Listing::parse(reply.to_string().as_bytes())?)?)
    }

    #[test]
    fn the_registered_instances_pass_in_any_order() {
        let (service, a, b) = service_of_two();
        check(&service, &service.name, &[&a, &b]).unwrap();
        check(&service, &format!("DEFAULT_GROUP@@{}", service.name), &[&b, &a]).unwrap();
    }

    #[test]
    fn a_missing_repeated_or_altered_instance_is_wrong() {
        let (service, a, b) = service_of_two();
        let unhealthy = Instance { healthy: false, ..b.clone() };
        let mut stripped = b.clone();
        stripped.metadata.remove("zone");
        for hosts in [&[&a][..], &[&a, &b, &b], &[&a, &unhealthy], &[&a, &stripped]] {
            assert!(matches!(check(&service, &service.name, hosts), Err(Failure::Wrong(_))), "{hosts:?}");
        }
        assert!(check(&service, "another", &[&a, &b]).is_err());
    }

    #[test]
    fn a_list_that_passed_before_is_wrong_after_a_change() {
        let (service, a, b) = service_of_two();
        check(&service, &service.name, &[&a, &b]).unwrap();
        service.remove(&b);
        assert!(check(&service, &service.name, &[&a, &b]).is_err());
        check(&service, &service.name, &[&a]).unwrap();
    }
}
