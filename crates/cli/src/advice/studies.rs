use tagvouch_studies::lattice::SynthesisError;
use tagvouch_studies::{firmware, reader_bench};

use super::Advice;

pub(super) fn firmware(error: &firmware::Error) -> Advice {
    use firmware::Error::{NotAlone, NotCompiled, NotForMarc4, UnknownKind};
    match error {
        UnknownKind(_) => {
            Advice::bad_usage("name qForth .scr, C .c and assembly .S, or add --chip")
        }
        NotCompiled(_) => Advice::bad_usage("drop what follows --"),
        NotAlone(_) | NotForMarc4(_) => Advice::BAD_USAGE,
        _ => Advice::default(),
    }
}

pub(super) fn synthesis(error: &SynthesisError) -> Advice {
    match error {
        SynthesisError::RomTooLarge => Advice::bad_usage("add --logic-only"),
        SynthesisError::NoCore(_) => Advice::BAD_USAGE,
        _ => Advice::default(),
    }
}

pub(super) fn reader_bench(error: &reader_bench::Error) -> Advice {
    match error {
        reader_bench::Error::NotRestored { epc, data, .. } => Advice::new(format!(
            "put it back with `tagvouch tag write READER --epc {epc} --data {data}`"
        )),
        reader_bench::Error::Start(error) => super::of(error),
        _ => Advice::default(),
    }
}
