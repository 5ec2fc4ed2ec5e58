use futures_util::future::BoxFuture;
use http::Method;
use rollcall_access::Entry;

use super::{Call, Outcome};

/// Room for 64 KiB of metadata with every byte escaped, and for a batch of some thousand instances.
const DEFAULT_MAX_BODY_BYTES: usize = 1024 * 1024;

/// The version of the API that a path belongs to. It decides how parameters are read and replies are wrapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    V1,
    V2,
    V3,
}

impl Api {
    pub(super) fn of(path: &str) -> Self {
        match path.get(..4) {
            Some("/v2/") => Self::V2,
            Some("/v3/") => Self::V3,
            _ => Self::V1,
        }
    }
}

pub(crate) type Handler = for<'a> fn(&'a Call<'a>) -> BoxFuture<'a, Outcome>;

/// Makes a [`Handler`] of an `async fn(&Call<'_>) -> Outcome`.
macro_rules! handler {
    ($function:path) => {
        |call| Box::pin($function(call))
    };
}
pub(crate) use handler;

/// One operation, under each of the paths that the versions of the API give it.
pub(crate) struct Route {
    pub(crate) methods: &'static [Method],
    /// Below the context path.
    pub(crate) paths: &'static [&'static str],
    pub(crate) entry: Entry,
    pub(crate) max_body_bytes: usize,
    pub(crate) handle: Handler,
}

impl Route {
    pub(crate) const GET: &[Method] = &[Method::GET, Method::HEAD];
    pub(crate) const POST: &[Method] = &[Method::POST];
    pub(crate) const PUT: &[Method] = &[Method::PUT];
    pub(crate) const PATCH: &[Method] = &[Method::PATCH];
    pub(crate) const DELETE: &[Method] = &[Method::DELETE];
    /// For the reads that Nacos maps with no method.
    pub(crate) const ANY: &[Method] = &[Method::GET, Method::HEAD, Method::POST, Method::PUT];

    /// The route is guarded unless it is then declared [`Route::public`].
    pub(crate) const fn new(methods: &'static [Method], paths: &'static [&'static str], handle: Handler) -> Self {
        Self { methods, paths, entry: Entry::Guarded, max_body_bytes: DEFAULT_MAX_BODY_BYTES, handle }
    }

    pub(crate) const fn taking(self, max_body_bytes: usize) -> Self {
        Self { max_body_bytes, ..self }
    }

    pub(crate) const fn public(self) -> Self {
        Self { entry: Entry::Public, ..self }
    }
}

pub(crate) fn routes() -> impl Iterator<Item = &'static Route> {
    use crate::{auth, config, naming, server};
    [naming::http::ROUTES, config::http::ROUTES, server::ROUTES, auth::ROUTES].into_iter().flatten()
}
