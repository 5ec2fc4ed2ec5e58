use std::convert::Infallible;

use bytes::Bytes;
use rollcall_net::Params;

use crate::refusal::Refusal;

const MAX_PARTS: usize = 100;

/// Adds the fields of a multipart form to `params`, except for the one called `file`, which is returned.
pub(crate) async fn read(body: Bytes, boundary: String, params: &mut Params<'_>) -> Result<Bytes, Refusal> {
    let broken = |error| Refusal::invalid(format_args!("the multipart form cannot be read: {error}"));
    let mut form = multer::Multipart::new(futures_util::stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let mut file = Bytes::new();
    for _ in 0..=MAX_PARTS {
        let Some(field) = form.next_field().await.map_err(broken)? else { return Ok(file) };
        let name = field.name().unwrap_or_default().to_owned();
        let value = field.bytes().await.map_err(broken)?;
        if name == "file" {
            file = value;
        } else {
            let text = String::from_utf8(value.into());
            let text = text.map_err(|_| Refusal::invalid(format_args!("the field '{name:.64}' is not UTF-8")))?;
            params.push(name, text);
        }
    }
    Err(Refusal::invalid(format_args!("a multipart form may have {MAX_PARTS} parts")))
}
