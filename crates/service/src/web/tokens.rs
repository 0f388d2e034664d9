//! The registry's tokens, as they were last read.

use std::sync::Arc;

use parking_lot::Mutex;
use tagvouch_registry::{Error, Registry, Token};

pub struct NamedTokens {
    registry: Registry,
    known: Mutex<Vec<Arc<Token>>>,
    /// Held while they are read, so that an older reading never replaces a newer.
    reading: Mutex<()>,
}

impl NamedTokens {
    pub fn new(registry: Registry) -> Arc<Self> {
        Arc::new(Self { registry, known: Mutex::default(), reading: Mutex::default() })
    }

    /// Reads them again, and blocks. While the registry is out of reach, the last reading holds for
    /// as long as its copy of the tags does.
    pub fn refresh(&self) -> Result<(), Error> {
        let _reading = self.reading.lock();
        let is_serving = || self.registry.health().is_some_and(|health| health.is_serving);
        match self.registry.tokens() {
            Ok(tokens) => *self.known.lock() = tokens.into_iter().map(Arc::new).collect(),
            Err(error) if error.is_transient() && is_serving() => {}
            Err(error) => {
                self.known.lock().clear();
                return Err(error);
            }
        }
        Ok(())
    }

    pub fn find(&self, secret: &str) -> Option<Arc<Token>> {
        Token::find(&self.known.lock(), secret).cloned()
    }

    /// As [`find`](Self::find), after a new reading. The error names no cause, since that would show
    /// the registry's server to somebody who may be a stranger.
    pub async fn find_afresh(
        self: &Arc<Self>,
        secret: &str,
    ) -> Result<Option<Arc<Token>>, &'static str> {
        if !Token::resembles(secret) {
            return Ok(None);
        }
        let named = self.clone();
        match tokio::task::spawn_blocking(move || named.refresh()).await {
            Ok(Ok(())) => Ok(self.find(secret)),
            _ => Err("tokens cannot be checked just now"),
        }
    }

    pub fn has(&self, token: &Arc<Token>) -> bool {
        self.known.lock().contains(token)
    }
}
