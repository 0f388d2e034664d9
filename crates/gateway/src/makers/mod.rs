//! The receiver's side of the verifier API: the makers that judge tags whose keys are not here.

mod client;

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use tagvouch_delivery::{ConfigError, WebClient};
use tagvouch_gen2::EpcPrefix;
use tagvouch_reader::MakerWiring;
use tagvouch_text::safe;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use zeroize::Zeroizing;

use client::Client;

/// Each has a share of every reader's few orders.
const MOST_MAKERS: usize = 64;

/// A maker's verifier, and the tags that it is to judge.
#[derive(Clone, PartialEq, derive_more::Debug)]
pub struct Maker {
    /// Where its API is, without `/v1`.
    #[debug(skip)]
    pub url: String,
    /// With none, it gets the tags that no other maker does.
    pub prefixes: Vec<EpcPrefix>,
    /// The token that it has given us.
    #[debug(skip)]
    pub token: Zeroizing<String>,
    /// The CAs that vouch for its certificate, if the system's do not.
    pub ca: Option<PathBuf>,
}

/// Why a list of makers cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("the verifier {}: {problem}", safe::address(url))]
pub struct MakerError {
    /// The place in the list of the one that is at fault.
    pub index: usize,
    url: String,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("a gateway has at most {MOST_MAKERS} makers")]
    TooMany,
    #[error("an earlier one has no prefix either; only one may judge all other tags")]
    SecondDefault,
    #[error("the prefix {0} is given twice")]
    SamePrefix(EpcPrefix),
    #[error(transparent)]
    Settings(ConfigError),
}

/// Keeps fresh challenges from each maker, and puts the readers' questions to them, until dropped.
#[derive(Debug, Default)]
pub struct Makers {
    wirings: Vec<MakerWiring>,
    /// Each maker's address, and the fault that has last been told.
    told: Vec<(String, parking_lot::Mutex<Option<Arc<str>>>)>,
    _tasks: JoinSet<()>,
}

impl Makers {
    /// Finds the faults that [`start`](Self::start) would, and calls nobody.
    pub fn check(makers: &[Maker]) -> Result<(), MakerError> {
        clients(makers).map(drop)
    }

    /// Returns when each has answered, or has failed to: within a few seconds.
    pub async fn start(makers: &[Maker]) -> Result<Self, MakerError> {
        let (mut wirings, mut told, mut tasks) = (Vec::new(), Vec::new(), JoinSet::new());
        for (maker, web) in makers.iter().zip(clients(makers)?) {
            let ((sender, news), (enquiries, queue)) =
                (watch::channel(Arc::default()), mpsc::unbounded_channel());
            let client = Arc::new(Client::new(web, sender));
            tasks.spawn(client.clone().follow_catalogue());
            tasks.spawn(client.clone().renew_challenges());
            tasks.spawn(client.serve(queue));
            wirings.push(MakerWiring { prefixes: maker.prefixes_or_all(), news, enquiries });
            told.push((safe::address(&maker.url), None.into()));
        }
        for wiring in &wirings {
            let mut news = wiring.news.clone();
            let _ = news.wait_for(|news| news.fault.is_some() || !news.challenges.is_empty()).await;
        }
        Ok(Self { wirings, told, _tasks: tasks })
    }

    /// For each reader's [`Beside`](crate::Beside).
    pub fn wirings(&self) -> Vec<MakerWiring> {
        self.wirings.clone()
    }

    /// Where the tags lie that the makers have said they judge.
    pub fn products(&self) -> Vec<EpcPrefix> {
        let catalogues = self.wirings.iter().filter_map(|it| it.news.borrow().catalogue.clone());
        catalogues.flat_map(|catalogue| catalogue.products.clone()).collect()
    }

    /// Each maker's address, and whether it answers.
    pub fn states(&self) -> impl Iterator<Item = (&str, bool)> {
        let state = |wiring: &MakerWiring| wiring.news.borrow().fault.is_none();
        self.told.iter().zip(&self.wirings).map(move |((url, _), wiring)| (&url[..], state(wiring)))
    }

    /// Which makers have failed or come back since the last call, in an operator's words.
    pub fn news(&self) -> Vec<String> {
        let news = self.told.iter().zip(&self.wirings).filter_map(|((url, told), wiring)| {
            let fault = wiring.news.borrow().fault.clone();
            let was_down = std::mem::replace(&mut *told.lock(), fault.clone()).is_some();
            match fault {
                Some(fault) if !was_down => Some(format!(
                    "the verifier {url} cannot be reached, so its tags are inconclusive: {fault}"
                )),
                None if was_down => Some(format!("the verifier {url} answers again")),
                _ => None,
            }
        });
        news.collect()
    }
}

impl Maker {
    fn prefixes_or_all(&self) -> Vec<EpcPrefix> {
        if self.prefixes.is_empty() { vec![EpcPrefix::default()] } else { self.prefixes.clone() }
    }
}

fn clients(makers: &[Maker]) -> Result<Vec<WebClient>, MakerError> {
    let client = |index: usize| {
        let Maker { url, token, ca, .. } = &makers[index];
        match makers[..=index].iter().flat_map(Maker::prefixes_or_all).duplicates().next() {
            _ if index >= MOST_MAKERS => Err(Problem::TooMany),
            Some(prefix) if prefix.bits() == 0 => Err(Problem::SecondDefault),
            Some(prefix) => Err(Problem::SamePrefix(prefix)),
            None => WebClient::new(url, ca.as_deref(), token).map_err(Problem::Settings),
        }
        .map_err(|problem| MakerError { index, url: url.clone(), problem })
    };
    (0..makers.len()).map(client).collect()
}
