use tagvouch_auth::BackendError;
use tagvouch_model::TagId;

/// Why a job on a card failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The card or its reader failed or refused.
    #[error(transparent)]
    Card(#[from] tagvouch_card::Error),
    /// The registry could not be read or written.
    #[error(transparent)]
    Registry(#[from] tagvouch_registry::Error),
    /// The card's counter in the registry could not be written.
    #[error("cannot keep the card's counter: {0}")]
    Counter(BackendError),
    /// The card's counter in the registry has a format that this version does not know.
    #[error("a later tagvouch stored the card's counter; upgrade this one")]
    LaterFormat,
    /// Nothing was done. Try again with a passphrase.
    #[error("{}", if *is_new { "a new card needs a passphrase, or a site" } else { "the card's records need a passphrase" })]
    NeedsPassphrase {
        /// Whether the card has no records yet, so that the passphrase is to be chosen.
        is_new: bool,
    },
    /// Nothing was done.
    #[error("the passphrase is empty")]
    EmptyPassphrase,
    /// Nothing was done, since the passphrase would have seemed to guard what it does not.
    #[error("these records are sealed with a site's key; leave the passphrase out")]
    IdlePassphrase,
    /// The card is sealed with a site's key, or the job needs a registry.
    #[error("this needs the card's site")]
    NeedsSite,
    /// The card has no value with this name.
    #[error("the card has no value named {0:?}")]
    NoValue(String),
    /// The card is not in the state that the site last saw, or a later one.
    #[error("the card was rolled back or is a copy: {0}")]
    RolledBack(Rollback),
    /// The card lacks the records that the site gave it.
    #[error("the card lacks the records that it was enrolled with, so it was erased or is a copy")]
    Erased,
    /// The card was to be overwritten, but its verdict is `counterfeit`, with this reason.
    #[error("the card is counterfeit: {0}")]
    Counterfeit(String),
    /// The card was to get new records, but its verdict is `inconclusive`, with this reason.
    #[error("the card does not pass: {0}")]
    Unproven(String),
    /// An empty value was to replace the one with this name.
    #[error("an empty value would wipe {0:?}; if that is meant, remove it")]
    EmptyValue(String),
    /// The card was enrolled, then withdrawn.
    #[error("the card {0} is revoked")]
    Revoked(TagId),
    /// The card is enrolled for the scheme with this name.
    #[error("cannot enrol the card: {0} is enrolled already, for {1}")]
    OtherScheme(TagId, &'static str),
    /// A card with this UID was provisioned, and this one cannot prove its key. Nothing was done.
    #[error(
        "the card {0} was provisioned, and this one lacks its key, so it is a copy; nothing was done"
    )]
    Impostor(TagId),
    /// Nothing was done.
    #[error("the card's reset was begun, and not finished")]
    UnfinishedReset,
    /// The card is enrolled for the scheme with this name, which gave it no keys. Nothing was done.
    #[error("the card {0} was not provisioned, but is enrolled for {1}; nothing was done")]
    NotProvisioned(TagId, &'static str),
    /// The registry refuses the card's label or key, for this reason.
    #[error("cannot enrol the card: {0}")]
    BadEntry(String),
    /// The URL is malformed.
    #[error("this is not a SUN URL: {0}")]
    Url(tagvouch_card::UrlError),
    /// The tag was not enrolled.
    #[error("cannot enrol the card: the meta key does not decrypt this URL")]
    WrongMetaKey,
    /// The tag was not enrolled.
    #[error("cannot enrol the card: the file key does not fit the MAC")]
    WrongFileKey,
}

/// How a card's counter gave it away.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum Rollback {
    /// The first counter is the card's.
    #[error("its counter is {0}, and the site has seen {1}")]
    Behind(u32, u32),
    /// The card and its copy were both changed.
    #[error("the site has seen other records with its counter, {0}")]
    Forked(u32),
}
