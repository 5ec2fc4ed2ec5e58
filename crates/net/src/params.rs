use std::borrow::Cow;

use percent_encoding::percent_decode;

const MAX_PARAMS: usize = 1000;

/// Parameters from a query string or a form body, each decoded once. Of a repeated name the first counts.
#[derive(Debug, Default)]
pub struct Params<'a> {
    pairs: Vec<(Cow<'a, str>, Cow<'a, str>)>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParamsError {
    #[error("parameter '{0}' has a % that is not followed by two hex digits; write a percent sign as %25")]
    BrokenEscape(String),
    #[error("parameter '{0}' is not UTF-8")]
    NotUtf8(String),
    #[error("more than {MAX_PARAMS} parameters")]
    TooMany,
}

impl<'a> Params<'a> {
    pub fn parse(encoded: &'a [u8]) -> Result<Self, ParamsError> {
        let mut params = Self { pairs: Vec::with_capacity(if encoded.is_empty() { 0 } else { 12 }) };
        params.extend(encoded)?;
        Ok(params)
    }

    /// Adds the pairs of `encoded` behind those that are there.
    pub fn extend(&mut self, encoded: &'a [u8]) -> Result<(), ParamsError> {
        for pair in encoded.split(|&byte| byte == b'&').filter(|pair| !pair.is_empty()) {
            let mut halves = pair.splitn(2, |&byte| byte == b'=');
            let (name, value) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
            let blame = |fault: Fault| fault(String::from_utf8_lossy(name).chars().take(64).collect());
            if self.pairs.len() == MAX_PARAMS {
                return Err(ParamsError::TooMany);
            }
            self.pairs.push((decode(name).map_err(blame)?, decode(value).map_err(blame)?));
        }
        Ok(())
    }

    /// Adds a pair that is already decoded, such as a field of a multipart form.
    pub fn push(&mut self, name: impl Into<Cow<'a, str>>, value: impl Into<Cow<'a, str>>) {
        self.pairs.push((name.into(), value.into()));
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.pairs.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|(name, value)| (&**name, &**value))
    }
}

type Fault = fn(String) -> ParamsError;

fn decode(encoded: &[u8]) -> Result<Cow<'_, str>, Fault> {
    let escapes = encoded.iter().filter(|&&byte| byte == b'%').count();
    let has_plus = encoded.contains(&b'+');
    if escapes == 0 && !has_plus {
        return str::from_utf8(encoded).map(Cow::Borrowed).map_err(|_| ParamsError::NotUtf8 as Fault);
    }
    let spaced: Cow<'_, [u8]> = match has_plus {
        true => encoded.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect(),
        false => encoded.into(),
    };
    let mut decoded = Vec::with_capacity(encoded.len());
    decoded.extend(percent_decode(&spaced));
    // The library lets a broken escape through as it stands, which shows in the length.
    if decoded.len() + 2 * escapes != encoded.len() {
        return Err(ParamsError::BrokenEscape);
    }
    String::from_utf8(decoded).map(Cow::Owned).map_err(|_| ParamsError::NotUtf8 as Fault)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_once_and_the_first_value_counts() {
        let mut params = Params::parse(b"a=1%2B2+%2541&flag&&%E5%90%8D=x=y").unwrap();
        params.extend(b"a=later&b=2").unwrap();
        let found = ["a", "flag", "名", "b", "c"].map(|name| params.get(name));
        assert_eq!(found, [Some("1+2 %41"), Some(""), Some("x=y"), Some("2"), None]);
    }

    #[test]
    fn refusals_name_the_parameter() {
        assert_eq!(Params::parse(b"ok=1&a=100%").unwrap_err(), ParamsError::BrokenEscape("a".into()));
        assert_eq!(Params::parse(b"a=%zz").unwrap_err(), ParamsError::BrokenEscape("a".into()));
        assert_eq!(Params::parse(b"a=%ff").unwrap_err(), ParamsError::NotUtf8("a".into()));
    }

    #[test]
    fn the_number_of_parameters_is_limited() {
        assert!(Params::parse("a=1&".repeat(MAX_PARAMS).as_bytes()).is_ok());
        assert_eq!(Params::parse("a=1&".repeat(MAX_PARAMS + 1).as_bytes()).unwrap_err(), ParamsError::TooMany);
    }
}
