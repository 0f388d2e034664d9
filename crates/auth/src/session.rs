use std::borrow::Cow;
use std::time::SystemTime;

use rand::CryptoRng;

use crate::verifier::{Action, Rest};
use crate::{
    Backend, BackendError, Exchange, Identity, Scheme, Step, Stop, Trace, Verdict, Verifier,
};

/// One run of a verifier half with one tag, waiting for a reply.
///
/// [`begin`](Self::begin) gives the first request. Carry each request to the tag once, and pass
/// what came of it to [`handle_reply`](Self::handle_reply). A session may be dropped at any point:
/// whatever the tag has heard, the back end can still follow it.
#[derive(derive_more::Debug)]
#[debug("Session {{ scheme: {scheme:?}, .. }}")]
pub struct Session {
    scheme: &'static dyn Scheme,
    epc: Option<Vec<u8>>,
    tid: Vec<u8>,
    trace: Trace,
    waiting: Waiting,
}

enum Waiting {
    Answer(usize, Rest),
    Receipt(&'static str),
}

/// What a step may use.
pub struct Context<'a> {
    pub backend: &'a mut dyn Backend,
    /// The source of challenges.
    pub rng: &'a mut dyn CryptoRng,
    /// The host's time, for schemes that send it.
    pub time: SystemTime,
}

/// Where a run stands.
#[derive(Debug)]
pub enum Progress {
    /// The tag must hear this, and the session its reply.
    Send(Session, Request),
    Done(Outcome, Trace),
}

/// A message for the tag.
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
#[debug("Request(step {step}, {} bytes)", message.len())]
pub struct Request {
    /// Its place in the run, from 0.
    pub step: u8,
    /// The message. In some schemes it discloses a key.
    pub message: Vec<u8>,
    /// The length of the answer in bytes; 0 if the tag only accepts or refuses.
    pub answer_len: usize,
}

/// What came of a [`Request`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reply<'a> {
    Answer(&'a [u8]),
    Refused,
    /// Nothing came back in time.
    Lost,
}

/// How a run ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outcome {
    /// [`Verdict::Inconclusive`] means that another run may do better. Revocation is the caller's.
    pub verdict: Verdict,
    /// Why, in an operator's words.
    pub reason: Cow<'static, str>,
    /// The enrolled EPC. For a private scheme, `None` until the tag has been found.
    pub epc: Option<Vec<u8>>,
    /// What an operator should hear of, beyond this tag: a key pair is using up its failure budget.
    pub warning: Option<String>,
}

impl Session {
    /// Starts a run with the tag that shows `identity`, which a private scheme ignores.
    pub fn begin(
        scheme: &'static dyn Scheme,
        identity: Identity<'_>,
        context: Context<'_>,
    ) -> Result<Progress, BackendError> {
        let epc = (!scheme.about().hides_identity).then(|| identity.epc.into());
        let (tid, trace) = (identity.tid.into(), Trace::default());
        let session = Self { scheme, epc, tid, trace, waiting: Waiting::Receipt("") };
        session.take_step(context, |verifier| scheme.begin(verifier))
    }

    /// Goes on with the reply to the last request.
    pub fn handle_reply(
        mut self,
        reply: Reply<'_>,
        context: Context<'_>,
    ) -> Result<Progress, BackendError> {
        if let (Reply::Answer(answer), Some(exchange)) = (reply, self.trace.exchanges.last_mut()) {
            exchange.received_bytes = answer.len();
        }
        let waiting = std::mem::replace(&mut self.waiting, Waiting::Receipt(""));
        self.take_step(context, |verifier| match (waiting, reply) {
            (Waiting::Receipt(reason), _) => Step::pass(reason),
            (Waiting::Answer(len, then), Reply::Answer(answer)) if answer.len() == len => {
                then(verifier, answer)
            }
            (_, Reply::Answer(_)) => Err(Stop::Unusable("the answer has the wrong length")),
            (_, Reply::Refused) => Err(Stop::Unusable("it refused the reader's message")),
            (_, Reply::Lost) => Err(Stop::Unusable("no answer came")),
        })
    }

    fn take_step(
        mut self,
        context: Context<'_>,
        step: impl FnOnce(&mut Verifier<'_>) -> Result<Step, Stop>,
    ) -> Result<Progress, BackendError> {
        let Context { backend, rng, time } = context;
        let mut warning = None;
        let step = step(&mut Verifier {
            scheme: self.scheme,
            context: Context { backend, rng, time },
            epc: &mut self.epc,
            tid: &self.tid,
            work: &mut self.trace.backend,
            warning: &mut warning,
        });
        let (verdict, reason) = match step.map(|step| step.0) {
            Ok(Action::Ask { message, answer_len, then }) => {
                return Ok(self.send(message, answer_len, Waiting::Answer(answer_len, then)));
            }
            Ok(Action::Tell { message, reason }) => {
                return Ok(self.send(message, 0, Waiting::Receipt(reason)));
            }
            Ok(Action::Pass(reason)) => (self.scheme.proves(), reason),
            Err(Stop::Wrong(reason)) => (Verdict::Counterfeit, reason),
            Err(Stop::Unusable(reason)) => (Verdict::Inconclusive, reason),
            Err(Stop::Unknown(reason)) => (Verdict::Unknown, reason),
            Err(Stop::Backend(error)) => return Err(error),
        };
        let reason = match self.scheme.about().shortfall() {
            Some(but) if verdict == Verdict::Identified => format!("{reason}, but {but}").into(),
            _ => reason.into(),
        };
        Ok(Progress::Done(Outcome { verdict, reason, epc: self.epc, warning }, self.trace))
    }

    fn send(mut self, message: Vec<u8>, answer_len: usize, waiting: Waiting) -> Progress {
        let step = self.trace.exchanges.len() as u8;
        self.trace.exchanges.push(Exchange { sent_bytes: message.len(), ..Exchange::default() });
        self.waiting = waiting;
        Progress::Send(self, Request { step, message, answer_len })
    }
}
