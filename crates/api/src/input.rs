//! What a route can take from a request.

use bytes::Bytes;
use rollcall_net::{BodyError, Request};
use rollcall_operations::{Code, Failure};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::Json;
use crate::openapi::Description;

pub trait Input: Sized + Send + 'static {
    fn read(request: &mut Request, max_body_bytes: usize) -> impl Future<Output = Result<Self, Failure>> + Send;

    fn describe(description: &mut Description<'_>);
}

/// A struct whose fields are parameters of the query. A route may take several.
pub struct Query<T>(pub T);

/// What a browser sends when it resumes an event stream.
pub(crate) struct LastEventId(pub(crate) Option<String>);

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for Query<T> {
    async fn read(request: &mut Request, _: usize) -> Result<Self, Failure> {
        let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(request.query().as_bytes()));
        let parsed = serde_path_to_error::deserialize(pairs).map(Self);
        parsed.map_err(|error| Code::Invalid.because(format_args!("in the query: {:.300}", error.to_string())))
    }

    fn describe(description: &mut Description<'_>) {
        description.takes_query::<T>();
    }
}

/// The whole body.
impl Input for Bytes {
    async fn read(request: &mut Request, max_body_bytes: usize) -> Result<Self, Failure> {
        request.read_body(max_body_bytes).await.map_err(|error| match error {
            BodyError::TooLarge(_) => Code::TooLarge.because(error),
            _ => Code::Invalid.because(error),
        })
    }

    fn describe(description: &mut Description<'_>) {
        description.takes_bytes();
    }
}

/// No body reads as `{}`.
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for Json<T> {
    async fn read(request: &mut Request, max_body_bytes: usize) -> Result<Self, Failure> {
        let body = <Bytes as Input>::read(request, max_body_bytes).await?;
        let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
        let parsed = serde_json::from_slice(if json.is_empty() { b"{}" } else { json }).map(Self);
        parsed.map_err(|error| Code::Invalid.because(format_args!("in the body: {:.300}", error.to_string())))
    }

    fn describe(description: &mut Description<'_>) {
        description.takes_json::<T>();
    }
}

impl Input for LastEventId {
    async fn read(request: &mut Request, _: usize) -> Result<Self, Failure> {
        Ok(Self(request.header("last-event-id").map(Into::into)))
    }

    fn describe(description: &mut Description<'_>) {
        description.takes_header("Last-Event-ID", "The id of the last event that the caller has had.");
    }
}

impl Input for () {
    async fn read(_: &mut Request, _: usize) -> Result<Self, Failure> {
        Ok(())
    }

    fn describe(_: &mut Description<'_>) {}
}

macro_rules! input_of_parts {
    ($($part:ident),*) => {
        impl<$($part: Input),*> Input for ($($part,)*) {
            async fn read(request: &mut Request, max_body_bytes: usize) -> Result<Self, Failure> {
                Ok(($($part::read(request, max_body_bytes).await?,)*))
            }

            fn describe(description: &mut Description<'_>) {
                $($part::describe(description);)*
            }
        }
    };
}

input_of_parts!(A, B);
input_of_parts!(A, B, C);
