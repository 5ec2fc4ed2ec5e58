use std::fmt;

use crate::Name;

pub const DEFAULT_NAMESPACE: &str = "public";
pub const DEFAULT_GROUP: &str = "DEFAULT_GROUP";
pub const DEFAULT_CLUSTER: &str = "DEFAULT";

/// Nacos's rule for one kind of name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameRule {
    Namespace,
    Group,
    Service,
    Cluster,
    Host,
    InstanceId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error("the {0} is missing")]
    Missing(NameRule),
    #[error("the {0} is longer than {limit} characters", limit = .0.longest())]
    TooLong(NameRule),
    #[error("the {0} {rule}", rule = .0.in_words())]
    Illegal(NameRule),
}

impl NameRule {
    pub fn check(self, name: &str) -> Result<(), NameError> {
        let plain = |extra: &[u8]| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || extra.contains(&byte));
        let printable = || {
            name.bytes().all(|byte| byte.is_ascii_graphic())
                || !name.chars().any(|c| c.is_whitespace() || c.is_control() || ('\u{4e00}'..='\u{9fa5}').contains(&c))
        };
        if name.is_empty() {
            return Err(NameError::Missing(self));
        }
        if name.len() > self.longest() && name.chars().nth(self.longest()).is_some() {
            return Err(NameError::TooLong(self));
        }
        let legal = match self {
            Self::Namespace | Self::Cluster => plain(b"_-"),
            Self::Group => plain(b"_-:."),
            Self::Service => printable() && !name.starts_with('@') && !name.contains("@@"),
            Self::Host => printable(),
            Self::InstanceId => true,
        };
        if legal { Ok(()) } else { Err(NameError::Illegal(self)) }
    }

    fn longest(self) -> usize {
        match self {
            Self::Namespace | Self::Cluster => 64,
            Self::Group | Self::Host => 128,
            Self::Service => 512,
            Self::InstanceId => 1024,
        }
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::Namespace | Self::Cluster => "may hold only ASCII letters, digits, '_' and '-'",
            Self::Group => "may hold only ASCII letters, digits, '_', '-', ':' and '.'",
            Self::Service => "may not start with '@', nor hold '@@', white space or Chinese characters",
            Self::Host | Self::InstanceId => "may not hold white space or Chinese characters",
        }
    }
}

impl fmt::Display for NameRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Namespace => "namespace id",
            Self::Group => "group name",
            Self::Service => "service name",
            Self::Cluster => "cluster name",
            Self::Host => "instance's ip",
            Self::InstanceId => "instance id",
        })
    }
}

/// A service's namespace, group and name, held as `namespace@@group@@name`. Only the last may contain an `@`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ServiceKey {
    full: Name,
    group_at: u16,
    name_at: u16,
}

impl ServiceKey {
    /// An empty namespace is the default one.
    pub fn new(namespace: &str, group: &str, name: &str) -> Result<Self, NameError> {
        let namespace = Self::namespace_or_default(namespace);
        NameRule::Namespace.check(namespace)?;
        NameRule::Group.check(group)?;
        NameRule::Service.check(name)?;
        Ok(Self::of(&[namespace, "@@", group, "@@", name].concat().into()))
    }

    /// The key of a subject that was named by [`ServiceKey::full`].
    pub fn of(full: &Name) -> Self {
        let after = |from: usize| {
            let found = full.as_bytes()[from..].iter().position(|&byte| byte == b'@');
            found.map_or(full.len(), |at| (from + at + 2).min(full.len()))
        };
        let group_at = after(0);
        Self { full: Name::clone(full), group_at: group_at as u16, name_at: after(group_at) as u16 }
    }

    /// Whether [`ServiceKey::of`] can take it apart.
    pub(super) fn is_full_name(name: &str) -> bool {
        fn after_a_part(text: &str) -> Option<&str> {
            text.split_once('@')?.1.strip_prefix('@')
        }
        name.len() <= u16::MAX.into() && after_a_part(name).and_then(after_a_part).is_some()
    }

    /// Reads `namespace@@group@@name` as a client wrote it.
    pub fn parse(full: &str) -> Result<Self, NameError> {
        let mut parts = full.splitn(3, "@@");
        let mut next = || parts.next().unwrap_or_default();
        Self::new(next(), next(), next())
    }

    pub fn namespace_or_default(namespace: &str) -> &str {
        if namespace.is_empty() { DEFAULT_NAMESPACE } else { namespace }
    }

    /// What the full names in a namespace, or in one group of it, start with.
    pub fn prefix(namespace: &str, group: Option<&str>) -> String {
        let namespace = Self::namespace_or_default(namespace);
        group.map_or_else(|| format!("{namespace}@@"), |group| format!("{namespace}@@{group}@@"))
    }

    pub fn full(&self) -> &Name {
        &self.full
    }

    pub fn namespace(&self) -> &str {
        &self.full[..usize::from(self.group_at) - 2]
    }

    pub fn group(&self) -> &str {
        &self.full[usize::from(self.group_at)..usize::from(self.name_at) - 2]
    }

    pub fn name(&self) -> &str {
        &self.full[usize::from(self.name_at)..]
    }

    /// `group@@name`.
    pub fn grouped(&self) -> &str {
        &self.full[usize::from(self.group_at)..]
    }
}

impl fmt::Display for ServiceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in namespace {}", self.grouped(), self.namespace())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_come_back_whole() {
        let key = ServiceKey::new("", "g:1", "providers:a.B::@x@").unwrap();
        assert_eq!((key.namespace(), key.group(), key.name()), ("public", "g:1", "providers:a.B::@x@"));
        assert_eq!(key.grouped(), "g:1@@providers:a.B::@x@");
        assert_eq!(ServiceKey::parse(key.full()), Ok(key));
    }

    #[test]
    fn limits_count_characters() {
        assert!(ServiceKey::new("n", "g", &"é".repeat(512)).is_ok());
        assert_eq!(ServiceKey::new("n", "g", &"x".repeat(513)), Err(NameError::TooLong(NameRule::Service)));
        assert_eq!(ServiceKey::new(&"n".repeat(65), "g", "s"), Err(NameError::TooLong(NameRule::Namespace)));
        assert_eq!(ServiceKey::new("n", &"g".repeat(129), "s"), Err(NameError::TooLong(NameRule::Group)));
    }

    #[test]
    fn illegal_names_are_refused() {
        for name in ["@a", "a@@b", "a b", "a\nb", "a\0", "订单"] {
            assert_eq!(ServiceKey::new("n", "g", name), Err(NameError::Illegal(NameRule::Service)), "{name:?}");
        }
        assert_eq!(ServiceKey::new("n", "", "s"), Err(NameError::Missing(NameRule::Group)));
        assert_eq!(ServiceKey::new("a@b", "g", "s"), Err(NameError::Illegal(NameRule::Namespace)));
    }
}
