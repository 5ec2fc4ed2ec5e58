//! What a role allows: a pattern of resources, and whether they may be read or written.

use std::fmt;
use std::str::FromStr;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::{Action, Resource};

const MAX_RESOURCE_BYTES: usize = 1024;
const MAX_COMPILED_BYTES: usize = 1024 * 1024;
const DEFAULT_NAMESPACE: &str = "public";
const KINDS: [&str; 3] = ["naming", "config", "topic"];

/// `resource` is `namespace:group:kind/name`. In each part `*` stands for any run of characters, and a part with one of
/// `()[]{}|+?\^$` is a regular expression, as in Nacos.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Permission {
    pub resource: String,
    pub privilege: Privilege,
}

/// Part of the stored format: add variants at the end only. Writing does not include reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Privilege {
    Read,
    Write,
    ReadWrite,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PermissionError {
    #[error("the action must be r, w or rw")]
    Privilege,
    #[error("the resource is longer than {MAX_RESOURCE_BYTES} bytes")]
    TooLong,
    #[error("a resource is NAMESPACE:GROUP: followed by *, naming/NAME or config/NAME; or it is nsq:*:topic/NAME")]
    Form,
    #[error("the resource is not a usable regular expression: {0}")]
    Expression(String),
}

impl Permission {
    /// Whether it could be granted.
    pub fn check(&self) -> Result<(), PermissionError> {
        Rule::new(self.clone()).map(drop)
    }
}

impl Privilege {
    fn covers(self, action: Action) -> bool {
        self != if action == Action::Read { Self::Write } else { Self::Read }
    }
}

impl FromStr for Privilege {
    type Err = PermissionError;

    fn from_str(text: &str) -> Result<Self, PermissionError> {
        match text.trim().to_ascii_lowercase().as_str() {
            "r" => Ok(Self::Read),
            "w" => Ok(Self::Write),
            "rw" | "wr" => Ok(Self::ReadWrite),
            _ => Err(PermissionError::Privilege),
        }
    }
}

impl fmt::Display for Privilege {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "r",
            Self::Write => "w",
            Self::ReadWrite => "rw",
        })
    }
}

/// A permission made ready for matching. Parts are matched one by one, so a name cannot pose as another group or kind.
#[derive(Clone)]
pub(crate) struct Rule {
    pub(crate) permission: Permission,
    namespace: Pattern,
    group: Pattern,
    name: Pattern,
    services: bool,
    configs: bool,
    topics: bool,
}

impl Rule {
    pub(crate) fn new(permission: Permission) -> Result<Self, PermissionError> {
        if permission.resource.len() > MAX_RESOURCE_BYTES {
            return Err(PermissionError::TooLong);
        }
        let [namespace, group, kind, name] = parts(&permission.resource).ok_or(PermissionError::Form)?;
        let kinds = Pattern::new(kind)?;
        let [services, configs, topics] = KINDS.map(|kind| kinds.matches(kind));
        // `nsq:*:*` is about the Nacos namespace of that name, and must not bring the topics with it.
        let topics = topics && group == "*" && (namespace == "*" || (namespace, kind) == ("nsq", "topic"));
        if !(services || configs || topics) || group.is_empty() || name.is_empty() {
            return Err(PermissionError::Form);
        }
        let namespace = Pattern::new(if namespace.is_empty() { DEFAULT_NAMESPACE } else { namespace })?;
        let (group, name) = (Pattern::new(group)?, Pattern::new(name)?);
        Ok(Self { permission, namespace, group, name, services, configs, topics })
    }

    pub(crate) fn allows(&self, action: Action, resource: Resource<'_>) -> bool {
        let named = |namespace, group, name| {
            self.namespace.matches(namespace) && self.group.matches(group) && self.name.matches(name)
        };
        self.permission.privilege.covers(action)
            && match resource {
                Resource::Service { namespace, group, name } => self.services && named(namespace, group, name),
                Resource::Config { namespace, group: "*", name: "*" } => {
                    self.configs
                        && self.namespace.matches(namespace)
                        && matches!((&self.group, &self.name), (Pattern::Any, Pattern::Any))
                }
                Resource::Config { namespace, group, name } => self.configs && named(namespace, group, name),
                Resource::Topic("*") => self.topics && matches!(self.name, Pattern::Any),
                Resource::Topic(name) => self.topics && self.name.matches(name),
                Resource::Namespace(namespace) => (self.services || self.configs) && self.namespace.matches(namespace),
                Resource::Server => false,
            }
    }
}

/// Namespace, group, kind and name. Groups and names may hold colons. A closing `*` stands for the missing parts too.
fn parts(resource: &str) -> Option<[&str; 4]> {
    let open_ended = resource.ends_with('*');
    let Some((namespace, rest)) = resource.split_once(':') else {
        return open_ended.then_some([resource, "*", "*", "*"]);
    };
    let before_a_kind = KINDS.iter().filter_map(|kind| rest.find(&format!(":{kind}/"))).min();
    let Some(colon) = before_a_kind.or_else(|| rest[..rest.find('/').unwrap_or(rest.len())].rfind(':')) else {
        return (open_ended && !rest.contains('/')).then_some([namespace, rest, "*", "*"]);
    };
    let (group, last) = (&rest[..colon], &rest[colon + 1..]);
    let (kind, name) = last.split_once('/').or(open_ended.then_some((last, "*")))?;
    Some([namespace, group, kind, name])
}

#[derive(Clone)]
enum Pattern {
    Any,
    Exact(Box<str>),
    Prefix(Box<str>),
    Expression(Regex),
}

impl Pattern {
    fn new(text: &str) -> Result<Self, PermissionError> {
        let stem = text.trim_end_matches('*');
        let expression = match text.contains(['(', ')', '[', ']', '{', '}', '|', '+', '?', '\\', '^', '$']) {
            // Nacos users write this for "anything".
            _ if text == ".*" => return Ok(Self::Any),
            true => text.replace('*', ".*"),
            false if stem.contains('*') => text.split('*').map(regex::escape).collect::<Vec<_>>().join(".*"),
            false if stem == text => return Ok(Self::Exact(text.into())),
            false if stem.is_empty() => return Ok(Self::Any),
            false => return Ok(Self::Prefix(stem.into())),
        };
        let compile = |expression: &str| RegexBuilder::new(expression).size_limit(MAX_COMPILED_BYTES).build();
        // Alone first, since `a)|(b` would slip out of the anchors.
        let anchored = compile(&expression).and_then(|_| compile(&format!("^(?s:{expression})$")));
        anchored.map(Self::Expression).map_err(|error| PermissionError::Expression(error.to_string()))
    }

    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(exact) => text == &**exact,
            Self::Prefix(prefix) => text.starts_with(&**prefix),
            Self::Expression(expression) => expression.is_match(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(resource: &str) -> Result<Rule, PermissionError> {
        Rule::new(Permission { resource: resource.into(), privilege: Privilege::Read })
    }

    fn reads(pattern: &str, resource: Resource<'_>) -> bool {
        rule(pattern).unwrap().allows(Action::Read, resource)
    }

    fn service<'a>(namespace: &'a str, group: &'a str, name: &'a str) -> Resource<'a> {
        Resource::Service { namespace, group, name }
    }

    #[test]
    fn each_part_has_its_pattern() {
        let orders = service("prod", "shop", "orders.v2");
        let allowing = "* *:*:* prod:* pro* prod:shop:* prod:s*p:naming/* prod:*:*/*.v2 prod:shop:naming/orders.v2 \
                        (dev|prod):*:* prod:*:naming/[a-z]+.v\\d prod:*:naming* prod:.*:naming/.*";
        for pattern in allowing.split_whitespace() {
            assert!(reads(pattern, orders), "{pattern}");
        }
        for pattern in ":*:* pro:*:* prod:sho:* prod:*:config/* prod:*:naming/orders pro|d:*:* PROD:*:*".split(' ') {
            assert!(!reads(pattern, orders), "{pattern}");
        }
        assert!(reads(":*:*", service("public", "g", "s")));
        assert!(!reads("prod:*:naming/a.b", service("prod", "g", "a-b")), "a dot is a dot");
    }

    #[test]
    fn colons_in_names_neither_break_a_rule_nor_get_round_one() {
        assert!(reads("prod:*:naming/providers:com.Api:*", service("prod", "g", "providers:com.Api:1.0:")));
        assert!(reads("prod:a:b:*", service("prod", "a:b", "s")));
        assert!(!reads("prod:*:config/app", service("prod", "g", "x:config/app")));
        assert!(!reads("prod:team:*", service("prod", "team:other", "s")));
    }

    #[test]
    fn topics_are_granted_by_name_or_with_everything() {
        let cases = [("nsq:*:topic/or*", true, false), ("nsq:*:topic/*", true, true), ("*:*:*", true, true)];
        for (pattern, one, all) in
            cases.into_iter().chain([("nsq:*:*", false, false), ("nsq:*:topic/[^x]+", true, false)])
        {
            assert_eq!(
                [Resource::Topic("orders"), Resource::Topic("*")].map(|topic| reads(pattern, topic)),
                [one, all]
            );
        }
        assert!(!reads("nsq:*:topic/*", Resource::Namespace("nsq")));
        assert!(!reads("*", Resource::Server));
    }

    #[test]
    fn a_resource_that_could_match_nothing_is_refused() {
        for pattern in
            ["", "prod", "prod:g", "prod::*", "prod:g:app", "prod:g:conf/x", "prod:*:topic/x", "prod:config/*"]
        {
            assert_eq!(rule(pattern).err(), Some(PermissionError::Form), "{pattern}");
        }
        for pattern in ["(prod:*:*", "a)|(b:*:*", "(\\w{99}){99}:*:*"] {
            assert!(matches!(rule(pattern), Err(PermissionError::Expression(_))), "{pattern}");
        }
    }

    #[test]
    fn the_length_of_a_resource_is_limited() {
        let of_length = |bytes| rule(&format!("{:n<bytes$}", "a:b:config/")).err();
        assert_eq!([MAX_RESOURCE_BYTES, MAX_RESOURCE_BYTES + 1].map(of_length), [None, Some(PermissionError::TooLong)]);
    }
}
