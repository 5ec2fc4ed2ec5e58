//! The private parsers, for the fuzz targets. `None` is a refusal.

use bytes::Bytes;
use rollcall_net::Params;

pub use crate::config::fuzzing::*;
pub use crate::grpc::fuzzing::*;
use crate::json::{Pairs, read_object};
pub use crate::naming::fuzzing::*;

pub fn pairs(json: &[u8]) -> Option<Vec<(String, String)>> {
    let Pairs(pairs) = read_object(json).ok()?;
    Some(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
}

/// The fields and the file.
pub async fn multipart(content_type: &str, body: Bytes) -> Option<(Params<'static>, Bytes)> {
    let (boundary, mut params) = (multer::parse_boundary(content_type).ok()?, Params::default());
    let file = crate::http::multipart::read(body, boundary, &mut params).await.ok()?;
    Some((params, file))
}
