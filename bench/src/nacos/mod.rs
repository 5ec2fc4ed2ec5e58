//! Nacos clients, and the models that their answers are checked against.

pub(crate) mod audience;
pub(crate) mod config;
mod downstream;
pub(crate) mod grpc;
pub(crate) mod http;
pub(crate) mod naming;
pub(crate) mod payload;
pub(crate) mod service;

const NAMESPACE: &str = "public";
const GROUP: &str = "DEFAULT_GROUP";
