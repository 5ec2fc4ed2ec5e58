//! `/config`: nsqadmin's settings, of which two can be changed while it runs.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use http::StatusCode;
use rollcall_access::{Action, Caller, Resource};
use rollcall_net::{Request, Response};
use rollcall_registry::journal::SubjectKind;
use serde_json::{Value, json};
use tracing::level_filters::LevelFilter;

use super::AdminApi;
use crate::reply::{self, Refusal};
use crate::upstream::{Address, Endpoint};

const MAX_VALUE_BYTES: usize = 1 << 20;

/// NSQ's levels, with its numbers for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum NsqLogLevel {
    Debug = 1,
    Info,
    Warn,
    Error,
    Fatal,
}

impl NsqLogLevel {
    fn filter(self) -> LevelFilter {
        match self {
            Self::Debug => LevelFilter::DEBUG,
            Self::Info => LevelFilter::INFO,
            Self::Warn => LevelFilter::WARN,
            Self::Error => LevelFilter::ERROR,
            Self::Fatal => LevelFilter::OFF,
        }
    }

    fn of(filter: LevelFilter) -> Self {
        Self::value_variants().iter().copied().find(|level| level.filter() == filter).unwrap_or(Self::Debug)
    }
}

impl AdminApi {
    pub(super) fn read_config(&self, caller: &Caller, option: &str) -> Result<Response, Refusal> {
        self.may_configure(caller, Action::Read)?;
        Ok(match self.config(option).ok_or(Refusal::bad_request("INVALID_OPTION"))? {
            Value::String(text) => reply::versioned(rollcall_net::text(StatusCode::OK, text)),
            value => reply::json(&value),
        })
    }

    pub(super) async fn write_config(
        &self,
        request: &mut Request,
        caller: &Caller,
        option: &str,
    ) -> Result<Response, Refusal> {
        self.may_configure(caller, Action::Write)?;
        let body = request.read_body(MAX_VALUE_BYTES).await.ok().filter(|body| !body.is_empty());
        let body = body.ok_or_else(|| {
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "INVALID_VALUE").because("a value has 1 byte to 1 MiB")
        })?;
        let invalid = || Refusal::bad_request("INVALID_VALUE");
        match option {
            "log_level" => {
                let level = NsqLogLevel::from_str(String::from_utf8_lossy(&body).trim(), true);
                let level = level.map_err(|_| invalid().because("expected debug, info, warn, error or fatal"))?;
                self.admin.topics.node().log_level().set(level.filter());
            }
            "nsqlookupd_http_addresses" => {
                let lookupds: Option<Vec<Address>> =
                    serde_json::from_slice(&body).map_err(|error| invalid().because(error))?;
                let lookupds = lookupds.unwrap_or_default();
                if lookupds.is_empty() && self.admin.settings.nsqd_addresses.is_empty() {
                    return Err(invalid().because("that would leave nobody to ask"));
                }
                *self.admin.lookupds.write() = lookupds.into();
            }
            _ => return Err(Refusal::bad_request("INVALID_OPTION")),
        }
        let what = format!("set {option} to {:.1000}", self.config(option).unwrap_or_default().to_string());
        self.admin.topics.node().audit(caller, SubjectKind::Server, &"settings".into(), what);
        self.read_config(caller, option)
    }

    fn may_configure(&self, caller: &Caller, action: Action) -> Result<(), Refusal> {
        caller.require(action, Resource::Server)?;
        match self.admin.settings.allow_config_from_cidr.0 {
            Some(network) if !network.contains(&caller.address().ip()) => {
                Err(Refusal::forbidden("the caller is outside --allow-config-from-cidr"))
            }
            _ => Ok(()),
        }
    }

    fn config(&self, option: &str) -> Option<Value> {
        let settings = &self.admin.settings;
        let nanoseconds = |time: Duration| json!(i64::try_from(time.as_nanos()).unwrap_or(i64::MAX));
        let path = |path: &Option<PathBuf>| json!(path.as_ref().map(|path| path.to_string_lossy()).unwrap_or_default());
        let url = |url: &Option<Endpoint>| json!(url.as_ref().map(Endpoint::to_string).unwrap_or_default());
        Some(match option {
            "acl_http_header" => json!(settings.acl_http_header),
            "admin_users" => json!(settings.admin_users),
            "allow_config_from_cidr" => {
                json!(settings.allow_config_from_cidr.0.map(|network| network.to_string()).unwrap_or_default())
            }
            "base_path" => json!(settings.base_path),
            "dev_static_dir" | "log_prefix" => json!(""),
            "graphite_url" => url(&settings.graphite_url),
            "http_address" => json!(self.address),
            "http_client_connect_timeout" => nanoseconds(settings.timeouts.connect),
            "http_client_request_timeout" => nanoseconds(settings.timeouts.request),
            "http_client_tls_cert" => path(&settings.tls.cert),
            "http_client_tls_insecure_skip_verify" => json!(settings.tls.insecure_skip_verify),
            "http_client_tls_key" => path(&settings.tls.key),
            "http_client_tls_root_ca_file" => path(&settings.tls.root_ca_file),
            "log_level" => json!(NsqLogLevel::of(self.admin.topics.node().log_level().get()) as u8),
            "notification_http_endpoint" => url(&settings.notification_http_endpoint),
            "nsqd_http_addresses" => json!(settings.nsqd_addresses),
            "nsqlookupd_http_addresses" => json!(**self.admin.lookupds.read()),
            "proxy_graphite" => json!(settings.proxy_graphite),
            "statsd_counter_format" => json!(settings.statsd_counter_format),
            "statsd_gauge_format" => json!(settings.statsd_gauge_format),
            "statsd_interval" => nanoseconds(settings.statsd_interval),
            "statsd_prefix" => json!(settings.statsd_prefix),
            _ => return None,
        })
    }
}
