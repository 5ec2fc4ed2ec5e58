//! A push as one datagram: JSON that holds the `ServiceInfo` as a string, gzipped if it is large.

use std::io::Write;

use crc32fast::Hasher;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use rollcall_registry::delivery::PushId;
use rollcall_registry::services::{ServiceKey, View};

use crate::json::{Object, write};
use crate::naming::{Spelling, service_info};

const LEAST_GZIPPED_BYTES: usize = 1024;
const MAX_DATAGRAM_BYTES: usize = 65_507;
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

/// Remembers the last list, since the subscribers of one change come one after another.
#[derive(Default)]
pub(super) struct Packer {
    last: Option<Hosts>,
}

/// A list, escaped and compressed once. Each datagram puts its own text around it in uncompressed blocks.
struct Hosts {
    digest: u64,
    escaped: Vec<u8>,
    deflated: Vec<u8>,
    checksum: Hasher,
}

impl Packer {
    /// `None` if the list is too large for a datagram.
    pub(super) fn pack(&mut self, id: PushId, service: &ServiceKey, clusters: &str, view: View) -> Option<Vec<u8>> {
        let digest = view.revision.digest;
        let info = service_info(Object::new(), service, Spelling::Grouped, clusters, view);
        if self.last.as_ref().is_none_or(|hosts| hosts.digest != digest) {
            self.last = Hosts::new(digest, &info.shared);
        }
        let hosts = self.last.as_ref()?;
        let head = [format!(r#"{{"type":"dom","lastRefTime":{id},"data":""#).into_bytes(), escape(&info.head)].concat();
        let tail = [info.tail, br#""}"#].concat();
        let length = head.len() + hosts.escaped.len() + tail.len();
        if length < LEAST_GZIPPED_BYTES {
            return Some([&*head, &hosts.escaped, &tail].concat());
        }
        let mut checksum = Hasher::new();
        checksum.update(&head);
        checksum.combine(&hosts.checksum);
        checksum.update(&tail);
        let trailer = [checksum.finalize().to_le_bytes(), (length as u32).to_le_bytes()].concat();
        let datagram =
            [&GZIP_HEADER[..], &stored_block(&head, false)?, &hosts.deflated, &stored_block(&tail, true)?, &trailer]
                .concat();
        (datagram.len() <= MAX_DATAGRAM_BYTES).then_some(datagram)
    }
}

impl Hosts {
    fn new(digest: u64, json: &[u8]) -> Option<Self> {
        let (escaped, mut checksum) = (escape(json), Hasher::new());
        checksum.update(&escaped);
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        // A flush ends on a byte boundary and leaves the stream open, so that another block can follow.
        encoder.write_all(&escaped).and_then(|()| encoder.flush()).ok()?;
        Some(Self { digest, escaped, deflated: std::mem::take(encoder.get_mut()), checksum })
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

fn stored_block(bytes: &[u8], last: bool) -> Option<Vec<u8>> {
    let length = u16::try_from(bytes.len()).ok()?;
    Some([&[u8::from(last)][..], &length.to_le_bytes(), &(!length).to_le_bytes(), bytes].concat())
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
