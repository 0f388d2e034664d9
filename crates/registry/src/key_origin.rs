//! Where tags' keys come from, which an export states and an enrolment checks.

use std::collections::HashSet;

use tagvouch_auth::cards;
use tagvouch_crypto::Key;

use crate::store::{Access, Stored};
use crate::{Error, Listed, Registry};

/// Where a tag's keys are, as far as its row does not give them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray)]
pub enum KeyOrigin {
    /// This registry derives them.
    Here,
    /// Another site derives them.
    OtherSite,
    /// The tag was enrolled with a key of its own.
    Own,
    /// The tag has moved on from its enrolled key, to a state that only its site holds.
    Changed,
}

impl Registry {
    /// Tells this registry's master key from others. A restored backup has the same.
    pub fn fingerprint(&self) -> Vec<u8> {
        self.vault.fingerprint().into()
    }

    /// Visits every tag in the order of their EPCs, with the origin of its enrolled key.
    pub fn for_each_origin<E: From<Error>>(
        &self,
        mut visit: impl FnMut(Listed, KeyOrigin) -> Result<(), E>,
    ) -> Result<(), E> {
        self.try_scan(&self.store.begin(Access::Scan)?, |Stored { tag, sealed_key }| {
            visit(tag, if sealed_key.is_some() { KeyOrigin::Own } else { KeyOrigin::Here })
        })
    }

    /// Visits the active tags in that order, each with its key and the origin of all that it needs.
    pub fn for_each_key<E: From<Error>>(
        &self,
        mut visit: impl FnMut(Listed, Key, KeyOrigin) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut with_state = HashSet::new();
        self.store.begin(Access::Scan)?.all_states_after(0, |batch| {
            with_state.extend(batch.into_iter().map(|(_, epc, _)| epc));
            Ok(())
        })?;
        self.try_scan(&self.store.begin(Access::Scan)?, |stored| {
            let Listed { epc, scheme, revoked, .. } = stored.tag;
            if revoked {
                return Ok(());
            }
            // A card's state is only a counter, which another site takes up afresh. A lattice tag's
            // key pair is its site's, whatever its key.
            let origin = if with_state.contains(epc.as_bytes()) && !cards::is_card(scheme) {
                KeyOrigin::Changed
            } else if stored.sealed_key.is_some() && scheme.lattice().is_none() {
                KeyOrigin::Own
            } else {
                KeyOrigin::Here
            };
            let key = self.key_of(&stored)?;
            visit(stored.tag, key, origin)
        })
    }
}
