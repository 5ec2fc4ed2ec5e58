//! From a request's bytes to a reply that fits its transport.

use std::net::SocketAddr;

use hickory_proto::op::{Edns, Header, Message, MessageType, OpCode, ResponseCode};
use hickory_proto::serialize::binary::{BinDecodable, BinEncodable, BinEncoder};
use rollcall_access::{Credentials, Entry};
use rollcall_node::Answered;

use crate::Dns;
use crate::transport::Transport;

/// Passes any path unfragmented.
const MAX_DATAGRAM_BYTES: u16 = 1232;
/// An A record whose name is a pointer.
const SMALLEST_RECORD_BYTES: usize = 16;

impl Dns {
    /// `None` for what is no request. Answering a reply could set two servers talking for ever.
    pub(crate) async fn reply_to(&self, bytes: &[u8], peer: SocketAddr, transport: Transport) -> Option<Vec<u8>> {
        let asked = Header::from_bytes(bytes).ok()?.metadata;
        if asked.message_type != MessageType::Query {
            return None;
        }
        let mut reply = Message::response(asked.id, asked.op_code);
        reply.metadata.recursion_desired = asked.recursion_desired;
        let request = Message::from_vec(bytes).ok();
        let limit = match transport {
            Transport::Udp => request.as_ref().map_or(0, Message::max_payload).clamp(512, MAX_DATAGRAM_BYTES),
            Transport::Tcp => u16::MAX,
        };
        reply.metadata.response_code = match &request {
            Some(request) => self.fill(request, peer, limit, &mut reply).await,
            None => ResponseCode::FormErr,
        };
        self.requests[transport as usize].count(match reply.metadata.response_code {
            ResponseCode::NoError => Answered::Ok,
            ResponseCode::NXDomain => Answered::NotFound,
            ResponseCode::Refused => Answered::Denied,
            ResponseCode::ServFail => Answered::Failed,
            _ => Answered::Invalid,
        });
        fit(reply, limit, transport)
    }

    async fn fill(&self, request: &Message, peer: SocketAddr, limit: u16, reply: &mut Message) -> ResponseCode {
        if request.edns.is_some() {
            reply.edns.insert(Edns::new()).set_max_payload(MAX_DATAGRAM_BYTES);
        }
        let [query] = &request.queries[..] else { return ResponseCode::FormErr };
        reply.add_query(query.clone());
        let Ok(caller) = self.gate.admit(Entry::Guarded, peer, || Credentials::None).await else {
            tracing::debug!(%peer, "a DNS query was refused: its sender is in no network named by --trust");
            return ResponseCode::Refused;
        };
        if request.version() > 0 {
            ResponseCode::BADVERS
        } else if request.metadata.op_code != OpCode::Query {
            ResponseCode::NotImp
        } else {
            self.answer(&caller, query, usize::from(limit) / SMALLEST_RECORD_BYTES + 1, reply).await
        }
    }
}

/// Keeps the records that fit. The reply is marked as truncated only where asking again would bring more answers:
/// not for the loss of additional records, and not over TCP.
fn fit(mut reply: Message, limit: u16, transport: Transport) -> Option<Vec<u8>> {
    let encode = |reply: &Message| {
        let mut bytes = Vec::with_capacity(512);
        let mut encoder = BinEncoder::new(&mut bytes);
        encoder.set_max_size(limit);
        reply.emit(&mut encoder).ok()?;
        Some(bytes)
    };
    let bytes = encode(&reply)?;
    let Header { metadata, counts } = Header::from_bytes(&bytes).ok()?;
    if !metadata.truncation {
        return Some(bytes);
    }
    reply.metadata.truncation = transport == Transport::Udp && usize::from(counts.answers) < reply.answers.len();
    reply.answers.truncate(counts.answers.into());
    reply.authorities.truncate(counts.authorities.into());
    reply.additionals.truncate(usize::from(counts.additionals).saturating_sub(reply.edns.iter().len()));
    encode(&reply)
}
