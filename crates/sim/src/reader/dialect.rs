use tagvouch_llrp::types::Custom;
use tagvouch_llrp::{DecodeError, IMPINJ, Version};

use super::refusal::{CUSTOM, Refusal, supported};
use crate::personality::Model;
use crate::scenario::ReaderPlan;

type FromCustom<T> = fn(&Custom) -> Option<Result<T, DecodeError>>;

/// What a client may say on one connection.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub(super) model: &'static Model,
    pub(super) hop_table_id: u8,
    pub(super) version: Version,
    /// The client has sent Impinj's custom message 21.
    pub(super) impinj_enabled: bool,
}

impl Dialect {
    pub(super) fn new(plan: &ReaderPlan) -> Self {
        let (model, hop_table_id) = (plan.personality.model(), plan.hop_table_id);
        Self { model, hop_table_id, version: Version::V1_0_1, impinj_enabled: false }
    }

    /// For reading again what some earlier connection was allowed to say.
    pub(super) fn widest(self) -> Self {
        Self { version: self.model.newest_version, impinj_enabled: true, ..self }
    }

    pub(super) fn is_1_1(self) -> bool {
        self.version >= Version::V1_1
    }

    /// As [`extension`](Self::extension), but any other parameter is refused.
    pub(super) fn only<T>(self, custom: &Custom, read: FromCustom<T>) -> Result<T, Refusal> {
        self.extension(custom, read)?.ok_or_else(|| Refusal::vendor(custom))
    }

    /// The vendor parameter as a `T`, if it is one and this reader's maker defined it.
    pub(super) fn extension<T>(
        self,
        custom: &Custom,
        read: FromCustom<T>,
    ) -> Result<Option<T>, Refusal> {
        if custom.vendor_identifier != self.model.manufacturer {
            return Ok(None);
        }
        let is_enabled = custom.vendor_identifier != IMPINJ || self.impinj_enabled;
        supported(is_enabled, CUSTOM, "an Impinj parameter before custom message 21")?;
        read(custom).transpose().map_err(|error| Refusal::malformed(CUSTOM, &error))
    }
}
