//! English and Chinese. Each text is written where it is used, in both languages, so neither can be missing.

use http::header::ACCEPT_LANGUAGE;
use rollcall_net::Request;

use crate::session::cookie;

/// Formats whichever of the two texts is in the language of the request being answered.
macro_rules! t {
    ($english:literal, $chinese:literal $(, $argument:expr)* $(,)?) => {
        match $crate::language::Language::spoken() {
            $crate::language::Language::English => format!($english $(, $argument)*),
            $crate::language::Language::Chinese => format!($chinese $(, $argument)*),
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    English,
    Chinese,
}

tokio::task_local! {
    static SPOKEN: Language;
}

impl Language {
    /// The one that was chosen in the console, or else the first of the browser's that is known.
    pub(crate) fn asked_for(request: &Request) -> Self {
        let accepted = request.header(ACCEPT_LANGUAGE).unwrap_or_default().split(',');
        let mut tags = cookie(request, "rollcall_language").into_iter().chain(accepted);
        let known = |tag: &str| match tag.trim().get(..2)?.to_ascii_lowercase().as_str() {
            "en" => Some(Self::English),
            "zh" => Some(Self::Chinese),
            _ => None,
        };
        tags.find_map(known).unwrap_or(Self::English)
    }

    pub(crate) async fn speak<T>(self, work: impl Future<Output = T>) -> T {
        SPOKEN.scope(self, work).await
    }

    pub(crate) fn spoken() -> Self {
        SPOKEN.try_with(|language| *language).unwrap_or(Self::English)
    }
}
