//! Carries the verifier's questions to the makers, and their news and replies back.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tagvouch_gen2::EpcPrefix;
use tagvouch_verify::{Fault, MakerNews, Question, Reply, Verifier};
use tokio::sync::{mpsc, watch};

/// How soon a reply is noticed, in a field that is quiet otherwise.
const LOOK_PERIOD: Duration = Duration::from_millis(5);

type Answered = (Question, Result<Reply, Fault>);

/// What ties a reader to one maker's verifier.
#[derive(Debug, Clone)]
pub struct MakerWiring {
    /// Of the tags that it judges.
    pub prefixes: Vec<EpcPrefix>,
    pub news: watch::Receiver<Arc<MakerNews>>,
    /// Each tag has only a few questions out at a time, which bounds it.
    pub enquiries: mpsc::UnboundedSender<Enquiry>,
}

/// A question on its way. Its reader waits for it, so one that is dropped counts as failed.
pub struct Enquiry {
    pub is_simulated: bool,
    question: Option<Question>,
    replies: mpsc::UnboundedSender<Answered>,
}

pub(super) struct Makers {
    wirings: Vec<MakerWiring>,
    is_simulated: bool,
    replies: (mpsc::UnboundedSender<Answered>, mpsc::UnboundedReceiver<Answered>),
    unanswered: usize,
    next_look: Instant,
}

impl Enquiry {
    pub fn question(&self) -> &Question {
        self.question.as_ref().expect("only a reply takes it")
    }

    pub fn reply(mut self, reply: Result<Reply, Fault>) {
        self.send(reply);
    }

    fn send(&mut self, reply: Result<Reply, Fault>) {
        if let Some(question) = self.question.take() {
            // It fails only if the reader has ended.
            let _ = self.replies.send((question, reply));
        }
    }
}

impl Drop for Enquiry {
    fn drop(&mut self) {
        self.send(Err("the gateway is stopping".into()));
    }
}

impl Makers {
    pub(super) fn new(mut wirings: Vec<MakerWiring>, is_simulated: bool, now: Instant) -> Self {
        wirings.iter_mut().for_each(|wiring| wiring.news.mark_changed());
        Self {
            wirings,
            is_simulated,
            replies: mpsc::unbounded_channel(),
            unanswered: 0,
            next_look: now,
        }
    }

    pub(super) fn exchange(&mut self, (now, time): (Instant, SystemTime), verifier: &mut Verifier) {
        for (id, wiring) in (0..).zip(&mut self.wirings) {
            let news = wiring.news.borrow_and_update();
            if news.has_changed() {
                verifier.handle_maker_news(id, news.clone());
            }
        }
        while let Ok((question, reply)) = self.replies.1.try_recv() {
            self.unanswered -= 1;
            verifier.handle_reply((now, time), question, reply);
        }
        while let Some(question) = verifier.poll_question() {
            let enquiries = &self.wirings[usize::from(question.maker)].enquiries;
            let (is_simulated, replies) = (self.is_simulated, self.replies.0.clone());
            let _ = enquiries.send(Enquiry { is_simulated, question: Some(question), replies });
            self.unanswered += 1;
        }
        self.next_look = now + LOOK_PERIOD;
    }

    /// `None` while no question is out.
    pub(super) fn poll_timeout(&self) -> Option<Instant> {
        (self.unanswered > 0).then_some(self.next_look)
    }
}
