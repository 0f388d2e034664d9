//! One run with one tag, while it waits for the reader.

use std::time::{Duration, Instant};

use rand::RngExt;
use rand::rngs::StdRng;
use tagvouch_auth::{Request, Scheme, Session, Via};
use tagvouch_gen2::Epc;

use super::exchange::{Exchange, Turn};
use crate::judge::{Finding, Problem, compare_tid};
use crate::wish::Wishes;
use crate::{OrderId, Results};

/// An order that lets its tag pass this often does not fit it. Fewer would blame it for a clone
/// beside it, or for a lost reply.
const MOST_PASSES: u8 = 4;

pub(super) struct Dialogue {
    pub(super) about: Subject,
    pub(super) session: Session,
    exchange: Exchange,
    pub(super) deadline: Instant,
    /// Whether the reader has confirmed its order.
    pub(super) is_placed: bool,
    passes: u8,
    /// `None` while its order is out.
    pub(super) heard: Option<Heard>,
}

pub(super) enum Heard {
    Answer(Vec<u8>),
    Refused,
    /// What to conclude, unless the tag has passed already.
    Nothing(Finding),
}

/// Whom a run is with.
pub(crate) struct Subject {
    pub(crate) shown: Epc,
    pub(crate) scheme: &'static dyn Scheme,
    /// The run's latest order.
    pub(crate) order: OrderId,
    /// The TID that the tag showed.
    pub(crate) tid: Option<Vec<u8>>,
    pub(super) enrolled_tid: Vec<u8>,
    pub(super) via: Via,
    /// How long each message's answer counts.
    pub(super) lifetime: Duration,
    /// Whether a longer EPC in the field starts with its own.
    pub(super) has_longer_namesake: bool,
    pub(super) is_recheck: bool,
    /// Whether an order of this run has reached the tag.
    pub(super) has_begun: bool,
    /// Whether its order let it pass, as one would a copy on an ordinary chip.
    pub(crate) was_passed_over: bool,
    pub(super) polls: u32,
}

impl Subject {
    pub(super) fn is_private(&self) -> bool {
        self.scheme.about().hides_identity
    }

    /// Whether a step may have to load keys, search them or store a state.
    pub(super) fn may_be_slow(&self) -> bool {
        self.is_private() || self.scheme.about().keeps_state
    }
}

impl Dialogue {
    pub(super) fn send(
        now: Instant,
        (about, session, request): (Subject, Session, Request),
        rng: &mut StdRng,
        wishes: &mut Wishes,
    ) -> Self {
        let tid_words = if request.step == 0 { about.enrolled_tid.len() as u16 / 2 } else { 0 };
        let exchange = match about.via {
            Via::Mailbox => Exchange::mailbox(request, rng.random(), tid_words),
            _ => Exchange::authenticate(&request, about.scheme.evidence(), tid_words),
        };
        let deadline = now + about.lifetime;
        let mut run =
            Self { about, session, exchange, deadline, is_placed: false, passes: 0, heard: None };
        run.place(wishes);
        run
    }

    /// Whether the next step must find the tag among the scheme's keys.
    pub(super) fn needs_search(&self) -> bool {
        let is_answered = matches!(&self.heard, Some(Heard::Answer(answer)) if !answer.is_empty());
        is_answered && self.about.is_private() && self.about.scheme.lattice().is_none()
    }

    fn place(&mut self, wishes: &mut Wishes) {
        let Subject { shown, has_longer_namesake, .. } = self.about;
        self.about.order = self.exchange.place(shown, has_longer_namesake, wishes);
        self.is_placed = false;
        self.passes = 0;
    }

    pub(super) fn handle_results(
        &mut self,
        now: Instant,
        results: &Results<'_>,
        wishes: &mut Wishes,
    ) {
        let was_polling = self.exchange.is_polling();
        let (tid, turn) = self.exchange.handle(results);
        let impostor = tid.and_then(|tid| compare_tid(tid, &self.about.enrolled_tid));
        self.about.has_begun = true;
        if was_polling && matches!(turn, Turn::NotReady) {
            self.about.polls += 1;
            self.passes = 0;
            return;
        }
        if was_polling && matches!(turn, Turn::Overwritten) {
            return self.count_pass(wishes);
        }
        wishes.withdraw(self.about.order);
        self.about.tid = tid.map(Vec::from).or(self.about.tid.take());
        self.heard = Some(match (impostor, turn) {
            (Some(finding), _) => Heard::Nothing(finding),
            (_, Turn::Answer(answer)) => Heard::Answer(answer),
            (_, Turn::Refused) => Heard::Refused,
            (_, Turn::Failed(problem)) => Heard::Nothing(Finding::NoAnswer(problem)),
            (_, Turn::NotReady | Turn::Overwritten) => {
                self.about.polls += 1;
                return self.place(wishes);
            }
            (_, Turn::NextPiece) => {
                self.deadline = now + self.about.lifetime;
                return self.place(wishes);
            }
        });
    }

    pub(super) fn count_pass(&mut self, wishes: &mut Wishes) {
        self.passes += 1;
        if self.passes == MOST_PASSES {
            self.blame_passes(wishes);
        }
    }

    /// A tag that was not even seen has not failed.
    pub(super) fn expire(&mut self, link_delay: Duration, wishes: &mut Wishes) {
        let late = Problem::Late { link_delay, lifetime: self.about.lifetime };
        if self.passes > 0 {
            self.blame_passes(wishes);
        } else if self.exchange.is_polling() {
            self.give_up(Finding::NoAnswer(late), wishes);
        } else {
            self.give_up(Finding::NotAsked, wishes);
        }
    }

    fn blame_passes(&mut self, wishes: &mut Wishes) {
        self.about.was_passed_over = true;
        let problem = match self.about.via {
            _ if self.exchange.is_polling() => Problem::Unusable("its mailbox was overwritten"),
            Via::Mailbox => Problem::Unusable("it shows no mailbox marker"),
            _ => Problem::NotRun,
        };
        self.give_up(Finding::NoAnswer(problem), wishes);
    }

    pub(super) fn give_up(&mut self, finding: Finding, wishes: &mut Wishes) {
        wishes.withdraw(self.about.order);
        self.heard = Some(Heard::Nothing(finding));
    }
}
