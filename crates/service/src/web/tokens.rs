//! The registry's tokens, as they were last read.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tagvouch_registry::{Error, Registry, Token};

/// It names no cause, since that would show the registry's server to somebody who may be a stranger.
const UNREAD: &str = "tokens cannot be checked just now";

/// A request that waits longer for a reading takes the registry to be out of reach.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct NamedTokens {
    registry: Registry,
    /// `None` while they cannot be read.
    known: Mutex<Option<Vec<Arc<Token>>>>,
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
        match self.registry.tokens() {
            Ok(tokens) => *self.known.lock() = Some(tokens.into_iter().map(Arc::new).collect()),
            Err(error) if error.is_transient() && self.is_copy_in_use() => {}
            Err(error) => {
                *self.known.lock() = None;
                return Err(error);
            }
        }
        Ok(())
    }

    pub fn find(&self, secret: &str) -> Option<Arc<Token>> {
        Token::find(self.known.lock().as_ref()?, secret).cloned()
    }

    /// Fails if a token that is not found may be good all the same.
    pub(crate) fn check_read(&self) -> Result<(), &'static str> {
        self.known.lock().as_ref().map(drop).ok_or(UNREAD)
    }

    /// As [`find`](Self::find), after a new reading.
    pub async fn find_afresh(
        self: &Arc<Self>,
        secret: &str,
    ) -> Result<Option<Arc<Token>>, &'static str> {
        if !Token::resembles(secret) {
            return Ok(None);
        }
        let named = self.clone();
        let reading = tokio::task::spawn_blocking(move || named.refresh());
        match tokio::time::timeout(PATIENCE, reading).await {
            Ok(Ok(Ok(()))) => Ok(self.find(secret)),
            Err(_) if self.is_copy_in_use() => self.find(secret).map(Some).ok_or(UNREAD),
            _ => Err(UNREAD),
        }
    }

    pub fn has(&self, token: &Arc<Token>) -> bool {
        self.known.lock().as_ref().is_some_and(|known| known.contains(token))
    }

    fn is_copy_in_use(&self) -> bool {
        self.registry.health().is_some_and(|health| health.is_serving)
    }
}
