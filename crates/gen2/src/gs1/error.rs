/// Why an EPC is not a GS1 identifier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the EPC is empty")]
    Empty,
    #[error("the header {0:02X} belongs to no supported GS1 scheme")]
    UnknownHeader(u8),
    #[error("not a valid {scheme}: the {field} {problem}")]
    Invalid { scheme: &'static str, field: &'static str, problem: &'static str },
}

/// Why text cannot be encoded as an EPC.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error(
        "expected a tag URI (urn:epc:tag:…), a pure identity URN (urn:epc:id:…), a GS1 Digital \
         Link (https://…/01/…) or an element string, (01)…(21)…"
    )]
    UnknownForm,
    #[error("{0:?} is not a supported scheme; the schemes are {names}", names = super::table::names())]
    UnknownScheme(String),
    /// The text and an option give different values for this part.
    #[error("the URI's {0} is {1}, not {2}")]
    Conflict(&'static str, String, String),
    #[error("{0} holds another kind of identifier")]
    OtherKind(&'static str),
    #[error("a \"+\" scheme has no tag URI")]
    PlusTagUri,
    #[error("a GTIN has 8, 12, 13 or 14 digits, and nothing else")]
    NotAGtin,
    /// It does not name the right check digit, which would turn a slip into another product.
    #[error("these {0} digits fail the GTIN's check; one is wrong or missing")]
    MistypedGtin(usize),
    #[error("cannot encode as {scheme}: {problem}")]
    Invalid { scheme: &'static str, problem: FieldError },
}

/// What keeps an identifier out of a scheme. A leading `&str` is the field's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FieldError {
    #[error("expected these fields with dots between: {}", .0.join(", "))]
    TooFew(Vec<&'static str>),
    #[error("the {0} cannot hold {1:?}")]
    Character(&'static str, char),
    #[error("the {0} cannot start with 0")]
    LeadingZero(&'static str),
    #[error("the {0} must start with {1}")]
    Start(&'static str, &'static str),
    /// The least, the most and the actual length.
    #[error("the {0} needs {1} to {2} characters, and has {3}")]
    Length(&'static str, usize, usize, usize),
    #[error("the {0} must be {1} digits")]
    Digits(&'static str, usize),
    #[error("the {0} is at most {1}")]
    TooLarge(&'static str, u64),
    #[error("the {0}'s check digit should be {1}")]
    CheckDigit(&'static str, char),
    #[error("an EPC names one object, so the {0} needs a serial")]
    NoSerial(&'static str),
    #[error("the {0} must be 6 to 12 digits")]
    PrefixLength(&'static str),
    /// A classic scheme cannot split a Digital Link's key.
    #[error("it needs the length of the company prefix, 6 to 12 digits")]
    NoPrefixLength,
    #[error("the filter must be 0 to {0}")]
    Filter(u8),
    #[error("it has no filter value")]
    NoFilter,
    #[error("{0} is not a date as YYMMDD")]
    Date(String),
    #[error("it needs a Digital Link with a date, such as ?17=271231")]
    NoDate,
    #[error("it has no place for AI {0}; remove that")]
    ExtraAi(String),
    #[error("it holds a host name, but no path before the key")]
    Path,
    #[error("a % needs two hex digits after it; write % itself as %25")]
    Escape,
}

/// What is wrong with a field's bits. One byte, so that it costs the fast path nothing.
#[derive(Debug, Clone, Copy)]
pub(super) enum Problem {
    CutShort,
    OutOfRange,
    Partition,
    Character,
    Length,
    CheckDigit,
    NotZero,
}

/// A [`Problem`] and the field that has it.
pub(super) struct Fault(&'static str, Problem);

impl Problem {
    pub(super) fn at(self, field: &'static str) -> Fault {
        Fault(field, self)
    }
}

impl Fault {
    #[cold]
    pub(super) fn in_scheme(self, scheme: &'static str) -> DecodeError {
        let problem = match self.1 {
            Problem::CutShort => "is cut short by the end of the EPC",
            Problem::OutOfRange => "is out of range",
            Problem::Partition => "has the undefined partition 7",
            Problem::Character => "has a character that is not allowed there",
            Problem::Length => "is too short or too long",
            Problem::CheckDigit => "has a wrong check digit",
            Problem::NotZero => "is not all zero bits",
        };
        DecodeError::Invalid { scheme, field: self.0, problem }
    }
}

/// Fails with `problem` unless the condition holds.
#[inline]
pub(super) fn require(condition: bool, problem: Problem) -> Result<(), Problem> {
    if condition { Ok(()) } else { Err(problem) }
}
