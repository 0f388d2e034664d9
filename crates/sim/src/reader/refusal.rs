use std::fmt::Display;

use tagvouch_llrp::DecodeError;
use tagvouch_llrp::types::{
    AirProtocols, Custom, FieldError, LlrpStatus, ParameterError, StatusCode,
};

/// The type of a vendor's message or parameter.
pub(super) const CUSTOM: u16 = 1023;

/// Why a request fails, as the status that its reply carries.
#[derive(Debug)]
pub(super) struct Refusal(Box<LlrpStatus>);

/// A parameter's type, and the number from 0 of one of its fields.
pub(super) type Place = (u16, u16);

impl Refusal {
    pub(super) fn new(code: StatusCode, text: impl Display) -> Self {
        Self(Box::new(LlrpStatus::new(code, text.to_string())))
    }

    /// A field of the message itself is wrong.
    pub(super) fn message_field(field: u16, text: impl Display) -> Self {
        let mut refusal = Self::new(StatusCode::M_FIELD_ERROR, text);
        refusal.0.field_error = Some(FieldError::new(field, StatusCode::A_INVALID));
        refusal
    }

    /// A field of a parameter is wrong.
    pub(super) fn field((parameter, field): Place, text: impl Display) -> Self {
        let mut error = ParameterError::new(parameter, StatusCode::P_FIELD_ERROR);
        error.field_error = Some(FieldError::new(field, StatusCode::A_OUT_OF_RANGE));
        Self::new(StatusCode::M_PARAMETER_ERROR, text).because(error)
    }

    /// A parameter is missing, misplaced or one too many.
    pub(super) fn parameter(parameter: u16, code: StatusCode, text: impl Display) -> Self {
        Self::new(StatusCode::M_PARAMETER_ERROR, text).because(ParameterError::new(parameter, code))
    }

    pub(super) fn unsupported(parameter: u16, what: impl Display) -> Self {
        let text = format!("this reader does not support {what}");
        let error = ParameterError::new(parameter, StatusCode::P_UNSUPPORTED_PARAMETER);
        Self::new(StatusCode::M_UNSUPPORTED_PARAMETER, text).because(error)
    }

    pub(super) fn vendor(custom: &Custom) -> Self {
        let (vendor, subtype) = (custom.vendor_identifier, custom.parameter_subtype);
        Self::unsupported(CUSTOM, format!("parameter {subtype} of vendor {vendor} in that place"))
    }

    /// Bytes that do not decode, in or beside `parameter`.
    pub(super) fn malformed(parameter: u16, error: &DecodeError) -> Self {
        match error.status_code() {
            code if code.0 >= StatusCode::P_PARAMETER_ERROR.0 => {
                Self::parameter(parameter, code, error)
            }
            code => Self::new(code, error),
        }
    }

    fn because(mut self, error: ParameterError) -> Self {
        self.0.parameter_error = Some(error);
        self
    }

    pub(super) fn into_status(self) -> LlrpStatus {
        *self.0
    }
}

/// Refuses unless `valid`.
pub(super) fn require(valid: bool, place: Place, text: impl Display) -> Result<(), Refusal> {
    if valid { Ok(()) } else { Err(Refusal::field(place, text)) }
}

/// As [`require`], for a field of the message itself.
pub(super) fn require_field(valid: bool, field: u16, text: impl Display) -> Result<(), Refusal> {
    if valid { Ok(()) } else { Err(Refusal::message_field(field, text)) }
}

/// Refuses a parameter as unsupported unless `valid`.
pub(super) fn supported(valid: bool, parameter: u16, what: &str) -> Result<(), Refusal> {
    if valid { Ok(()) } else { Err(Refusal::unsupported(parameter, what)) }
}

/// Refuses more than `limit` parameters of one kind.
pub(super) fn at_most(limit: u32, count: usize, parameter: u16, what: &str) -> Result<(), Refusal> {
    if count <= limit as usize {
        return Ok(());
    }
    let text = format!("this reader's limit on {what} is {limit}");
    Err(Refusal::parameter(parameter, StatusCode::P_OVERFLOW_PARAMETER, text))
}

/// Refuses vendor parameters in a place where none is known.
pub(super) fn no_extensions(custom: &[Custom]) -> Result<(), Refusal> {
    custom.first().map_or(Ok(()), |custom| Err(Refusal::vendor(custom)))
}

/// The sub-parameter that a trigger's type calls for.
pub(super) fn needed<'a, T>(
    value: &'a Option<T>,
    parameter: u16,
    name: &str,
) -> Result<&'a T, Refusal> {
    value.as_ref().ok_or_else(|| {
        let text = format!("that type of trigger needs a {name}");
        Refusal::parameter(parameter, StatusCode::P_MISSING_PARAMETER, text)
    })
}

pub(super) fn no_trigger(parameter: u16, kind: u16) -> Refusal {
    Refusal::field((parameter, 0), format_args!("trigger type {kind} is not supported here"))
}

pub(super) fn require_gen2(protocol: AirProtocols, place: Place) -> Result<(), Refusal> {
    let is_gen2 = protocol == AirProtocols::EPC_GLOBAL_CLASS1_GEN2;
    require(is_gen2, place, "the only air protocol is 1, Gen2")
}
