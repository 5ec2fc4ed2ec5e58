use rollcall_access::Credentials;

/// The first of Nacos's three forms that `field` finds, by header or parameter name. HTTP Basic, which Nacos does not
/// know, comes after a token, since it may be meant for a proxy, and before `username`, which may be a user to create.
pub(crate) fn offered<'a>(field: impl Fn(&'static str) -> Option<&'a str>) -> Credentials<'a> {
    let authorization = Credentials::from_authorization(field("Authorization"));
    if matches!(authorization, Credentials::Token(token) if !token.is_empty()) {
        return authorization;
    }
    let given = |name| field(name).filter(|value| !value.is_empty());
    match (given("accessToken"), authorization) {
        (Some(token), _) => Credentials::Token(token.trim_ascii()),
        (None, Credentials::Basic(_)) => authorization,
        (None, _) => match (given("username"), field("password")) {
            (Some(user), Some(password)) => Credentials::Password { user, password },
            _ => Credentials::None,
        },
    }
}
