//! Line icons, each one path on a grid of 24.

use maud::{Markup, html};

pub(super) const OVERVIEW: &str = "M3 12h4l3-8 4 16 3-8h4";
pub(super) const SERVICES: &str = "M4 4h16v6H4zM4 14h16v6H4zM8 7h.01M8 17h.01";
pub(super) const CLIENTS: &str = "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3";
pub(super) const CONFIGS: &str = "M6 3h8l5 5v13H6zM14 3v5h5M9 13h7M9 17h5";
pub(super) const TOPICS: &str = "M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5";
pub(super) const NODES: &str = "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9";
pub(super) const COUNTER: &str = "M10 4L8 20M16 4l-2 16M5 9h15M4 15h15";
pub(super) const LOOKUP: &str = "M4 11a7 7 0 1 0 14 0 7 7 0 1 0-14 0M16 16l5 5";
pub(super) const NAMESPACES: &str = "M3 5h7l2 3h9v11H3z";
pub(super) const USERS: &str = "M8 8a4 4 0 1 0 8 0 4 4 0 1 0-8 0M4 21c1-8 15-8 16 0";
pub(super) const CLUSTER: &str = "M9 3h6v6H9zM3 15h6v6H3zM15 15h6v6h-6zM12 9v3M6 15v-3h12v3";
pub(super) const AUDIT: &str = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M12 7v5l3 3";
pub(super) const THEME: &str = "M20 14A8 8 0 1 1 10 4a7 7 0 0 0 10 10z";
pub(super) const MENU: &str = "M4 6h16M4 12h16M4 18h16";

pub(super) fn icon(path: &str) -> Markup {
    html! { svg.icon viewBox="0 0 24 24" aria-hidden="true" { path d=(path) {} } }
}
