use crate::generated::StatusCode;

/// Why bytes are not a valid message, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{}{} at offset {offset}: {problem}",
    path.join("/"),
    field.map(|field| format!(", field {field},")).unwrap_or_default()
)]
pub struct DecodeError {
    /// The message, then each parameter down to the faulty one.
    pub path: Vec<&'static str>,
    /// The faulty field, if the fault is in one.
    pub field: Option<&'static str>,
    /// Bytes from the start of the message's header.
    pub offset: usize,
    pub problem: Problem,
}

/// What is wrong with a message's bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("the data ends too soon")]
    Truncated,
    /// The length includes the header.
    #[error("type {type_number} claims {length} bytes where {available} are left")]
    BadLength { type_number: u16, length: usize, available: usize },
    /// A parameter has no length field, and a type that would imply none, or the reverse.
    #[error("parameter type {0} is unknown in this encoding, so nothing after it can be read")]
    Unframed(u16),
    #[error("{0} is missing")]
    Missing(&'static str),
    /// Under strict decoding: a parameter that is unknown or has no place here.
    #[error("parameter type {0} is not expected here")]
    Unexpected(u16),
    /// Under strict decoding: a parameter that may stand only once.
    #[error("parameter type {0} may stand here only once")]
    Repeated(u16),
    #[error("parameters are nested deeper than the limit of {}", crate::NESTING_LIMIT)]
    TooDeep,
}

impl DecodeError {
    /// The status with which a reader refuses such a message.
    pub fn status_code(&self) -> StatusCode {
        use StatusCode as Code;
        let (of_message, of_parameter) = match self.problem {
            _ if self.field.is_some() => (Code::M_FIELD_ERROR, Code::P_FIELD_ERROR),
            Problem::Missing(_) => (Code::M_MISSING_PARAMETER, Code::P_MISSING_PARAMETER),
            Problem::Repeated(_) => (Code::M_DUPLICATE_PARAMETER, Code::P_DUPLICATE_PARAMETER),
            Problem::Unexpected(_) => (Code::M_UNEXPECTED_PARAMETER, Code::P_UNEXPECTED_PARAMETER),
            Problem::Unframed(_) => (Code::M_UNKNOWN_PARAMETER, Code::P_UNKNOWN_PARAMETER),
            _ => (Code::M_PARAMETER_ERROR, Code::P_PARAMETER_ERROR),
        };
        if self.path.len() <= 1 { of_message } else { of_parameter }
    }

    pub(crate) fn new(offset: usize, problem: Problem) -> Self {
        Self { path: Vec::new(), field: None, offset, problem }
    }

    pub(crate) fn within(mut self, name: &'static str) -> Self {
        self.path.insert(0, name);
        self
    }
}

/// A value does not fit its field, or a parameter or message its length field.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{place} cannot be encoded: {value} is more than its limit of {limit}")]
pub struct EncodeError {
    pub(crate) place: &'static str,
    pub(crate) value: u64,
    pub(crate) limit: u64,
}
