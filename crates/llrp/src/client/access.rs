use tagvouch_gen2::{Bank, Epc, Pc};

use super::radio::{EPC_BANK, EPC_START_BIT};
use crate::types::*;

const PC_START_BIT: u16 = 16;
/// The top of the PC word gives the EPC's length.
const PC_LENGTH_BITS: usize = 5;

/// Operations to run on the tags that an inventory finds.
///
/// A reader runs only the oldest matching AccessSpec on a tag, and stops at the first operation
/// that fails. Operations get the IDs 1, 2, 3 and so on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Access {
    pub target: Target,
    pub operations: Vec<Operation>,
    /// The access password; 0 for none.
    pub password: u32,
    /// Whether the reader deletes the spec after one tag.
    pub once: bool,
}

/// Which tags an [`Access`] is for. Every bit that is given is compared.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    All,
    /// Tags with exactly this EPC: a longer one that starts alike does not match.
    Epc(Epc),
    /// Tags whose EPC has `data` wherever `mask` has a one.
    EpcBits {
        mask: Bits,
        data: Bits,
    },
    /// Tags whose EPC starts with this one, and in which that bank starts so. Unlike
    /// [`EpcAnd`](Self::EpcAnd) it leaves out the PC word, which a reader may read again from every
    /// tag in the field.
    EpcStartAnd(Epc, Bank, Vec<u8>),
    /// Tags whose TID starts so.
    Tid(Vec<u8>),
    /// Tags with exactly this EPC in which that bank, such as the TID, starts so.
    EpcAnd(Epc, Bank, Vec<u8>),
}

/// One step of an [`Access`]. Addresses and lengths are in 16-bit words.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// With 0 words, it reads to the end of the bank.
    Read {
        bank: Bank,
        start: u16,
        words: u16,
    },
    /// Writes memory, a word at a time.
    Write {
        bank: Bank,
        start: u16,
        data: Vec<u16>,
    },
    Lock(Vec<C1G2LockPayload>),
    /// Silences the tag for ever, given its kill password.
    Kill(u32),
    /// Gen2v2's Authenticate, with the answer sent back at once. `suite` is the crypto suite indicator.
    Authenticate {
        form: AuthenticateForm,
        suite: u8,
        message: Vec<u8>,
    },
}

/// The two ways in which LLRP carries Gen2v2's Authenticate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AuthenticateForm {
    /// Zebra's extension of LLRP 1.0.1.
    Zebra,
    /// LLRP 2.0's own parameter. Experimental: its layout is unconfirmed.
    Llrp2,
}

impl Access {
    /// Runs `operations` on each matching tag whenever it is seen, without a password.
    pub fn new(target: Target, operations: Vec<Operation>) -> Self {
        Self { target, operations, password: 0, once: false }
    }

    /// The AccessSpec, for any antenna and any ROSpec. Results travel with the tag reports.
    pub fn spec(&self, id: u32) -> AccessSpec {
        let operations = (1..).zip(&self.operations).map(|(id, step)| step.spec(id, self.password));
        let after_one = AccessSpecStopTrigger::new(AccessSpecStopTriggerType::OPERATION_COUNT, 1);
        let tags = C1G2TagSpec::new(self.target.patterns());
        AccessSpec {
            access_spec_id: id,
            protocol_id: AirProtocols::EPC_GLOBAL_CLASS1_GEN2,
            access_spec_stop_trigger: if self.once { after_one } else { Default::default() },
            access_command: AccessCommand::new(tags, operations.collect()),
            access_report_spec: Some(AccessReportSpec::new(
                AccessReportTriggerType::WHENEVER_RO_REPORT_IS_GENERATED,
            )),
            ..Default::default()
        }
    }
}

impl Target {
    fn patterns(&self) -> Vec<C1G2TargetTag> {
        let pc = |epc: &Epc| Pc(0).with_length_of(epc).0.to_be_bytes();
        let epc_start =
            |epc: &Epc| pattern(EPC_BANK, EPC_START_BIT, Bits::from_bytes(epc.as_bytes()));
        let starts = |bank: Bank, start: &[u8]| pattern(bank as u8, 0, Bits::from_bytes(start));
        match self {
            Self::All => vec![pattern(EPC_BANK, 0, Bits::default())],
            Self::Epc(epc) => vec![
                epc_start(epc),
                pattern(EPC_BANK, PC_START_BIT, Bits::new(&pc(epc), PC_LENGTH_BITS)),
            ],
            Self::EpcBits { mask, data } => {
                let pattern = pattern(EPC_BANK, EPC_START_BIT, data.clone());
                vec![C1G2TargetTag { tag_mask: mask.clone(), ..pattern }]
            }
            Self::EpcStartAnd(epc, bank, start) => vec![epc_start(epc), starts(*bank, start)],
            Self::Tid(tid) => vec![starts(Bank::Tid, tid)],
            // There is room for two patterns only, so the first covers both length and EPC.
            Self::EpcAnd(epc, bank, start) => {
                let data = Bits::from_bytes(&[&pc(epc), epc.as_bytes()].concat());
                let mut mask = vec![0xFF; data.as_bytes().len()];
                mask[..2].copy_from_slice(&(u16::MAX << (16 - PC_LENGTH_BITS)).to_be_bytes());
                let tag_mask = Bits::from_bytes(&mask);
                vec![
                    C1G2TargetTag { tag_mask, ..pattern(EPC_BANK, PC_START_BIT, data) },
                    starts(*bank, start),
                ]
            }
        }
    }
}

/// The mask says which bits to compare, so it is all ones. With the data as its own mask, every
/// tag whose set bits include the target's would match too.
fn pattern(bank: u8, pointer: u16, tag_data: Bits) -> C1G2TargetTag {
    let tag_mask = Bits::ones(tag_data.len());
    C1G2TargetTag { mb: bank, matches: true, pointer, tag_mask, tag_data, ..Default::default() }
}

impl Operation {
    fn spec(&self, op_spec_id: u16, access_password: u32) -> AccessCommandOpSpec {
        match self.clone() {
            Self::Read { bank, start: word_pointer, words: word_count } => {
                let (mb, extra) = (bank as u8, Extra::default());
                C1G2Read { op_spec_id, access_password, mb, word_pointer, word_count, extra }.into()
            }
            Self::Write { bank, start: word_pointer, data: write_data } => {
                let (mb, extra) = (bank as u8, Extra::default());
                C1G2Write { op_spec_id, access_password, mb, word_pointer, write_data, extra }
                    .into()
            }
            Self::Lock(payloads) => C1G2Lock::new(op_spec_id, access_password, payloads).into(),
            Self::Kill(password) => C1G2Kill::new(op_spec_id, password).into(),
            Self::Authenticate { form: AuthenticateForm::Zebra, suite, message } => {
                let authenticate = MotoC1G2Authenticate {
                    op_spec_id,
                    access_password,
                    sen_resp: true,
                    inc_resp_len: true,
                    csi: suite,
                    message: Bits::from_bytes(&message),
                    ..Default::default()
                };
                authenticate.to_custom().into()
            }
            Self::Authenticate { form: AuthenticateForm::Llrp2, suite, message } => {
                C1G2Authenticate {
                    op_spec_id,
                    access_password,
                    s: true,
                    l: true,
                    csi: suite,
                    msg_len: (8 * message.len()) as u16,
                    message: Bits::from_bytes(&message),
                    ..Default::default()
                }
                .into()
            }
        }
    }
}
