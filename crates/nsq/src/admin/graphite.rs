//! Reads from the Graphite server to which nsqd's statsd output goes.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Response};
use serde::Deserialize;

use crate::upstream::{self, CallError, Endpoint, Upstream};

pub(super) struct Graphite {
    pub(super) endpoint: Endpoint,
    pub(super) interval: Duration,
    pub(super) upstream: Arc<Upstream>,
}

#[derive(Deserialize)]
struct Series {
    datapoints: Vec<Vec<Option<f64>>>,
}

impl Graphite {
    pub(super) async fn render(&self, query: &str) -> Result<Response<Bytes>, CallError> {
        self.get(&format!("/render?{query}")).await
    }

    /// The rate per second of a counter over the last whole interval, or `N/A` if Graphite has no figure.
    pub(super) async fn rate(&self, counter: &str) -> Result<String, CallError> {
        let seconds = self.interval.as_secs().max(1);
        let (from, until) = (format!("-{}sec", seconds.saturating_mul(2)), format!("-{seconds}sec"));
        let arguments =
            [("format", Some("json")), ("from", Some(&*from)), ("target", Some(counter)), ("until", Some(&*until))];
        let body = self.get(&upstream::target("/render", arguments)).await.and_then(upstream::successful)?;
        let series: Vec<Series> = upstream::parse(&body)?;
        let count = series.first().and_then(|series| *series.datapoints.first()?.first()?);
        Ok(count.filter(|count| *count >= 0.0).map_or("N/A".into(), |count| format!("{:.2}", count / seconds as f64)))
    }

    async fn get(&self, target: &str) -> Result<Response<Bytes>, CallError> {
        self.upstream.send(self.endpoint.request(Method::GET, Some(target)), Bytes::new()).await
    }
}
