//! Logging in, and managing users, roles, permissions and API tokens.

mod accounts;
mod api_tokens;
mod login;

use rollcall_access::AccountError;

use crate::http::{Route, handler};
use crate::refusal::{Code, Refusal};

const LOGIN: &[&str] = &["/v1/auth/users/login", "/v1/auth/login", "/v3/auth/user/login"];
const FIRST_ADMIN: &[&str] = &["/v1/auth/users/admin", "/v3/auth/user/admin"];
const USER: &[&str] = &["/v1/auth/users", "/v3/auth/user"];
const ROLE: &[&str] = &["/v1/auth/roles", "/v3/auth/role"];
const PERMISSION: &[&str] = &["/v1/auth/permissions", "/v3/auth/permission"];
const API_TOKEN: &[&str] = &["/v3/auth/token"];

pub(crate) const ROUTES: &[Route] = &[
    Route::new(Route::POST, LOGIN, handler!(login::log_in)).public(),
    Route::new(Route::POST, FIRST_ADMIN, handler!(login::refuse_first_admin)).public(),
    Route::new(Route::GET, &["/v1/auth/users", "/v3/auth/user/list"], handler!(accounts::list_users)),
    Route::new(Route::GET, &["/v1/auth/users/search", "/v3/auth/user/search"], handler!(accounts::search_users)),
    Route::new(Route::POST, USER, handler!(accounts::create_user)),
    Route::new(Route::PUT, USER, handler!(accounts::set_password)),
    Route::new(Route::DELETE, USER, handler!(accounts::delete_user)),
    Route::new(Route::GET, &["/v1/auth/roles", "/v3/auth/role/list"], handler!(accounts::list_roles)),
    Route::new(Route::GET, &["/v1/auth/roles/search", "/v3/auth/role/search"], handler!(accounts::search_roles)),
    Route::new(Route::POST, ROLE, handler!(accounts::bind_role)),
    Route::new(Route::DELETE, ROLE, handler!(accounts::delete_role)),
    Route::new(Route::GET, &["/v1/auth/permissions", "/v3/auth/permission/list"], handler!(accounts::list_permissions)),
    Route::new(Route::POST, PERMISSION, handler!(accounts::grant)),
    Route::new(Route::DELETE, PERMISSION, handler!(accounts::withdraw)),
    Route::new(Route::GET, &["/v3/auth/token/list"], handler!(api_tokens::list)),
    Route::new(Route::POST, API_TOKEN, handler!(api_tokens::create)),
    Route::new(Route::DELETE, API_TOKEN, handler!(api_tokens::revoke)),
];

impl From<AccountError> for Refusal {
    fn from(error: AccountError) -> Self {
        match error {
            AccountError::Denied(denied) => denied.into(),
            AccountError::Store(error) => error.into(),
            AccountError::Random(_) => Code::DATA_ACCESS.because(error),
            _ => Code::PARAMETER_INVALID.because(error),
        }
    }
}
