//! Who is calling, and what their role allows.

use std::sync::Arc;

use axum::http::Method;
use tagvouch_registry::{Author, Role, Token};
use tagvouch_service::web::NamedTokens;

use crate::api;
use crate::problem::Problem;

/// What no viewer sees, though asking changes nothing.
const OPERATORS_ONLY: [&str; 2] = ["/cards", "/audit"];

/// The guard puts one into each request that it admits.
#[derive(Debug, Clone)]
pub(crate) enum Caller {
    /// It has the token in the console's file, or a sign-in link's.
    Owner,
    Named(Arc<Token>),
}

impl Caller {
    pub(crate) fn name(&self) -> &str {
        if let Self::Named(token) = self { &token.name } else { Token::IN_FILE }
    }

    pub(crate) fn role(&self) -> Role {
        if let Self::Named(token) = self { token.role } else { Role::Operator }
    }

    pub(crate) fn author(&self, reason: Option<&str>) -> Result<Author, Problem> {
        Ok(Author::with_token(self.name().into()).because(reason)?)
    }

    /// Why it may not use this route, if it may not.
    pub(crate) fn refusal(&self, method: &Method, route: &str) -> Option<&'static str> {
        let is_open = method.is_safe() && !OPERATORS_ONLY.iter().any(|it| route.starts_with(it));
        match self.role() {
            Role::Verifier => Some("a verifier's token does not open the console"),
            Role::Viewer if !is_open => {
                Some("this needs an operator's token, and yours is a viewer's")
            }
            // A session would outlive the token's revocation, and hide its name.
            _ if route == api::SESSION && matches!(self, Self::Named(_)) => {
                Some("a named token needs no session")
            }
            _ => None,
        }
    }

    pub(crate) fn is_still_admitted(&self, tokens: &NamedTokens) -> bool {
        !matches!(self, Self::Named(token) if !tokens.has(token))
    }
}
