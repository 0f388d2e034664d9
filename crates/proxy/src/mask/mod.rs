//! Takes the passwords and keys out of messages. Whatever cannot be shown to be harmless becomes zeros, and
//! no message changes its length.
//!
//! It works on the JSON form, where one walk reaches every parameter wherever it is nested.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};
use tagvouch_auth::mailbox;
use tagvouch_llrp::types::Body;
use tagvouch_llrp::{Frame, Message, text};

const MASKED: &str = "Passwords, keys or data that may hold them were set to zero.";
const WITHHELD: &str = "This message could not be understood, so its body was set to zero.";
/// The JSON form of a longer message would take too much memory.
const TREE_LIMIT: usize = 1 << 20;
/// How many reads are remembered. A verifier uses a new AccessSpec about every second.
const READS_LIMIT: usize = 1 << 16;
const RESERVED_BANK: u64 = 0;
const USER_BANK: u64 = 3;
/// ISO/IEC 29167-10, whose messages give nothing away. Under some other suites they carry the key.
const AES_SUITE: u64 = 0;
const ADD_ACCESSSPEC: u16 = 40;

/// An AccessSpecID and an OpSpecID.
type ReadId = (u64, u64);
/// A parameter's fields and sub-parameters, by name.
type Members = Map<String, Value>;

/// Masks both directions of one link.
///
/// The result of a read names neither its bank nor its words, and that of an Authenticate, which
/// counts as a read here, does not name its suite. So it is shown only if it names an AccessSpec
/// that the reader accepted on this link, where that operation could never return a secret.
#[derive(Default)]
pub(super) struct Masker {
    /// Harmless reads, by the ID of the message that asked for them.
    asked: HashMap<u32, Vec<ReadId>>,
    harmless: HashSet<ReadId>,
    /// Kept after the spec is deleted, since its results may still be on their way.
    secret: HashSet<ReadId>,
    /// The reader may have a spec that we could not follow.
    distrusted: bool,
}

impl Masker {
    /// The message's bytes, and a remark if they differ from the original.
    pub(super) fn mask(&mut self, frame: Frame<'_>) -> (Vec<u8>, Option<&'static str>) {
        let header = (u16::from(frame.version.0) << 10 | frame.type_number).to_be_bytes();
        let length = (frame.body.len() as u32 + 10).to_be_bytes();
        let with_body =
            |body: &[u8]| [&header[..], &length, &frame.id.to_be_bytes(), body].concat();
        if is_plain_report(frame) {
            return (with_body(frame.body), None);
        }
        let masked = self.trees(frame).and_then(|[before, after]| {
            if before == after {
                return Some((with_body(frame.body), None));
            }
            Some((text::parse(&after.to_string()).ok()?.pop()?.encode().ok()?, Some(MASKED)))
        });
        masked.unwrap_or_else(|| {
            self.distrusted |= frame.type_number == ADD_ACCESSSPEC;
            (with_body(&vec![0; frame.body.len()]), Some(WITHHELD))
        })
    }

    /// From now on, masks the result of every read.
    pub(super) fn distrust(&mut self) {
        self.distrusted = true;
    }

    /// The message as JSON, before and after masking.
    fn trees(&mut self, frame: Frame<'_>) -> Option<[Value; 2]> {
        let message = Message::decode(Some(frame).filter(|f| f.body.len() <= TREE_LIMIT)?).ok()?;
        let before: Value = text::to_json(&message).parse().ok()?;
        self.learn(&message, &before["data"]);
        let mut after = before.clone();
        // Vendors list their features here, and nothing about any tag.
        let keeps_custom = matches!(message.body, Body::GetReaderCapabilitiesResponse(_));
        walk(message.body.name(), &mut after["data"], &mut |name, members| match name {
            "Custom" if keeps_custom => {}
            "TagReportData" => self.mask_reads(members),
            _ => mask_fields(name, members),
        });
        Some([before, after])
    }

    fn learn(&mut self, message: &Message, data: &Value) {
        match &message.body {
            Body::AddAccessSpec(_) => {
                let spec = data["AccessSpec"]["AccessSpecID"].as_u64().unwrap_or_default();
                let mut others = Vec::new();
                walk("", &mut data.clone(), &mut |name, read| {
                    if name == "C1G2Read" || is_authenticate(name) {
                        let id = (spec, number(read, "OpSpecID").unwrap_or_default());
                        if may_carry_secret(name, read) {
                            self.secret.insert(id);
                        } else {
                            others.push(id);
                        }
                    }
                });
                // With two requests under one ID, nobody can tell which was accepted.
                self.asked.entry(message.id).and_modify(Vec::clear).or_insert(others);
            }
            Body::AddAccessSpecResponse(reply) => {
                let asked = self.asked.remove(&message.id).unwrap_or_default();
                if self.harmless.len() > READS_LIMIT {
                    self.harmless.clear();
                }
                self.harmless.extend(asked.into_iter().filter(|_| reply.llrp_status.is_success()));
            }
            _ => return,
        }
        if self.distrusted || self.secret.len() > READS_LIMIT || self.asked.len() > 256 {
            *self = Self { distrusted: true, ..Self::default() };
        }
    }

    fn mask_reads(&self, report: &mut Members) {
        let spec = report.get("AccessSpecID").and_then(|id| id["AccessSpecID"].as_u64());
        let mut each_read = |visit: &mut dyn FnMut(Option<u64>, &mut Members)| {
            for (name, member) in report.iter_mut() {
                walk(name, member, &mut |name, result| {
                    if name == "C1G2ReadOpSpecResult"
                        || name.strip_suffix("OpSpecResult").is_some_and(is_authenticate)
                    {
                        visit(number(result, "OpSpecID"), result);
                    }
                });
            }
        };
        // Impinj's readers add the results of reads that an ROSpec asked for, whose IDs may clash.
        let mut counts = HashMap::<_, usize>::new();
        each_read(&mut |operation, _| *counts.entry(operation).or_default() += 1);
        each_read(&mut |operation, result| {
            let harmless = |id| self.harmless.contains(&id) && !self.secret.contains(&id);
            if self.distrusted
                || counts[&operation] > 1
                || !spec.zip(operation).is_some_and(harmless)
            {
                for field in ["ReadData", "Response", "DataBits"] {
                    result.get_mut(field).into_iter().for_each(zero);
                }
            }
        });
    }
}

/// Most traffic is reports of tags on which nothing was done, and needs no tree.
fn is_plain_report(frame: Frame<'_>) -> bool {
    let Ok(Body::RoAccessReport(report)) = Message::decode_strictly(frame).map(|m| m.body) else {
        return false;
    };
    let mut tags = report.tag_report_data.iter();
    report.custom.is_empty()
        && report.rf_survey_report_data.is_empty()
        && tags.all(|tag| tag.access_command_op_spec_result.is_empty() && tag.custom.is_empty())
}

fn is_authenticate(name: &str) -> bool {
    matches!(name, "C1G2Authenticate" | "MotoC1G2Authenticate")
}

/// Whether the data of a read, a write or an Authenticate may be a password or a key.
fn may_carry_secret(name: &str, operation: &Members) -> bool {
    if is_authenticate(name) {
        return number(operation, "CSI") != Some(AES_SUITE);
    }
    match number(operation, "MB") {
        Some(RESERVED_BANK) | None => true,
        // Each message in a mailbox reaches its last word, and a chip may take its keys at
        // addresses past its user memory.
        Some(USER_BANK) => end_word(operation).is_none_or(|end| end >= mailbox::WORDS as u64),
        Some(_) => false,
    }
}

/// The word after the last that is read or written, unless that is the end of the bank.
fn end_word(operation: &Members) -> Option<u64> {
    let words = match operation.get("WriteData") {
        Some(data) => data.as_str()?.bytes().filter(u8::is_ascii_hexdigit).count() as u64 / 4,
        None => number(operation, "WordCount").filter(|&count| count > 0)?,
    };
    Some(number(operation, "WordPointer")? + words)
}

fn mask_fields(name: &str, members: &mut Members) {
    let carries_secret = may_carry_secret(name, members);
    let reserved = number(members, "MB") == Some(RESERVED_BANK);
    for (field, value) in members {
        let is_secret = match (name, field.as_str()) {
            (_, "TagData" | "TagMask") => reserved,
            (_, "WriteData") => carries_secret,
            (_, "Message") if is_authenticate(name) => carries_secret,
            // What the schema does not describe, such as a vendor's own operations.
            ("Custom" | "CUSTOM_MESSAGE" | "RawParameter" | "RAW_MESSAGE", "Data") => true,
            // These wrap other commands and their answers, or carry a new key.
            ("C1G2AuthComm" | "C1G2SecureComm" | "C1G2KeyUpdate", "Message") => true,
            (_, "Response") => name != "C1G2AuthenticateOpSpecResult",
            _ => field.ends_with("Password"),
        };
        if is_secret {
            zero(value);
        }
    }
}

/// Visits every parameter, a parent before its children.
fn walk(name: &str, value: &mut Value, visit: &mut dyn FnMut(&str, &mut Members)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| walk(name, item, visit)),
        Value::Object(members) => {
            visit(name, members);
            members.iter_mut().for_each(|(name, member)| walk(name, member, visit));
        }
        _ => {}
    }
}

fn number(members: &Members, field: &str) -> Option<u64> {
    members.get(field)?.as_u64()
}

/// A number, hex, or hex with a count of bits.
fn zero(value: &mut Value) {
    match value {
        Value::String(hex) => *hex = hex.replace(|digit: char| digit.is_ascii_hexdigit(), "0"),
        Value::Object(bits) => bits.get_mut("Data").into_iter().for_each(zero),
        other => *other = 0.into(),
    }
}

#[cfg(test)]
mod tests;
