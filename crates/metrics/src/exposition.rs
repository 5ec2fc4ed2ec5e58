//! Prometheus's text format.

use std::fmt::{Display, Write};

use rollcall_registry::meters::Latencies;

#[derive(Default)]
pub(crate) struct Exposition {
    text: String,
    /// Of the metric whose samples are being written.
    name: &'static str,
}

// Writing to a string cannot fail.
impl Exposition {
    pub(crate) fn gauge(&mut self, name: &'static str, help: &str) -> &mut Self {
        self.begin(name, "gauge", help)
    }

    pub(crate) fn counter(&mut self, name: &'static str, help: &str) -> &mut Self {
        self.begin(name, "counter", help)
    }

    pub(crate) fn histogram(&mut self, name: &'static str, help: &str) -> &mut Self {
        self.begin(name, "histogram", help)
    }

    pub(crate) fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) -> &mut Self {
        self.line("", labels, value)
    }

    pub(crate) fn latencies(&mut self, label: (&str, &str), latencies: &Latencies) {
        for (bound, count) in latencies.cumulative() {
            self.line("_bucket", &[label, ("le", &bound.as_secs_f64().to_string())], count);
        }
        self.line("_bucket", &[label, ("le", "+Inf")], latencies.count());
        self.line("_sum", &[label], latencies.sum().as_secs_f64()).line("_count", &[label], latencies.count());
    }

    pub(crate) fn finish(self) -> String {
        self.text
    }

    fn begin(&mut self, name: &'static str, kind: &str, help: &str) -> &mut Self {
        self.name = name;
        let _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        self
    }

    fn line(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) -> &mut Self {
        self.text.extend([self.name, suffix]);
        for (place, (name, text)) in labels.iter().enumerate() {
            self.text.extend([if place == 0 { "{" } else { "," }, name, "=\""]);
            for letter in text.chars() {
                match letter {
                    '\n' => self.text.push_str("\\n"),
                    '\\' | '"' => self.text.extend(['\\', letter]),
                    _ => self.text.push(letter),
                }
            }
            self.text.push('"');
        }
        let _ = writeln!(self.text, "{} {value}", if labels.is_empty() { "" } else { "}" });
        self
    }
}
