use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Read,
    /// What an application does for itself: register, deregister and beat. Any other resource takes it as a write.
    Register,
    Write,
}

/// What an operation touches. The default namespace is spelt `public`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource<'a> {
    Service {
        namespace: &'a str,
        group: &'a str,
        name: &'a str,
    },
    /// With `*` for both the group and the name, every config of the namespace.
    Config {
        namespace: &'a str,
        group: &'a str,
        name: &'a str,
    },
    /// `*` is every topic.
    Topic(&'a str),
    /// Anything in the namespace. This gets a caller as far as a list, of which each entry is checked again.
    Namespace(&'a str),
    /// The server's own affairs: users, namespaces, connections and settings. Only administrators have it.
    Server,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Register => "register in",
            Self::Write => "write",
        })
    }
}

impl fmt::Display for Resource<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Service { namespace, group, name } => write!(f, "{namespace}:{group}:naming/{name}"),
            Self::Config { namespace, group, name } => write!(f, "{namespace}:{group}:config/{name}"),
            Self::Topic(name) => write!(f, "nsq:*:topic/{name}"),
            Self::Namespace(namespace) => write!(f, "anything in namespace {namespace}"),
            Self::Server => f.write_str("the server's settings"),
        }
    }
}
