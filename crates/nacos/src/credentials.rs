use rollcall_access::Credentials;

/// The first of Nacos's three forms that `field` finds, by header or parameter name.
pub(crate) fn offered<'a>(field: impl Fn(&'static str) -> Option<&'a str>) -> Credentials<'a> {
    let given = |name| field(name).filter(|value| !value.is_empty());
    let token = given("accessToken");
    match given("Authorization").and_then(|value| value.strip_prefix("Bearer ")).or(token) {
        Some(token) => Credentials::Token(token.trim()),
        None => given("username").map_or(Credentials::None, |user| Credentials::Password {
            user,
            password: field("password").unwrap_or_default(),
        }),
    }
}
