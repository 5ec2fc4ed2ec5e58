use rollcall_access::Denied;
use rollcall_registry::services::NameError;
use rollcall_store::StoreError;

use crate::{ConfigKey, MAX_LISTENS, MAX_VARIANTS};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("{key}: {cause}")]
    InvalidEntry { key: ConfigKey, cause: Invalid },
    #[error("the config has changed: its MD5 is no longer the one that the publish expects")]
    Changed,
    #[error("the config's history has no entry {0}")]
    NoSuchChange(u64),
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A caller's mistake.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error(transparent)]
    Name(#[from] NameError),
    #[error("the {0} is missing or blank")]
    Blank(&'static str),
    #[error("the {what} is over the limit of {limit} {unit}")]
    TooLong { what: &'static str, limit: usize, unit: &'static str },
    #[error("the {0} may hold only ASCII letters, digits, '_', '-', ':' and '.'")]
    Illegal(&'static str),
    /// In an export they are parts of a path.
    #[error("neither the group nor the dataId may be '.' or '..'")]
    Dots,
    #[error("the encrypted data key may hold only printable ASCII")]
    DataKey,
    #[error("a config may have at most {MAX_VARIANTS} beta and tagged variants")]
    TooManyVariants,
    #[error("a client may listen to at most {MAX_LISTENS} configs")]
    TooManyListens,
    #[error("it is named twice")]
    Repeated,
}

pub(crate) fn check_length(what: &'static str, text: &str, limit: usize) -> Result<(), Invalid> {
    if text.len() > limit && text.chars().nth(limit).is_some() {
        return Err(Invalid::TooLong { what, limit, unit: "characters" });
    }
    Ok(())
}

/// Nacos's rule for data ids and tags.
pub(crate) fn check_name(what: &'static str, name: &str, limit: usize) -> Result<(), Invalid> {
    if name.is_empty() {
        return Err(Invalid::Blank(what));
    }
    check_length(what, name, limit)?;
    let legal = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-:.".contains(&byte));
    if legal { Ok(()) } else { Err(Invalid::Illegal(what)) }
}
