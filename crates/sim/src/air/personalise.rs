//! Gives each tag its key, or its way of cheating.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tagvouch_auth::{Identity, Rig, Scheme, Tag};
use tagvouch_crypto::{Key, Native};
use tagvouch_gen2::Epc;

use super::processor::{Processor, Program, overhear};
use crate::scenario::Behaviour;
use crate::{EngineKind, TagPlan, WorkLog};

/// Looks up the key of a tag that the scenario gives none.
pub(crate) type KeySource<'a> = dyn FnMut(&Epc, &'static dyn Scheme) -> Option<Key> + 'a;

/// The tag's half of its scheme, if it has one.
pub(super) fn processor(
    plan: &TagPlan,
    seed: u64,
    keys: &mut KeySource<'_>,
    log: &WorkLog,
) -> Option<Processor> {
    let (scheme, chip) = (plan.scheme?, plan.chip.clone());
    // Seeded by EPC, so that a clone and its original agree on the right key.
    let mut random = StdRng::seed_from_u64(seed.rotate_left(48) ^ plan.fingerprint());
    let mut invent = || {
        let mut key = vec![0; scheme.key_len()];
        random.fill_bytes(&mut key);
        Key::new(&key).ok()
    };
    let key = match chip.behaviour {
        Behaviour::WrongKey => invent().and_then(|_right| invent()),
        _ => plan.key.clone().or_else(|| keys(&plan.epc, scheme)).or_else(invent),
    }?;
    let identity = Identity { epc: plan.epc.as_bytes(), tid: &plan.tid };
    let program = match chip.behaviour {
        Behaviour::Replay if plan.computes() => {
            let mut rig = Rig::for_tag(scheme, &key, identity, Box::new(Native)).ok()?;
            let answers = overhear(&mut rig, &mut random);
            Program::Recording(answers, scheme.lattice().map(|_| rig.into()))
        }
        _ => Program::Scheme(Tag::new(scheme, &key, identity, chip.engine.engine()).ok()?),
    };
    let log =
        (chip.engine != EngineKind::Native || !scheme.core_time().is_zero()).then(|| log.clone());
    Some(Processor { scheme, epc: plan.epc, chip, program, log })
}
