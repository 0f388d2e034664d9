//! One maker's verifier API. Nothing that it says is trusted beyond its own tags' verdicts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tagvouch_auth::{Carriers, Scheme, TID};
use tagvouch_delivery::{SinkError, WebClient};
use tagvouch_model::Kind;
use tagvouch_reader::Enquiry;
use tagvouch_text::safe::for_terminal;
use tagvouch_verify::{Catalogue, Fault, Issued, Listing, MakerNews, Reply, Ruling, is_one_step};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep, timeout_at};

use crate::partners::wire::{self, Hex, HexEpc, MOST_TAGS};

/// How long a call is tried for. A repeat is safe, since the maker knows it for one.
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// As often as a reader's own challenges are replaced.
const CHALLENGE_PERIOD: Duration = Duration::from_millis(250);
/// A revocation takes up to this long to reach a tag that stands in the field.
const CATALOGUE_PERIOD: Duration = Duration::from_secs(1);
/// Questions are gathered for this long, so that a busy field makes few requests.
const GATHERING: Duration = Duration::from_millis(20);
/// Well under the connections that a verifier takes from one address.
const MOST_CALLS: usize = 16;
const MOST_TEXT_CHARS: usize = 256;
/// In bytes, of a TID that a reader is asked for.
const LONGEST_TID: u8 = 64;
const MOST_PRODUCTS: usize = 256;

pub(super) struct Client {
    web: WebClient,
    news: watch::Sender<Arc<MakerNews>>,
    calls: Semaphore,
}

/// What the questions of one request have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Request {
    LookUp,
    Answers { challenge: Option<Arc<str>>, is_simulated: bool },
}

impl Client {
    pub(super) fn new(web: WebClient, news: watch::Sender<Arc<MakerNews>>) -> Self {
        Self { web, news, calls: Semaphore::new(MOST_CALLS) }
    }

    pub(super) async fn follow_catalogue(self: Arc<Self>) {
        loop {
            match self.call("/v1/catalogue", None::<&()>).await.and_then(catalogue) {
                Ok(catalogue) => self.change(|news| news.catalogue = Some(catalogue.into())),
                // Once there is one, it is the challenges that tell whether the maker is there.
                Err(fault) if self.news.borrow().catalogue.is_none() => {
                    self.change(|news| news.fault = Some(fault));
                }
                Err(_) => {}
            }
            sleep(CATALOGUE_PERIOD).await;
        }
    }

    pub(super) async fn renew_challenges(self: Arc<Self>) {
        let _ = self.news.subscribe().wait_for(|news| news.catalogue.is_some()).await;
        let mut ticks = interval(CHALLENGE_PERIOD);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let renewed =
                try_join_all(self.schemes().into_iter().map(|it| self.challenge(it))).await;
            self.change(|news| {
                news.fault = renewed.as_ref().err().cloned();
                news.challenges = renewed.unwrap_or_default();
            });
        }
    }

    pub(super) async fn serve(self: Arc<Self>, mut queue: mpsc::UnboundedReceiver<Enquiry>) {
        let (mut requests, mut gathered) = (JoinSet::new(), Vec::new());
        while queue.recv_many(&mut gathered, usize::MAX).await > 0 {
            for (request, mut enquiries) in gathered.drain(..).into_group_map_by(Request::of) {
                while !enquiries.is_empty() {
                    let part = enquiries.drain(..enquiries.len().min(MOST_TAGS)).collect();
                    requests.spawn(self.clone().ask(request.clone(), part));
                }
            }
            sleep(GATHERING).await;
            while requests.try_join_next().is_some() {}
        }
    }

    /// Those that have a message. If none has, `tid` gives an id under which to post.
    fn schemes(&self) -> Vec<&'static dyn Scheme> {
        let catalogue = self.news.borrow().catalogue.clone();
        let schemes = catalogue.iter().flat_map(|it| &it.kinds).map(|kind| kind.scheme);
        let computed = schemes.filter(|scheme| scheme.evidence().suite().is_some());
        let computed = Vec::from_iter(computed.unique_by(|scheme| scheme.name()));
        if computed.is_empty() { vec![TID] } else { computed }
    }

    async fn challenge(&self, scheme: &'static dyn Scheme) -> Result<Issued, Fault> {
        let request = wire::ChallengeRequest { scheme: scheme.name().into() };
        let wire::Challenge { id, message, .. } =
            self.call("/v1/challenges", Some(&request)).await?;
        // A reader must not be made to send its tags anything but this scheme's challenge.
        if message.0.len() != scheme.challenge(&mut rand::rng()).len() {
            return Err(format!("its challenge is not one of {}", scheme.name()).into());
        }
        Ok(Issued { scheme, id: id.into(), message: message.0 })
    }

    async fn ask(self: Arc<Self>, request: Request, enquiries: Vec<Enquiry>) {
        let asked = async {
            let waited = timeout_at(Instant::now() + PATIENCE, self.calls.acquire()).await;
            let _turn = waited.or(Err("it has too many of our requests still to answer"))?;
            match request {
                Request::LookUp => self.look_up(&enquiries).await,
                Request::Answers { challenge, is_simulated } => {
                    self.post(challenge, is_simulated, &enquiries).await
                }
            }
        };
        match asked.await {
            Ok(replies) => {
                enquiries.into_iter().zip(replies).for_each(|(it, reply)| it.reply(reply))
            }
            Err(fault) => enquiries.into_iter().for_each(|it| it.reply(Err(fault.clone()))),
        }
    }

    async fn look_up(&self, enquiries: &[Enquiry]) -> Result<Vec<Result<Reply, Fault>>, Fault> {
        let epcs = || enquiries.iter().map(|enquiry| enquiry.question().epc);
        let request = wire::LookUps { epcs: epcs().map(HexEpc).collect() };
        let wire::Listings { tags } = self.call("/v1/tags", Some(&request)).await?;
        let tags = HashMap::<_, _>::from_iter(tags.iter().map(|tag| (tag.epc.0, tag)));
        let listing = |tag: &&wire::Listing| {
            let label = tag.label.as_deref().map(cut_short);
            Ok(Listing { kind: kind(&tag.kind)?, label, revoked: tag.revoked })
        };
        Ok(epcs().map(|epc| tags.get(&epc).map(listing).transpose().map(Reply::Listing)).collect())
    }

    async fn post(
        &self,
        challenge: Option<Arc<str>>,
        simulated: bool,
        enquiries: &[Enquiry],
    ) -> Result<Vec<Result<Reply, Fault>>, Fault> {
        let any = || {
            let news = self.news.borrow();
            let newest = news.challenges.first().map(|issued| issued.id.clone());
            newest.ok_or_else(|| news.fault.clone().unwrap_or("it gives no challenge".into()))
        };
        let tags = enquiries.iter().map(Enquiry::question).map(|question| {
            let shown = question.shown.clone().unwrap_or_default();
            let [tid, response] = [shown.tid, shown.response].map(|bytes| bytes.map(Hex));
            wire::Answer {
                epc: HexEpc(question.epc),
                tid,
                response,
                only_alarms: shown.only_alarms,
            }
        });
        let challenge = challenge.map_or_else(any, Ok)?.to_string();
        let request = wire::Answers { challenge, tags: tags.collect(), simulated };
        let wire::Rulings { verifications } = self.call("/v1/answers", Some(&request)).await?;
        if !verifications.iter().map(|it| it.epc.0).eq(request.tags.iter().map(|it| it.epc.0)) {
            return Err("its verdicts are not on the tags that it was sent".into());
        }
        let ruling = |wire::Ruling { verdict, reason, cause, .. }| {
            let verdict = verdict.parse().or(Err("it gives a verdict that we do not know"))?;
            let cause = cause.and_then(|cause| cause.parse().ok());
            Ok(Reply::Ruling(Ruling::new(verdict, cut_short(&reason), cause)))
        };
        Ok(verifications.into_iter().map(ruling).collect())
    }

    async fn call<T: DeserializeOwned>(
        &self,
        route: &str,
        body: Option<&impl Serialize>,
    ) -> Result<T, Fault> {
        let body = body.map(|body| serde_json::to_string(body).expect("its keys are all text"));
        let (deadline, mut fault) = (Instant::now() + PATIENCE, None);
        while let Ok(outcome) = timeout_at(deadline, self.web.call(route, body.clone())).await {
            match outcome {
                Ok(reply) => {
                    let is_no_verifier =
                        |_| format!("its reply to {route} is not a verifier's").into();
                    return serde_json::from_slice(&reply).map_err(is_no_verifier);
                }
                Err(error) => {
                    let is_final = !matches!(error, SinkError::Unavailable { .. });
                    fault = Some(for_terminal(&error.to_string()).into());
                    if is_final || Instant::now() + RETRY_PAUSE >= deadline {
                        break;
                    }
                    sleep(RETRY_PAUSE).await;
                }
            }
        }
        Err(fault.unwrap_or_else(|| format!("no reply within {} s", PATIENCE.as_secs()).into()))
    }

    fn change(&self, change: impl FnOnce(&mut MakerNews)) {
        self.news.send_modify(|news| change(Arc::make_mut(news)));
    }
}

impl Request {
    fn of(enquiry: &Enquiry) -> Self {
        enquiry.question().shown.as_ref().map_or(Self::LookUp, |shown| Self::Answers {
            challenge: shown.challenge.clone(),
            is_simulated: enquiry.is_simulated,
        })
    }
}

/// Kinds of tag that only a later release knows are left out. Their tags say so.
fn catalogue(
    wire::Catalogue { kinds, products, revision }: wire::Catalogue,
) -> Result<Catalogue, Fault> {
    let products: Result<Vec<_>, _> = products.iter().map(|product| product.parse()).collect();
    let products = products.ok().filter(|products| products.len() <= MOST_PRODUCTS);
    let kinds = kinds.iter().filter_map(|it| kind(it).ok());
    Ok(Catalogue {
        kinds: kinds.filter(|kind| is_one_step(kind.scheme)).collect(),
        products: products.ok_or("its catalogue is not a verifier's")?,
        revision: revision.into(),
    })
}

fn kind(wire::Kind { scheme, tid_bytes, authenticate }: &wire::Kind) -> Result<Kind, Fault> {
    let unknown = "it names a scheme that this release of tagvouch lacks";
    let scheme = tagvouch_auth::scheme(scheme).ok_or(unknown)?;
    let needs_mailbox = !authenticate && scheme.evidence().suite().is_some();
    Ok(Kind {
        scheme,
        carriers: if needs_mailbox { Carriers::Mailbox } else { Carriers::Authenticate },
        tid_len: usize::from(*tid_bytes.min(&LONGEST_TID)),
    })
}

/// No database takes a zero byte, and no event should be huge.
fn cut_short(text: &str) -> String {
    text.chars().filter(|it| *it != '\0').take(MOST_TEXT_CHARS).collect()
}
