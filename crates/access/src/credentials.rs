use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// What a request offers as proof.
#[derive(Clone, Copy, Default)]
pub enum Credentials<'a> {
    #[default]
    None,
    /// A login token or an API token.
    Token(&'a str),
    Password {
        user: &'a str,
        password: &'a str,
    },
    /// `user:password` in Base64.
    Basic(&'a str),
}

impl<'a> Credentials<'a> {
    /// Reads the value of an `Authorization` header.
    pub fn from_authorization(header: Option<&'a str>) -> Self {
        match header.and_then(|header| header.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("Bearer") => Self::Token(token.trim_ascii()),
            Some((scheme, pair)) if scheme.eq_ignore_ascii_case("Basic") => Self::Basic(pair.trim_ascii()),
            _ => Self::None,
        }
    }

    /// The user and the password, unchecked. `None` for a token, and for Base64 that holds no such pair.
    pub fn user_and_password(self) -> Option<(String, String)> {
        match self {
            Self::Password { user, password } => Some((user.into(), password.into())),
            Self::Basic(encoded) => {
                let pair = String::from_utf8(STANDARD.decode(encoded).ok()?).ok()?;
                pair.split_once(':').map(|(user, password)| (user.into(), password.into()))
            }
            Self::None | Self::Token(_) => None,
        }
    }
}
