//! The schemes, a file for each.

mod aes_tam1;
mod aes_tam2;
mod avoine;
mod feldhofer;
pub(crate) mod generic;
mod hash_lock;
mod henrici_mueller;
mod hummingbird;
mod lattice;
mod m2ap;
mod molnar_wagner;
mod tid;
mod tid_mac;
mod ucs_rfid;
mod vajda_buttyan;
mod ya_trap;
mod yang;

use std::sync::LazyLock;

use crate::Scheme;
pub use tid::TID;

/// What UCODE DNA runs.
pub const AES_TAM1: &dyn Scheme = &aes_tam1::AesTam1;
/// For ordinary tags with user memory.
pub const TID_MAC: &dyn Scheme = &tid_mac::TidMac;

const NAMED: &[&dyn Scheme] = &[
    AES_TAM1,
    TID_MAC,
    TID,
    &aes_tam2::AesTam2,
    &hash_lock::HashLock,
    &hash_lock::Randomised,
    &ya_trap::YaTrap,
    &feldhofer::OneWay,
    &feldhofer::Mutual,
    &vajda_buttyan::Xor,
    &molnar_wagner::Basic,
    &molnar_wagner::Tree,
    &avoine::AvoineDysliOechslin,
    &yang::Yang,
    &henrici_mueller::HenriciMueller,
    &m2ap::M2AP,
    &ucs_rfid::UCS_RFID,
    &hummingbird::FULL,
    &hummingbird::COMPACT,
];

/// Every scheme, with the generic ones at their default lengths and the lattice ones at their
/// named parameters.
pub fn schemes() -> &'static [&'static dyn Scheme] {
    static ALL: LazyLock<Vec<&'static dyn Scheme>> = LazyLock::new(|| {
        NAMED.iter().chain(lattice::listed()).copied().chain(generic::defaults()).collect()
    });
    &ALL
}

/// The scheme of a tag that is enrolled without naming one: `aes-tam1`.
pub fn default_scheme() -> &'static dyn Scheme {
    AES_TAM1
}

/// The scheme with this name, in any letter case and with `_` or a space for `-`.
///
/// A [`generic`](crate::generic) scheme is `CLASS-PRIMITIVE`, then optionally `-WORDS` or
/// `-CHALLENGExRESPONSE`: `tao-aes128`, `tra-sha256-4`, `rta-present80-8x4`. A lattice scheme is any
/// [`Suite`](tagvouch_lattice::Suite).
pub fn scheme(name: &str) -> Option<&'static dyn Scheme> {
    let mut named = NAMED.iter().chain(lattice::listed()).chain(crate::cards::ALL);
    let named = named
        .clone()
        .find(|scheme| scheme.name() == name)
        .or_else(|| named.find(|scheme| scheme.name().chars().eq(letters(name))));
    named.copied().or_else(|| {
        let name: String = letters(name).collect();
        generic::named(&name).or_else(|| lattice::named(&name).ok())
    })
}

/// What to tell a user for whose `name` there is no [`scheme`]: the fault in its lattice
/// parameters, or else the choices.
pub fn scheme_hint(name: &str) -> String {
    let name: String = letters(name).collect();
    if name.starts_with("lwe-")
        && let Err(fault) = lattice::named(&name)
    {
        return fault.to_string();
    }
    let named: Vec<_> = NAMED.iter().map(|scheme| scheme.name()).collect();
    let words = generic::MOST_WORDS;
    format!(
        "the schemes are {}, ml-kem-512, ring-lwe, the lattice paper's such as lwe-low-cost or \
         lwe-strong-p2, and generic ones such as tao-aes128 or tra-sha256-8x4 (1 to {words} words)",
        named.join(", ")
    )
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.trim().chars().map(|c| if matches!(c, '_' | ' ') { '-' } else { c.to_ascii_lowercase() })
}
