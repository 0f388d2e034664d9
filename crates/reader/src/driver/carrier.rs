//! How challenges travel through a reader.

use tagvouch_auth::{Carriers, Via};
use tagvouch_llrp::Version;
use tagvouch_llrp::client::{AuthenticateForm, Capabilities};
use tagvouch_model::Kind;
use tagvouch_verify::{Limits, Verifier};

use crate::Error;

pub(super) const NO_CARRIER: &str = "without Gen2v2's Authenticate, tags that have no mailbox and need a challenge will be inconclusive";

/// How a challenge travels through the reader.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive, parse_err_ty = UnknownCarrier, parse_err_fn = unknown_carrier)]
#[non_exhaustive]
pub enum Carrier {
    /// The Authenticate that the reader announces, or else the mailbox of tags that have one.
    #[default]
    Auto,
    /// The Authenticate that the reader announces, and never the mailbox, so no tag is written to.
    Authenticate,
    /// Zebra's Authenticate parameter, whatever the reader announces.
    Zebra,
    /// LLRP 2.0's Authenticate parameter. Experimental: its layout is unconfirmed.
    Llrp2,
    /// Read and Write on the mailbox of tags that have one, which any reader can do.
    Mailbox,
}

impl Carrier {
    /// The highest version of LLRP that this carrier has a use for.
    pub fn highest_version(self) -> Version {
        if matches!(self, Self::Zebra | Self::Mailbox) { Version::V1_1 } else { Version::V2_0 }
    }

    /// Whether the form of Authenticate is inferred from the reader, which may then refuse it.
    pub(super) fn is_guessed(self) -> bool {
        matches!(self, Self::Auto | Self::Authenticate)
    }

    pub(crate) fn form(
        self,
        reader: &Capabilities,
        version: Version,
    ) -> Result<Option<AuthenticateForm>, Error> {
        let zebra = reader.has_zebra_authenticate();
        Ok(match self {
            Self::Mailbox => None,
            Self::Zebra => Some(AuthenticateForm::Zebra),
            Self::Llrp2 if version < Version::V2_0 => {
                let problem =
                    format!("the llrp2 carrier needs LLRP 2.0, and this link speaks {version}");
                return Err(Error::Unsupported(problem));
            }
            Self::Llrp2 => Some(AuthenticateForm::Llrp2),
            Self::Auto | Self::Authenticate if zebra => Some(AuthenticateForm::Zebra),
            Self::Auto | Self::Authenticate => (version >= Version::V2_0
                && reader.llrp2_authenticate)
                .then_some(AuthenticateForm::Llrp2),
        })
    }
}

/// What an operator should know about the choice, if any enrolled tag is affected by it.
pub(super) fn warning(
    verifier: &Verifier,
    form: Option<AuthenticateForm>,
    limits: Limits,
) -> Option<String> {
    let challenged = |kind: &Kind| {
        kind.scheme.evidence().suite().is_some() && kind.carriers.has(Via::Authenticate)
    };
    let Some(kind) = verifier.kinds().iter().find(|kind| !verifier.can_reach(kind)) else {
        let experimental =
            form == Some(AuthenticateForm::Llrp2) && verifier.kinds().iter().any(challenged);
        return experimental.then(|| {
            "using the llrp2 carrier, which is experimental: its layout is unconfirmed".into()
        });
    };
    Some(match kind.carriers {
        Carriers::Authenticate if form.is_none() => {
            format!("the reader announces no carrier, or the chosen one rules it out; {NO_CARRIER}")
        }
        _ if !limits.hold_dialogues() => format!(
            "the reader holds too few AccessSpecs or operations, so {} tags will be inconclusive",
            kind.scheme.name()
        ),
        _ => {
            "tags that have only a mailbox will be inconclusive, unless the carrier is auto".into()
        }
    })
}

#[derive(Debug, thiserror::Error)]
#[error("the carriers are auto, authenticate, zebra, llrp2 and mailbox")]
pub struct UnknownCarrier;

fn unknown_carrier(_: &str) -> UnknownCarrier {
    UnknownCarrier
}
