//! What the protocol fronts share below their protocols: listeners, HTTP/1 serving, route tables and parameters.

mod body;
mod http1;
mod listener;
mod params;
mod routes;
mod self_wake;
mod tasks;

pub use body::{Body, Response, json, respond, text};
pub use http1::{BodyError, Handler, Request, serve_http};
pub use listener::{BindError, Connection, Listener, Stream};
pub use params::{Params, ParamsError};
pub use routes::{Found, NoRoute, Routes};
pub use self_wake::absorbing_self_wakes;
pub use tasks::Tasks;
