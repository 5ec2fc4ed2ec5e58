//! Logging in.

mod login;

use crate::http::{Route, handler};

const LOGIN: &[&str] = &["/v1/auth/users/login", "/v1/auth/login", "/v3/auth/user/login"];

pub(crate) const ROUTES: &[Route] = &[Route::new(Route::POST, LOGIN, handler!(login::log_in))];
