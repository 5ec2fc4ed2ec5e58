//! Service discovery in Nacos's words.

#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
pub(crate) mod fuzzy;
pub(crate) mod grpc;
mod hosts;
pub(crate) mod http;
mod input;
pub(crate) mod udp;

use std::time::Duration;

pub(crate) use hosts::{HOSTS, Spelling, service_info};

/// The reply to a subscribe can be overtaken by a push, or be thrown away. The list is sent again this long after it.
const REPEAT_AFTER_SUBSCRIBE: Duration = Duration::from_millis(300);
