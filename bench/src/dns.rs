//! One DNS query, over UDP or TCP.

use std::net::{Ipv4Addr, SocketAddr};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UdpSocket;

use crate::failure::{Result, ensure};
use crate::web;

/// The id, a request for recursion, and one question.
const HEADER: [u8; 12] = [0x52, 0x43, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0];
const INTERNET: u16 = 1;

/// How many records of that type the answer holds. It must report no error.
pub(crate) async fn count(server: SocketAddr, over_tcp: bool, kind: u16, name: &str) -> Result<u16> {
    let mut query = HEADER.to_vec();
    for label in name.split('.').chain([""]) {
        query.extend([label.len() as u8].into_iter().chain(label.bytes()));
    }
    query.extend([kind, INTERNET].map(u16::to_be_bytes).as_flattened());
    let mut answer = Vec::with_capacity(512);
    if over_tcp {
        let mut socket = web::connect(server).await?;
        socket.write_all(&[&(query.len() as u16).to_be_bytes(), &query[..]].concat()).await?;
        answer.resize(socket.read_u16().await?.into(), 0);
        socket.read_exact(&mut answer).await?;
    } else {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        socket.send_to(&query, server).await?;
        socket.recv_buf(&mut answer).await?;
    }
    let repeats_question = answer.get(HEADER.len()..query.len()) == query.get(HEADER.len()..);
    ensure!(repeats_question && answer[..2] == HEADER[..2] && answer[3] & 0xf == 0, "{name}: {answer:02x?}");
    Ok(u16::from_be_bytes([answer[6], answer[7]]))
}
