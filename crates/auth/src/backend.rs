use std::sync::Arc;

use tagvouch_crypto::Key;
use zeroize::Zeroizing;

use crate::{KeyPair, Population, Scheme};

/// Why a back end could not be read or written.
pub type BackendError = Box<dyn std::error::Error + Send + Sync>;

/// The keys and states that a verifier half works with.
///
/// A state is the scheme's own bytes. It is empty until the first store, and is as secret as a key.
pub trait Backend {
    /// The tag with this EPC.
    fn get(&mut self, epc: &[u8]) -> Result<Option<Enrolled>, BackendError>;

    /// All the tags of a private scheme, with their present states.
    fn population(&mut self, scheme: &'static dyn Scheme) -> Result<&mut Population, BackendError>;

    /// Replaces the tag's state, durably. Returns `false`, and changes nothing, if its key or
    /// state is no longer the one in `tag`.
    fn store(&mut self, tag: &Enrolled, state: &[u8]) -> Result<bool, BackendError>;

    /// The tag with this EPC, if it is enrolled for this scheme. Its state may be left out.
    fn get_in(
        &mut self,
        scheme: &'static dyn Scheme,
        epc: &[u8],
    ) -> Result<Option<Enrolled>, BackendError> {
        self.population(scheme)?.get(epc)
    }

    /// The key pairs of a lattice scheme that are in use, newest first.
    fn key_pairs(&mut self, scheme: &'static dyn Scheme) -> Result<Arc<[KeyPair]>, BackendError> {
        Ok(self.population(scheme)?.key_pairs.clone())
    }

    /// Whether a pair that tags may still carry is out of use because it has spent its budget.
    fn has_spent_key_pair(&mut self, _scheme: &'static dyn Scheme) -> Result<bool, BackendError> {
        Ok(false)
    }

    /// Charges one of those pairs with a failure, if this back end keeps a
    /// [`KeyLedger`](crate::KeyLedger). Gives any warning for the operator.
    fn count_failure(
        &mut self,
        _scheme: &'static dyn Scheme,
        _number: u32,
    ) -> Result<Option<String>, BackendError> {
        Ok(None)
    }
}

/// One tag as a back end holds it.
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
pub struct Enrolled {
    pub(crate) epc: Vec<u8>,
    #[debug(skip)]
    pub(crate) key: Key,
    #[debug(skip)]
    pub(crate) state: Zeroizing<Vec<u8>>,
}

impl Enrolled {
    pub fn new(epc: &[u8], key: Key, state: &[u8]) -> Self {
        Self { epc: epc.into(), key, state: state.to_vec().into() }
    }

    pub fn epc(&self) -> &[u8] {
        &self.epc
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Its state when it was looked up.
    pub fn state(&self) -> &[u8] {
        &self.state
    }
}
