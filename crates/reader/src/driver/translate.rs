//! The verifier's terms in LLRP's, and back.

use std::time::Duration;

use tagvouch_auth::mailbox::MARKER;
use tagvouch_gen2::{Bank, Epc, EpcPrefix, Pc};
use tagvouch_llrp::client::{self, Access, AuthenticateForm, Target};
use tagvouch_llrp::report::TagReport;
use tagvouch_llrp::types::Bits;
use tagvouch_model::Sighting;
use tagvouch_verify::{MOST_OPERATIONS, Operation, Order, OrderId, Pattern, Results, Tags};

use super::abilities::Demands;

pub(super) fn access(order: Order, form: Option<AuthenticateForm>) -> Access {
    let target = match order.tags {
        Tags::Matching(pattern) => {
            let [mask, data] =
                [pattern.mask(), pattern.data()].map(|it| Bits::new(&it, pattern.bit_len()));
            Target::EpcBits { mask, data }
        }
        Tags::Exactly(epc) => Target::Epc(epc),
        Tags::Mailbox { epc, check_length: true } => Target::EpcAnd(epc, Bank::User, MARKER.into()),
        Tags::Mailbox { epc, .. } => Target::EpcStartAnd(epc, Bank::User, MARKER.into()),
    };
    let operations = order.operations.into_iter().filter_map(|operation| {
        Some(match operation {
            Operation::Read { bank, start, words } => {
                client::Operation::Read { bank, start, words }
            }
            Operation::Write { bank, start, data } => {
                client::Operation::Write { bank, start, data }
            }
            Operation::Authenticate { suite, message } => {
                client::Operation::Authenticate { form: form?, suite, message }
            }
        })
    });
    let mut access = Access::new(target, operations.collect());
    access.once = order.once;
    access
}

pub(super) fn demands(order: &Order) -> Demands {
    Demands {
        authenticate: order
            .operations
            .iter()
            .any(|it| matches!(it, Operation::Authenticate { .. })),
        gaps: matches!(order.tags, Tags::Matching(pattern) if !pattern.is_prefix()),
        operations: order.operations.len(),
        specs: 0,
    }
}

/// Filters for the tags that have one of `prefixes`, and that the user's own filters let through.
pub(super) fn filters(prefixes: &[Pattern], users: &[EpcPrefix], most: usize) -> Vec<EpcPrefix> {
    let of_filter = |it: &EpcPrefix| Pattern::prefix(it.as_bytes(), it.bits());
    let mut allowed = Vec::from_iter(users.iter().map(of_filter));
    allowed.extend(users.is_empty().then_some(Pattern::ANY));
    let mut both = Vec::new();
    for prefix in prefixes {
        if allowed.iter().any(|allowed| allowed.contains(prefix)) {
            both.push(*prefix);
        } else {
            both.extend(allowed.iter().filter(|allowed| prefix.contains(allowed)));
        }
    }
    if both.is_empty() || both.len() > most || both.contains(&Pattern::ANY) {
        return users.to_vec();
    }
    both.iter().map(|prefix| EpcPrefix::new(&prefix.data(), prefix.bit_len())).collect()
}

#[inline]
pub(super) fn sighting(epc: Epc, tag: &TagReport<'_>) -> Sighting {
    let micros = tag.last_seen_utc.or(tag.last_seen_uptime).or(tag.first_seen_utc);
    let reader_time = micros.map(Duration::from_micros);
    let measured = tag.measurements();
    Sighting {
        epc,
        afi: tag.pc.map(Pc).and_then(Pc::afi),
        fast_id: measured.tid.and_then(|tid| tid.first_chunk().copied()),
        antenna: tag.antenna,
        rssi_dbm: measured.rssi_dbm.or(tag.rssi_dbm.map(f64::from)),
        reader_time,
    }
}

#[inline]
pub(super) fn results<'a>(order: OrderId, tag: &TagReport<'a>) -> Results<'a> {
    let mut outcomes = [None; MOST_OPERATIONS];
    for result in tag.results() {
        if let Some(outcome) = outcomes.get_mut(usize::from(result.id).wrapping_sub(1)) {
            outcome.get_or_insert(result.outcome);
        }
    }
    Results { order, outcomes }
}
