use std::io::ErrorKind;

use tagvouch_proxy::Error;

use super::Advice;

pub(super) fn advise(error: &Error) -> Advice {
    match error {
        Error::Exposed(_) => {
            Advice::bad_usage("listen on llrp://127.0.0.1 or on llrps://, or add --expose-plain")
        }
        Error::Loop(_) => Advice::bad_usage("choose another with --listen"),
        Error::Recording { cause, .. } if cause.kind() == ErrorKind::AlreadyExists => {
            Advice::new("move it away, or choose another name")
        }
        _ => Advice::default(),
    }
}
