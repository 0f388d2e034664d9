//! What verifier halves are written with.

use std::time::{Duration, SystemTime};

use crate::bytes::same;
use crate::{
    BackendError, BackendWork, Check, Context, Enrolled, Evidence, Identity, Member, Population,
    Scheme,
};

/// What a verifier half works with during one step. It notes the back end's work.
pub struct Verifier<'a> {
    pub(crate) scheme: &'static dyn Scheme,
    pub(crate) context: Context<'a>,
    /// The EPC that the tag showed, or for a private scheme the one that was found.
    pub(crate) epc: &'a mut Option<Vec<u8>>,
    pub(crate) tid: &'a [u8],
    pub(crate) work: &'a mut BackendWork,
    /// For the outcome, if this step ends the run.
    pub(crate) warning: &'a mut Option<String>,
}

/// What a verifier half does next.
pub struct Step(pub(crate) Action);

pub(crate) enum Action {
    Ask {
        message: Vec<u8>,
        answer_len: usize,
        then: Rest,
    },
    /// The tag has passed, whatever becomes of this last message.
    Tell {
        message: Vec<u8>,
        reason: &'static str,
    },
    Pass(&'static str),
}

/// The rest of a verifier half, given the answer that it waits for.
pub(crate) type Rest = Box<dyn FnOnce(&mut Verifier<'_>, &[u8]) -> Result<Step, Stop> + Send>;

/// Why a run ends without the tag passing.
#[derive(Debug, derive_more::From)]
pub enum Stop {
    /// The answer is complete and wrong.
    Wrong(&'static str),
    /// The answer counts neither for nor against the tag.
    Unusable(&'static str),
    /// No enrolled tag fits.
    Unknown(&'static str),
    #[from]
    Backend(BackendError),
}

pub(crate) const WRONG_ANSWER: &str = "the answer was not made with its key for this challenge";

impl Step {
    /// Sends a message. `then` gets the answer only if it has `answer_len` bytes.
    pub(crate) fn ask(
        message: impl Into<Vec<u8>>,
        answer_len: usize,
        then: impl FnOnce(&mut Verifier<'_>, &[u8]) -> Result<Self, Stop> + Send + 'static,
    ) -> Result<Self, Stop> {
        Ok(Self(Action::Ask { message: message.into(), answer_len, then: Box::new(then) }))
    }

    /// Passes the tag, and sends it the reader's proof.
    pub(crate) fn tell(message: impl Into<Vec<u8>>, reason: &'static str) -> Result<Self, Stop> {
        Ok(Self(Action::Tell { message: message.into(), reason }))
    }

    pub(crate) fn pass(reason: &'static str) -> Result<Self, Stop> {
        Ok(Self(Action::Pass(reason)))
    }

    pub(crate) fn checked(check: Check) -> Result<Self, Stop> {
        match check {
            Check::Valid(reason) => Self::pass(reason),
            Check::Wrong(reason) => Err(Stop::Wrong(reason)),
            Check::Unusable(reason) => Err(Stop::Unusable(reason)),
        }
    }
}

/// Stops the run unless the answer is the expected one.
pub(crate) fn require(answer: &[u8], expected: &[u8]) -> Result<(), Stop> {
    same(answer, expected).then_some(()).ok_or(Stop::Wrong(WRONG_ANSWER))
}

impl Verifier<'_> {
    /// The whole verifier half of a scheme that has `challenge` and `check`.
    pub(crate) fn challenge_once(&mut self) -> Result<Step, Stop> {
        let Evidence::Computed { answer_len, .. } = self.scheme.evidence() else {
            return Err(Stop::Unusable("a tag of this scheme is read, not challenged"));
        };
        let (tag, challenge) = (self.claimed()?, self.scheme.challenge(self.context.rng));
        Step::ask(challenge.clone(), answer_len, move |verifier, answer| {
            let identity = Identity { epc: &tag.epc, tid: verifier.tid };
            Step::checked(verifier.scheme.check(&tag.key, identity, &challenge, answer))
        })
    }

    pub(crate) fn random<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.context.rng.fill_bytes(&mut bytes);
        bytes
    }

    pub(crate) fn since_epoch(&self) -> Duration {
        self.context.time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }

    /// The tag that the run is about, whose key will be tried.
    pub(crate) fn claimed(&mut self) -> Result<Enrolled, Stop> {
        self.work.trials += 1;
        self.reload()
    }

    /// The tag that the run is about, with its present state.
    pub(crate) fn reload(&mut self) -> Result<Enrolled, Stop> {
        self.work.look_ups += 1;
        let tag = self.context.backend.get(self.epc.as_deref().unwrap_or_default())?;
        tag.ok_or(Stop::Unknown("its EPC is not enrolled"))
    }

    pub(crate) fn population(&mut self) -> Result<&mut Population, Stop> {
        Ok(self.context.backend.population(self.scheme)?)
    }

    /// Finds a private tag by one of its [`handles`](Scheme::handles).
    pub(crate) fn look_up<T>(
        &mut self,
        handle: &[u8],
        fits: impl Fn(Member<'_>) -> Option<T>,
    ) -> Result<(Enrolled, T), Stop> {
        let candidates = self.population()?.look_up(handle);
        self.work.look_ups += 1;
        self.work.trials += candidates.len() as u64;
        self.choose(candidates, fits)
    }

    /// Finds a private tag by trying every one, so that the time does not tell which it is.
    pub(crate) fn search<T>(
        &mut self,
        fits: impl Fn(Member<'_>) -> Option<T> + Sync,
    ) -> Result<(Enrolled, T), Stop> {
        let population = &*self.population()?;
        let fitting = |at: &usize| fits(population.member(*at)).is_some();
        let candidates = population.in_parallel(|part| part.filter(fitting).collect());
        self.work.trials += population.len() as u64;
        self.choose(candidates, fits)
    }

    /// Makes the one candidate that fits the tag that the run is about.
    pub(crate) fn choose<T>(
        &mut self,
        candidates: Vec<usize>,
        fits: impl Fn(Member<'_>) -> Option<T>,
    ) -> Result<(Enrolled, T), Stop> {
        let population = &*self.population()?;
        let members = candidates.into_iter().map(|at| population.member(at));
        let mut fitting = members.filter_map(|member| Some((member, fits(member)?)));
        let (member, found) = fitting.next().ok_or(NO_MATCH)?;
        if fitting.next().is_some() {
            return Err(Stop::Unusable("several enrolled tags share its key"));
        }
        let tag = member.to_enrolled();
        *self.epc = Some(tag.epc.clone());
        Ok((tag, found))
    }

    /// Returns once the state would survive a crash.
    pub(crate) fn store(&mut self, tag: &Enrolled, state: &[u8]) -> Result<(), Stop> {
        let stored = self.try_store(tag, state)?;
        stored.then_some(()).ok_or(Stop::Unusable("another reader changed its state meanwhile"))
    }

    /// Stores a state that another run may as well have overtaken.
    pub(crate) fn try_store(&mut self, tag: &Enrolled, state: &[u8]) -> Result<bool, Stop> {
        self.work.stores += 1;
        Ok(self.context.backend.store(tag, state)?)
    }
}

pub(crate) const NO_MATCH: Stop = Stop::Unknown("its answer matches no enrolled key");
