//! End-to-end processing latency, as one nsqd reports it and merged over several.

use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(from = "Option<Reported>")]
pub struct Latency {
    /// How many messages were sampled.
    pub count: i64,
    #[serde(serialize_with = "super::stats::null_if_empty")]
    pub percentiles: Vec<Percentile>,
    pub topic: String,
    pub channel: String,
    pub host: String,
}

/// Times are in nanoseconds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Percentile {
    #[serde(serialize_with = "shortest")]
    pub quantile: f64,
    pub count: i64,
    #[serde(serialize_with = "shortest")]
    pub average: f64,
    pub max: i64,
    pub min: i64,
    /// One node's own figure; a merged percentile has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reported {
    count: i64,
    percentiles: Option<Vec<ReportedPercentile>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReportedPercentile {
    quantile: f64,
    value: f64,
}

impl From<Option<Reported>> for Latency {
    fn from(reported: Option<Reported>) -> Self {
        let Reported { count, percentiles } = reported.unwrap_or_default();
        let percentile = |ReportedPercentile { quantile, value: average }| {
            let value = average as i64;
            Percentile { quantile, count, average, max: value, min: value, value: Some(value) }
        };
        Self { count, percentiles: percentiles.into_iter().flatten().map(percentile).collect(), ..Self::default() }
    }
}

impl Latency {
    pub(super) fn merged<'a>(topic: &str, channel: &str, nodes: impl Iterator<Item = &'a Self>) -> Self {
        let mut total = Self { topic: topic.into(), channel: channel.into(), host: "*".into(), ..Self::default() };
        let mut places = foldhash::HashMap::default();
        for node in nodes {
            total.count = total.count.saturating_add(node.count);
            for part in &node.percentiles {
                let place = *places.entry(part.quantile.to_bits()).or_insert(total.percentiles.len());
                match total.percentiles.get_mut(place) {
                    Some(merged) => merged.add(part),
                    None => total.percentiles.push(Percentile { value: None, ..*part }),
                }
            }
        }
        total
    }
}

impl Percentile {
    /// A node without samples reports zero, which is not a latency.
    fn add(&mut self, part: &Self) {
        if part.count <= 0 {
            return;
        }
        if self.count <= 0 {
            *self = Self { value: None, ..*part };
            return;
        }
        self.count = self.count.saturating_add(part.count);
        self.average += (part.average - self.average) * part.count as f64 / self.count as f64;
        self.max = self.max.max(part.max);
        self.min = self.min.min(part.min);
    }
}

/// Go writes a whole number without a fraction, and typed clients tell the two apart.
fn shortest<S: Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    let whole = *number as i64;
    if whole as f64 == *number { serializer.serialize_i64(whole) } else { serializer.serialize_f64(*number) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn merged(reports: Value) -> Value {
        let nodes: Vec<Latency> = serde_json::from_value(reports).unwrap();
        serde_json::to_value(Latency::merged("t", "", nodes.iter())).unwrap()["percentiles"].take()
    }

    #[test]
    fn averages_are_weighted_and_extremes_span_the_nodes() {
        let percentiles = merged(json!([
            {"count": 30, "percentiles": [{"quantile": 1, "value": 1000}, {"quantile": 0.5, "value": 100}]},
            {"count": 10, "percentiles": [{"quantile": 0.5, "value": 501}, {"quantile": 1, "value": 9000}]},
        ]));
        let expected = json!([
            {"quantile": 1, "count": 40, "average": 3000, "max": 9000, "min": 1000},
            {"quantile": 0.5, "count": 40, "average": 200.25, "max": 501, "min": 100},
        ]);
        assert_eq!(percentiles, expected);
    }

    #[test]
    fn nodes_without_samples_do_not_lower_the_minimum() {
        let idle = json!({"count": 0, "percentiles": [{"quantile": 0.9, "value": 0}]});
        let busy = json!({"count": 4, "percentiles": [{"quantile": 0.9, "value": 70}]});
        let expected = json!([{"quantile": 0.9, "count": 4, "average": 70, "max": 70, "min": 70}]);
        assert_eq!(merged(json!([idle, busy, idle, null])), expected);
    }
}
