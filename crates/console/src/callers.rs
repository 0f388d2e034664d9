//! Who is calling, and what their role allows.

use std::sync::Arc;

use axum::http::Method;
use parking_lot::Mutex;
use tagvouch_registry::{Author, Error, Registry, Role, Token};

use crate::api;
use crate::problem::Problem;

/// What no viewer sees, though asking changes nothing.
const OPERATORS_ONLY: [&str; 2] = ["/cards", "/audit"];

/// The guard puts one into each request that it admits.
#[derive(Debug, Clone)]
pub(crate) enum Caller {
    /// It has the token in the console's file, or a sign-in link's.
    Owner,
    Named(Token),
}

/// The registry's tokens, as they were last read.
pub(crate) struct NamedTokens {
    registry: Registry,
    known: Mutex<Vec<Token>>,
    /// Held while they are read, so that an older reading never replaces a newer.
    reading: Mutex<()>,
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
}

impl NamedTokens {
    pub(crate) fn new(registry: Registry) -> Arc<Self> {
        Arc::new(Self { registry, known: Mutex::default(), reading: Mutex::default() })
    }

    /// Reads them again, and blocks. While the registry is out of reach, the last reading holds for
    /// as long as its copy of the tags does.
    pub(crate) fn refresh(&self) -> Result<(), Error> {
        let _reading = self.reading.lock();
        let is_serving = || self.registry.health().is_some_and(|health| health.is_serving);
        match self.registry.tokens() {
            Ok(tokens) => *self.known.lock() = tokens,
            Err(error) if error.is_transient() && is_serving() => {}
            Err(error) => {
                self.known.lock().clear();
                return Err(error);
            }
        }
        Ok(())
    }

    pub(crate) fn find(&self, secret: &str) -> Option<Caller> {
        Token::find(&self.known.lock(), secret).cloned().map(Caller::Named)
    }

    pub(crate) fn still_admit(&self, caller: &Caller) -> bool {
        !matches!(caller, Caller::Named(token) if !self.known.lock().contains(token))
    }
}
