//! The arguments that name things.

use rollcall_operations::{DEFAULT_GROUP, DEFAULT_NAMESPACE};

#[derive(Debug, clap::Args)]
pub(crate) struct Place {
    #[arg(short, long, global = true, env = "ROLLCALL_NAMESPACE", default_value = DEFAULT_NAMESPACE)]
    namespace: String,

    #[arg(short, long, global = true, env = "ROLLCALL_GROUP", default_value = DEFAULT_GROUP)]
    group: String,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Service {
    /// The service's name, or GROUP@@NAME
    pub(crate) service: String,

    #[command(flatten)]
    place: Place,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Instance {
    #[command(flatten)]
    pub(crate) of: Service,

    #[arg(value_name = "HOST:PORT")]
    pub(crate) address: String,
}

impl Place {
    pub(crate) fn params<'a>(&'a self, name: (&'a str, &'a str)) -> Vec<(&'a str, &'a str)> {
        vec![("namespace", &self.namespace), ("group", &self.group), name]
    }

    pub(crate) fn namespace(&self) -> &str {
        &self.namespace
    }
}

impl Service {
    pub(crate) fn params(&self) -> Vec<(&str, &str)> {
        self.params_as("service")
    }

    /// For a name that may be something else's than a service's.
    pub(crate) fn params_as<'a>(&'a self, parameter: &'a str) -> Vec<(&'a str, &'a str)> {
        self.place.params((parameter, &self.service))
    }
}

impl Instance {
    pub(crate) fn params(&self) -> Vec<(&str, &str)> {
        [self.of.params(), vec![("address", &self.address)]].concat()
    }
}
