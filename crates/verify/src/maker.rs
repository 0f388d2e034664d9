//! What passes between the verifier and a maker, who holds the keys of some tags and judges them.

use std::borrow::Cow;
use std::sync::Arc;

use tagvouch_auth::Scheme;
use tagvouch_gen2::{Epc, EpcPrefix};
use tagvouch_model::{Kind, Verdict};

use crate::OrderId;
use crate::judge::Finding;

/// A maker's place in [`Options::makers`](crate::Options::makers).
pub type MakerId = u8;

/// Why a maker gave no reply, in words that can follow "its maker cannot be reached: ".
pub type Fault = Arc<str>;

/// What a maker has said lately.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct MakerNews {
    /// `None` until it has been reached.
    pub catalogue: Option<Arc<Catalogue>>,
    /// The freshest one for each scheme.
    pub challenges: Vec<Issued>,
    pub fault: Option<Fault>,
}

/// What a maker judges, in outline.
#[derive(Debug, Clone, PartialEq)]
pub struct Catalogue {
    pub kinds: Vec<Kind>,
    /// No tag of its lies outside these.
    pub products: Vec<EpcPrefix>,
    /// Changes whenever a [`Listing`] may have.
    pub revision: Arc<str>,
}

/// A maker's challenge.
#[derive(Debug, Clone, PartialEq)]
pub struct Issued {
    pub scheme: &'static dyn Scheme,
    pub id: Arc<str>,
    pub message: Vec<u8>,
}

/// What a maker tells of one of its tags.
#[derive(Debug, Clone, PartialEq)]
pub struct Listing {
    pub kind: Kind,
    pub label: Option<String>,
    pub revoked: bool,
}

/// It goes back to the verifier with its [`Reply`], whatever happens.
pub struct Question {
    pub maker: MakerId,
    pub epc: Epc,
    /// What the tag showed. Without it, the question is for the tag's [`Listing`].
    pub shown: Option<Shown>,
    pub(crate) order: OrderId,
    /// Whether the tag's visit waits for the reply.
    pub(crate) is_awaited: bool,
    /// The finding, unless the maker finds worse, on a tag that showed only its TID.
    pub(crate) otherwise: Option<Finding>,
}

/// What a tag showed, for its maker to judge.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Shown {
    /// `None` if any challenge will do.
    pub challenge: Option<Arc<str>>,
    pub tid: Option<Vec<u8>>,
    pub response: Option<Vec<u8>>,
    /// Whether anything but an alarm would be no news to the maker.
    pub only_alarms: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    /// `None` for a tag that is not the maker's.
    Listing(Option<Listing>),
    Ruling(Ruling),
}

/// What one answer proves, with no regard to the tag's others.
#[derive(Debug, Clone, PartialEq)]
pub struct Ruling {
    pub verdict: Verdict,
    pub reason: Cow<'static, str>,
    pub cause: Option<Cause>,
}

/// What a caller that reads a tag many times needs to know beside a verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    /// Another chip has this EPC. The enrolled one may be beside it.
    WrongTid,
    /// The answer was missing or cut short.
    Unusable,
    /// Its challenge had expired.
    Expired,
}

impl Ruling {
    pub fn new(
        verdict: Verdict,
        reason: impl Into<Cow<'static, str>>,
        cause: Option<Cause>,
    ) -> Self {
        Self { verdict, reason: reason.into(), cause }
    }
}

impl Question {
    pub(crate) fn new(maker: MakerId, epc: Epc, shown: Option<Shown>) -> Self {
        Self { maker, epc, shown, order: 0, is_awaited: true, otherwise: None }
    }
}
