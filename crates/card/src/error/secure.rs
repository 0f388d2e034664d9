use super::Error;

/// Why a job on a card with keys failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SecureError {
    /// It refused our proof, or gave a wrong one.
    #[error("the card lacks its key")]
    WrongKey,
    /// It does not know the command, or lacks the application.
    #[error("the card refuses the authentication that it was provisioned for")]
    NoAuthentication,
    #[error("the card's keys are neither the factory's nor this site's")]
    ForeignKeys,
    #[error("another issuer's application has the identifier that ours needs; nothing was changed")]
    ForeignApplication,
    #[error(
        "the card is holding off authentication after many wrong keys; leave it on the reader and try again"
    )]
    Delayed,
    #[error("the card's answer to \"{0}\" was altered on its way")]
    Altered(&'static str),
    #[error("the card answered {status:04X} ({}) to \"{command}\"", crate::wire::outcome(Some(*status)))]
    Refused { command: &'static str, status: u16 },
    #[error("the card shows a random UID, and no known key reveals its own")]
    HiddenUid,
    #[error("the card lets only the holder of its master key add or delete an application")]
    NeedsMasterKey,
    #[error("the card refuses this master key")]
    WrongMasterKey,
    #[error("the tag gives another link already, and a new one could restart its counter")]
    OtherLink,
    #[error("the {0} cannot prove a key; an NTAG 424 DNA, a DESFire or an Ultralight C or AES can")]
    NoKeys(&'static str),
    #[error("taps, LRP and random UIDs are set up only on an NTAG 424 DNA, and not on the {0}")]
    NoTaps(&'static str),
}

impl SecureError {
    /// Whether it shows that the card is not the one that was provisioned.
    pub fn refutes(&self) -> bool {
        matches!(self, Self::WrongKey | Self::NoAuthentication | Self::NoKeys(_))
    }
}

impl Error {
    /// The status word with which a card refused a command.
    pub(crate) fn status(&self) -> Option<u16> {
        match self {
            Self::Secure(SecureError::Refused { status, .. }) => Some(*status),
            _ => None,
        }
    }

    /// The error with another cause, if it is that a key was wrong.
    pub(crate) fn wrong_key_means(self, cause: SecureError) -> Self {
        if matches!(self, Self::Secure(SecureError::WrongKey)) { cause.into() } else { self }
    }
}
