//! The maker's side of the verifier API: challenges for partners, and verdicts on what they collect.
//!
//! A caller learns verdicts, labels, and how to ask each tag. It never learns a key or a TID.

mod challenge;
mod ledger;
pub mod wire;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use parking_lot::Mutex;
use tagvouch_auth::cards::is_card;
use tagvouch_auth::{Scheme, Via};
use tagvouch_gen2::{Epc, EpcPrefix};
use tagvouch_model::{Kind, Record, Verdict, Verification};
use tagvouch_registry::{Error, Registry, Scope, Token, View};
use tagvouch_text::hex;
pub use tagvouch_verify::{Cause, is_one_step};
use tagvouch_verify::{Ruling, rule};

use crate::dock::{Lists, Shipments, products};
pub use challenge::Challenge;
use challenge::{Purpose, Signer};
use ledger::{Digest, Ledger, Page, since_1970};

/// How long after its challenge has expired a post can still be repeated.
const GRACE: Duration = Duration::from_secs(30);

/// Judges for the holders of a site's `verifier` tokens.
pub struct Judge {
    registry: Registry,
    shipments: Arc<Shipments>,
    signer: Signer,
    lifetime: Duration,
    ledger: Mutex<Ledger>,
}

/// Answers to a challenge that their caller was given.
#[derive(Debug)]
pub struct Post {
    token: Arc<Token>,
    challenge: Challenge,
    answers: wire::Answers,
    is_late: bool,
}

/// Why answers cannot be judged at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// Another site or another token has issued it, or nobody has.
    #[error("this challenge was not issued to this token; ask for one at /v1/challenges")]
    NotIssued,
    /// A repeat could no longer be told from a new post.
    #[error("this challenge expired long ago; ask for a new one")]
    Forgotten,
}

/// A verdict on one answer.
#[derive(Debug)]
pub struct Judged {
    /// With the TID that the caller sent, which is for the maker's eyes only.
    pub verification: Verification,
    /// What the caller may want to act on.
    pub cause: Option<Cause>,
    /// Whether the history and the sinks should have it.
    pub is_event: bool,
    /// Whether the same has been judged before.
    pub is_repeat: bool,
}

impl Judge {
    /// Challenges live for `lifetime`, or for as long as their scheme needs.
    pub fn new(registry: Registry, shipments: Arc<Shipments>, lifetime: Duration) -> Self {
        let signer = Signer(registry.challenge_key());
        Self { registry, shipments, signer, lifetime, ledger: Mutex::default() }
    }

    /// A fresh challenge, for a scheme that [`is_one_step`].
    pub fn challenge(&self, token: &Token, scheme: &'static dyn Scheme) -> wire::Challenge {
        let (message, evidence) = (scheme.challenge(&mut rand::rng()), scheme.evidence());
        let lifetime = evidence.lifetime().unwrap_or_default().max(self.lifetime);
        wire::Challenge {
            id: self.signer.issue(token, scheme, &message, SystemTime::now() + lifetime),
            message: wire::Hex(message),
            suite: evidence.suite(),
            expires_in_ms: lifetime.as_millis() as u64,
        }
    }

    /// Takes answers as of now, however long they then wait to be [judged](Self::judge).
    pub fn receive(&self, token: Arc<Token>, answers: wire::Answers) -> Result<Post, Refusal> {
        let challenge = self.signer.open(&token, &answers.challenge).ok_or(Refusal::NotIssued)?;
        let now = SystemTime::now();
        if now > challenge.expires + GRACE {
            return Err(Refusal::Forgotten);
        }
        Ok(Post { is_late: now > challenge.expires, token, challenge, answers })
    }

    /// The verdicts of each post, in the order of its tags. It blocks.
    pub fn judge(&self, posts: &[Post]) -> Result<Vec<Vec<Judged>>, Error> {
        let (view, lists) = (self.registry.view()?, self.shipments.lists());
        // As exact as the registry keeps it, so that a repeat elsewhere has the same time.
        let micros = since_1970(SystemTime::now()).as_micros() as u64;
        let now = SystemTime::UNIX_EPOCH + Duration::from_micros(micros);
        let judge = |post| self.judge_post(post, (&view, &lists), now);
        let mut all: Vec<Vec<Judged>> = posts.iter().map(judge).try_collect()?;
        self.ledger.lock().update(&self.registry, |seen| {
            let enter = |(post, judged): (&Post, &mut Vec<Judged>)| {
                // Kept a while longer, for a post that has waited in a queue.
                let mut page = seen.page(post.challenge.expires + 2 * GRACE, now);
                judged.iter_mut().for_each(|one| self.enter(post, one, &mut page));
                page.into_new()
            };
            posts.iter().zip(&mut all).filter_map(enter).collect()
        });
        Ok(all)
    }

    /// What the caller's reader must ask of those of these tags that it may have judged.
    pub fn listings(&self, token: &Token, epcs: &[wire::HexEpc]) -> Result<wire::Listings, Error> {
        let (view, lists, mut tags) = (self.registry.view()?, self.shipments.lists(), Vec::new());
        for wire::HexEpc(epc) in epcs {
            let Some(record) = visible((&view, &lists), &token.scope, epc)? else { continue };
            let Record { scheme, carriers, tid, label, revoked, .. } = record;
            let kind = on_wire(&Kind { scheme, carriers, tid_len: tid.map_or(0, |tid| tid.len()) });
            tags.push(wire::Listing { epc: wire::HexEpc(*epc), kind, label, revoked });
        }
        Ok(wire::Listings { tags })
    }

    /// What the caller may have judged, in outline. It blocks.
    pub fn catalogue(&self, Token { scope, .. }: &Token) -> Result<wire::Catalogue, Error> {
        let (mut state, lists) =
            (self.registry.generation()?.to_be_bytes().to_vec(), self.shipments.lists());
        let mut prefixes = Vec::new();
        for pallet in lists.of_shipments(&scope.shipments) {
            state.extend(since_1970(pallet.shipment.added).as_micros().to_be_bytes());
            prefixes.extend(pallet.products.iter().cloned());
        }
        for range in products::of_ranges(&self.registry.ranges()?) {
            prefixes.extend(scope.prefixes.iter().filter_map(|prefix| prefix.and(&range)).cloned());
            prefixes.extend(scope.is_everything().then_some(range));
        }
        let kinds = self.registry.kinds()?.into_iter().filter(|kind| is_one_step(kind.scheme));
        Ok(wire::Catalogue {
            kinds: kinds.map(|kind| on_wire(&kind)).dedup().collect(),
            products: products::few(prefixes).iter().map(EpcPrefix::to_string).collect(),
            revision: hex::encode(&self.signer.mac(Purpose::Revision, &[&state])[..8]),
        })
    }

    fn judge_post(
        &self,
        Post { token, challenge, answers, .. }: &Post,
        known: (&View<'_>, &Lists),
        time: SystemTime,
    ) -> Result<Vec<Judged>, Error> {
        let reader = Arc::<str>::from(&token.name[..]);
        let judge = |answer: &wire::Answer| {
            let (epc, record) = (answer.epc.0, visible(known, &token.scope, &answer.epc.0)?);
            let [tid, response] =
                [&answer.tid, &answer.response].map(|it| Some(&it.as_ref()?.0[..]));
            let Ruling { verdict, reason, cause } =
                rule(record.as_ref(), (challenge.scheme, &challenge.message), tid, response);
            let verification = Verification {
                tid: tid.filter(|tid| !tid.is_empty()).map(Vec::from),
                scheme: record.as_ref().map(|record| record.scheme),
                label: record.and_then(|record| record.label),
                simulated: answers.simulated,
                ..Verification::at(time, reader.clone(), epc.into(), verdict, reason)
            };
            Ok(Judged {
                verification,
                cause,
                is_event: verdict.is_alarm() || !answer.only_alarms,
                is_repeat: false,
            })
        };
        answers.tags.iter().map(judge).collect()
    }

    /// Gives the verdict the id and the time of its first judging, and takes back one that is too late.
    fn enter(&self, post: &Post, judged: &mut Judged, page: &mut Page<'_>) {
        let (one, mut digest) = (&mut judged.verification, None);
        let needs_life =
            matches!(one.verdict, Verdict::Genuine | Verdict::Identified | Verdict::Counterfeit);
        if post.is_late && needs_life {
            digest = Some(self.digest(&post.challenge, one)).filter(|digest| page.has(digest));
            if digest.is_none() {
                one.verdict = Verdict::Inconclusive;
                one.reason = "its answer came after the challenge had expired".into();
                judged.cause = Some(Cause::Expired);
            }
        }
        if !judged.is_event {
            return;
        }
        let digest = digest.unwrap_or_else(|| self.digest(&post.challenge, one));
        if let Some(first) = page.enter(digest) {
            one.time = first;
            judged.is_repeat = true;
            judged.is_event = false;
        }
        let millis = since_1970(one.time).as_millis() as u64;
        one.id = uuid::Builder::from_unix_timestamp_millis(millis, &digest).into_uuid();
    }

    /// The response is left out, since a tag may answer one challenge differently each time.
    fn digest(&self, challenge: &Challenge, one: &Verification) -> Digest {
        let (epc, tid) = (one.tag.epc().as_bytes(), one.tid.as_deref().unwrap_or_default());
        let head = [epc.len() as u8, tid.len() as u8, one.verdict as u8, one.simulated.into()];
        let mac = self
            .signer
            .mac(Purpose::Answer, &[&challenge.mac, &head, epc, tid, one.reason.as_bytes()]);
        *mac.first_chunk().expect("a MAC is longer")
    }
}

/// A card is no tag, and a private tag's EPC is a secret.
fn visible(
    (view, lists): (&View<'_>, &Lists),
    scope: &Scope,
    epc: &Epc,
) -> Result<Option<Record>, Error> {
    let is_in_scope = scope.is_everything()
        || scope.prefixes.iter().any(|prefix| prefix.matches(epc.as_bytes()))
        || lists.find(epc).any(|(pallet, _)| scope.shipments.contains(&pallet.shipment.name));
    let record = if is_in_scope { view.get(epc)? } else { None };
    Ok(record.filter(|it| !is_card(it.scheme) && !it.scheme.about().hides_identity))
}

fn on_wire(kind: &Kind) -> wire::Kind {
    wire::Kind {
        scheme: kind.scheme.name().into(),
        tid_bytes: kind.tid_len as u8,
        authenticate: kind.carriers.has(Via::Authenticate)
            && kind.scheme.evidence().suite().is_some(),
    }
}
