//! The bodies of the verifier API, for both of its ends. `docs/reference/verifier.md` describes them.

#![allow(missing_docs)]

use std::borrow::Cow;

use data_encoding::HEXUPPER_PERMISSIVE;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tagvouch_gen2::Epc;
use tagvouch_text::hex;

/// The most tags in one request.
pub const MOST_TAGS: usize = 1000;
/// Of a TID or a response.
const MOST_BYTES: usize = 128;

#[derive(Debug, Serialize, Deserialize)]
pub struct ChallengeRequest {
    pub scheme: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Challenge {
    pub id: String,
    pub message: Hex,
    /// Gen2v2's crypto suite indicator, if there is a message.
    pub suite: Option<u8>,
    pub expires_in_ms: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Answers {
    pub challenge: String,
    pub tags: Vec<Answer>,
    #[serde(default)]
    pub simulated: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    pub epc: HexEpc,
    pub tid: Option<Hex>,
    pub response: Option<Hex>,
    #[serde(default)]
    pub only_alarms: bool,
}

/// What a gateway reads of the reply to [`Answers`].
#[derive(Debug, Deserialize)]
pub struct Rulings {
    pub verifications: Vec<Ruling>,
}

#[derive(Debug, Deserialize)]
pub struct Ruling {
    pub epc: HexEpc,
    pub verdict: String,
    pub reason: String,
    pub cause: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LookUps {
    pub epcs: Vec<HexEpc>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Listings {
    pub tags: Vec<Listing>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    pub epc: HexEpc,
    #[serde(flatten)]
    pub kind: Kind,
    pub label: Option<String>,
    pub revoked: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Kind {
    pub scheme: String,
    /// How much of its TID is enrolled.
    pub tid_bytes: u8,
    /// Whether it is to be challenged with Gen2v2's Authenticate.
    pub authenticate: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Catalogue {
    pub kinds: Vec<Kind>,
    pub products: Vec<String>,
    pub revision: String,
}

#[derive(Debug)]
pub struct Hex(pub Vec<u8>);

#[derive(Debug)]
pub struct HexEpc(pub Epc);

impl Serialize for Hex {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&hex::encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Hex {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let rule = || {
            D::Error::custom(format_args!(
                "a TID or a response is up to {MOST_BYTES} bytes, as hex digits alone"
            ))
        };
        Digits::deserialize(input)?.bytes().map(Self).ok_or_else(rule)
    }
}

impl Serialize for HexEpc {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&hex::encode(self.0.as_bytes()))
    }
}

impl<'de> Deserialize<'de> for HexEpc {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let epc = Digits::deserialize(input)?.bytes().and_then(|it| Epc::new(&it).ok());
        let rule = "an EPC is up to 31 words, as four hex digits each and nothing else";
        epc.map(Self).ok_or_else(|| D::Error::custom(rule))
    }
}

/// Text that is borrowed from the body, unless it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
struct Digits<'a>(#[serde(borrow)] Cow<'a, str>);

impl Digits<'_> {
    fn bytes(&self) -> Option<Vec<u8>> {
        let digits = Some(self.0.as_bytes()).filter(|digits| digits.len() <= 2 * MOST_BYTES)?;
        HEXUPPER_PERMISSIVE.decode(digits).ok()
    }
}
