use tagvouch_text::safe;

/// Why a file did not give a [`Program`](crate::Program). It prints as `file:line: message`, unless
/// the fault is in the file as a whole.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BuildError(String);

impl BuildError {
    pub(crate) fn whole(message: String) -> Self {
        Self(safe::for_terminal(&message).into())
    }

    pub(super) fn at(file: &str, line: u32, message: String) -> Self {
        Self::whole(format!("{file}:{line}: {message}"))
    }
}
