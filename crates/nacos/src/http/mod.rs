//! What Nacos's HTTP routes have in common: finding the route, parameters, and the three versions' reply forms.

mod call;
mod front;
pub(crate) mod multipart;
mod reply;
mod route;

pub(crate) use call::Call;
pub(crate) use front::HttpFront;
pub(crate) use reply::{Outcome, json_pieces, page_of, plain, rest_result, result, result_object};
pub(crate) use route::{Api, Route, handler, routes};
