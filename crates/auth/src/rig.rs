use std::time::{Duration, SystemTime};

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tagvouch_crypto::{Engine, EngineError, Key};

use crate::bytes::last;
use crate::{
    BackendWork, Context, Evidence, Identity, KeyPair, Outcome, Population, Progress, Refusal,
    Reply, Scheme, Session, Tag, Trace,
};

const TID: &[u8] = b"\xE2\xC0\x68\x92\x20\x00\x00\x00\x00\x00\x00\x01";

/// Runs a scheme once, in memory, between an honest tag on `engine` and a back end of `population`
/// tags. The same arguments give the same trace.
pub fn run(
    scheme: &'static dyn Scheme,
    population: usize,
    engine: Box<dyn Engine>,
) -> Result<(Outcome, Trace), EngineError> {
    // A tag that shows its EPC is looked up, so the others would change nothing.
    let population = if scheme.about().hides_identity { population } else { 1 };
    Rig::new(scheme, population, engine, 0)?.run()
}

/// A tag and a back end that has enrolled it, joined in memory.
#[derive(Debug)]
pub struct Rig {
    /// The tag. Put another in its place to see how that fares.
    pub tag: Tag,
    pub backend: Population,
    /// The time that the verifier sees.
    pub time: SystemTime,
    scheme: &'static dyn Scheme,
    epc: Vec<u8>,
    tid: Vec<u8>,
    key: Key,
    rng: StdRng,
}

impl Rig {
    /// Enrols `population` tags, at least one, with keys drawn from `seed`, and personalises the last.
    pub fn new(
        scheme: &'static dyn Scheme,
        population: usize,
        engine: Box<dyn Engine>,
        seed: u64,
    ) -> Result<Self, EngineError> {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut backend = Population::new(scheme, population.max(1));
        let mut secret = vec![0; scheme.key_len()];
        rng.fill_bytes(&mut secret);
        let mut enrol = |serial: usize| {
            rng.fill_bytes(&mut secret[scheme.shared_key_len()..]);
            let key = Key::new(&secret).expect("a scheme's key length is a valid one");
            let epc: [u8; 12] = last(&serial.to_be_bytes());
            backend.push(&epc, &key);
            (epc, key)
        };
        let (epc, key) = (2..=population).fold(enrol(1), |_, serial| enrol(serial));
        let rig = Self::for_tag(scheme, &key, Identity { epc: &epc, tid: TID }, engine)?;
        backend.key_pairs = rig.backend.key_pairs.clone();
        Ok(Self { backend, rng, ..rig })
    }

    /// Enrols and personalises one given tag.
    pub fn for_tag(
        scheme: &'static dyn Scheme,
        key: &Key,
        identity: Identity<'_>,
        engine: Box<dyn Engine>,
    ) -> Result<Self, EngineError> {
        let tag = Tag::new(scheme, key, identity, engine)?;
        let mut backend = Population::new(scheme, 1);
        backend.push(identity.epc, key);
        backend.key_pairs = KeyPair::derive(scheme, 1, key).into_iter().collect();
        Ok(Self {
            tag,
            backend,
            time: SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000),
            scheme,
            epc: identity.epc.into(),
            tid: identity.tid.into(),
            key: key.clone(),
            rng: StdRng::seed_from_u64(0),
        })
    }

    /// Who the tag is enrolled as.
    pub fn identity(&self) -> Identity<'_> {
        Identity { epc: &self.epc, tid: &self.tid }
    }

    /// Replaces the tag with a copy as it was on the day of its enrolment.
    pub fn personalise(&mut self, engine: Box<dyn Engine>) -> Result<(), EngineError> {
        self.tag = Tag::new(self.scheme, &self.key, self.identity(), engine)?;
        Ok(())
    }

    /// Draws challenges and the tag's randomness from another seed from now on.
    pub fn reseed(&mut self, seed: u64) {
        self.rng = StdRng::seed_from_u64(seed);
    }

    /// Runs the scheme from start to end.
    pub fn run(&mut self) -> Result<(Outcome, Trace), EngineError> {
        if let Evidence::Stored { words, tid_words } = self.scheme.evidence() {
            let reads = [tid_words, words].into_iter().filter(|&words| words > 0);
            return Ok(self.read(reads.map(usize::from).collect()));
        }
        let mut work = Vec::new();
        let mut progress = self.begin();
        loop {
            let (session, request) = match progress {
                Progress::Send(session, request) => (session, request),
                Progress::Done(outcome, mut trace) => {
                    trace.exchanges.iter_mut().zip(work).for_each(|(to, work)| to.work = work);
                    return Ok((outcome, trace));
                }
            };
            let (answer, done) = self.tag.hear(request.step, &request.message, &mut self.rng);
            work.push(done);
            progress = match answer {
                Ok(answer) => self.reply(session, Reply::Answer(&answer)),
                Err(Refusal::Engine(error)) => return Err(error),
                Err(_) => self.reply(session, Reply::Refused),
            };
        }
    }

    /// Starts a run whose messages the caller carries.
    pub fn begin(&mut self) -> Progress {
        let (epc, tid) = (self.epc.clone(), self.tid.clone());
        let progress =
            Session::begin(self.scheme, Identity { epc: &epc, tid: &tid }, self.context());
        progress.expect("a population serves its own scheme")
    }

    /// Goes on with such a run.
    pub fn reply(&mut self, session: Session, reply: Reply<'_>) -> Progress {
        session.handle_reply(reply, self.context()).expect("a population serves its own scheme")
    }

    fn context(&mut self) -> Context<'_> {
        Context { backend: &mut self.backend, rng: &mut self.rng, time: self.time }
    }

    fn read(&self, reads: Vec<usize>) -> (Outcome, Trace) {
        let check = self.scheme.check(&self.key, self.identity(), &[], self.tag.stored());
        let (verdict, reason) = check.verdict(self.scheme);
        let backend = BackendWork { look_ups: 1, trials: 1, ..BackendWork::default() };
        let epc = Some(self.epc.clone());
        let outcome = Outcome { verdict, reason: reason.into(), epc, warning: None };
        (outcome, Trace { reads, backend, ..Trace::default() })
    }
}
