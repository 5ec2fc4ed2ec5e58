//! A push as one datagram: JSON that holds the `ServiceInfo` as a string, gzipped if it is large.

use flate2::Compression;
use rollcall_registry::delivery::PushId;
use rollcall_registry::services::{Deflated, ServiceKey, View};

use crate::gzip;
use crate::json::{Object, write};
use crate::naming::{Spelling, service_info};

const LEAST_GZIPPED_BYTES: usize = 1024;
const MAX_DATAGRAM_BYTES: usize = 65_507;

/// Remembers the last list, since the subscribers of one change come one after another.
#[derive(Default)]
pub(super) struct Packer {
    last: Option<Hosts>,
}

/// A list, escaped and compressed once.
struct Hosts {
    digest: u64,
    escaped: Vec<u8>,
    deflated: Deflated,
}

impl Packer {
    /// `None` if the list is too large for a datagram.
    pub(super) fn pack(&mut self, id: PushId, service: &ServiceKey, clusters: &str, view: View) -> Option<Vec<u8>> {
        let digest = view.revision.digest;
        let info = service_info(Object::new(), service, Spelling::Grouped, clusters, view);
        self.last.take_if(|hosts| hosts.digest != digest);
        let hosts = self.last.get_or_insert_with(|| Hosts::new(digest, &info.shared));
        let head = [format!(r#"{{"type":"dom","lastRefTime":{id},"data":""#).into_bytes(), escape(&info.head)].concat();
        let tail = [info.tail, br#""}"#].concat();
        if head.len() + hosts.escaped.len() + tail.len() < LEAST_GZIPPED_BYTES {
            return Some([&*head, &hosts.escaped, &tail].concat());
        }
        let (opening, blocks, closing) = gzip::splice(&head, &hosts.deflated, &tail);
        let datagram = [&opening[..], &blocks, &closing].concat();
        (datagram.len() <= MAX_DATAGRAM_BYTES).then_some(datagram)
    }
}

impl Hosts {
    fn new(digest: u64, json: &[u8]) -> Self {
        let escaped = escape(json);
        Self { digest, deflated: gzip::deflate(&escaped, Compression::default()), escaped }
    }
}

/// As the inside of a JSON string.
fn escape(json: &[u8]) -> Vec<u8> {
    let mut quoted = Vec::with_capacity(json.len() * 5 / 4);
    write(&mut quoted, &String::from_utf8_lossy(json));
    quoted.pop();
    quoted.remove(0);
    quoted
}

#[cfg(test)]
mod tests {
    use rollcall_registry::delivery::Revision;

    use super::*;

    #[test]
    fn a_datagram_is_made_up_to_its_limit() {
        let service = ServiceKey::new("", "g", "s").unwrap();
        // The filter is not compressed, so each of its bytes is one of the datagram's.
        let pack = |filter_bytes| {
            let view = View {
                hosts: "[]".into(),
                deflated: None,
                protected: false,
                revision: Revision::default(),
                stamp: 1,
                doubtful_until: None,
            };
            Packer::default().pack(1, &service, &"c".repeat(filter_bytes), view).map(|datagram| datagram.len())
        };
        let room = MAX_DATAGRAM_BYTES - (pack(2000).unwrap() - 2000);
        assert_eq!((pack(room), pack(room + 1)), (Some(MAX_DATAGRAM_BYTES), None));
    }
}
