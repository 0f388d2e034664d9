//! The inventory rounds that a gateway needs to serve a whole field.
//!
//! This follows the verifier's scheduler, for the worst moment of arrival, and for foreign tags
//! whose EPCs a prefix can tell from ours.

use tagvouch_auth::Via;
use tagvouch_verify::{BLIND_TIME, BLIND_TIMES_FOR_ARRIVALS, LEAST_SAVING, MOST_MAILBOX_RUNS};

use crate::{Breakdown, Profile};

const LEAST_SAVING_MS: f64 = LEAST_SAVING.as_millis() as f64;
const BLIND_MS: f64 = BLIND_TIME.as_millis() as f64;
/// How many tags are in a dialogue at once by Authenticate, on a reader with 32 AccessSpecs.
const AUTHENTICATE_RUNS: f64 = 31.0;
/// How many tags a focus holds for each that is in a dialogue. Fitted to the virtual reader.
const READS_PER_MESSAGE: f64 = 2.0;
/// What finding the right number of slots adds to each round, in reads.
const READS_PER_ROUND: f64 = 1.5;
/// What the Q algorithm loses against an ideal inventory.
const Q_LOSS: f64 = 1.08;
/// How much of the best case a round gains from runs that begin during it. Also fitted.
const REFILLS: f64 = 0.8;
/// A reader rests this long after a round that found nothing.
const REST_MS: f64 = 10.0;
/// Rounds differ by chance, and dialogues take many.
const DIALOGUE_MARGIN: f64 = 1.02;

/// The tags before a reader.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Field {
    ours: f64,
    foreign: f64,
    /// One tag's share of an ideal inventory, which is what a run's cost holds.
    ideal_read_ms: f64,
}

impl Field {
    pub(crate) fn new(ours: usize, foreign: usize, profile: &Profile) -> Self {
        let ideal_read_ms = profile.air.singulation();
        Self { ours: ours as f64, foreign: foreign as f64, ideal_read_ms }
    }

    /// From the arrival of our tags, each of which costs this, to the last verdict.
    pub(crate) fn time_ms(self, each: &Breakdown) -> f64 {
        // A run's cost holds one read to find the tag, and one for each message of its own.
        let messages = each.messages as f64;
        let access_ms = each.full_ms() - (1.0 + messages) * self.ideal_read_ms;
        // A tag that arrives just after a round has begun waits for its end.
        let wait_ms = self.round_ms(self.foreign).max(REST_MS);
        if each.messages == 0 {
            return wait_ms + self.shared_ms(access_ms);
        }
        let most_runs =
            if each.carrier == Via::Mailbox { MOST_MAILBOX_RUNS as f64 } else { AUTHENTICATE_RUNS };
        wait_ms + DIALOGUE_MARGIN * self.dialogues_ms(messages, access_ms / messages, most_runs)
    }

    /// Tags that share a challenge meet it at their first read.
    fn shared_ms(self, access_ms: f64) -> f64 {
        let work_ms = self.ours * (access_ms + self.reads_ms(1.0));
        let foreign_ms = self.reads_ms(self.foreign);
        if foreign_ms < LEAST_SAVING_MS {
            return work_ms + self.round_ms(self.foreign);
        }
        // The reader is focused once it has met one of ours, and then meets that one again.
        let until_focus_ms = foreign_ms * (2.0 / self.ours).min(1.0) + work_ms / self.ours;
        let focus_ms = f64::from(BLIND_TIMES_FOR_ARRIVALS) * BLIND_MS.max(foreign_ms);
        let whole_rounds = (work_ms / focus_ms).floor();
        until_focus_ms + work_ms + whole_rounds * foreign_ms
    }

    /// One round finds the tags, and each message waits for a later one.
    fn dialogues_ms(self, messages: f64, message_ms: f64, most_runs: f64) -> f64 {
        let (tags, at_once) = (self.ours + self.foreign, self.ours.min(most_runs));
        let (whole_ms, all_messages) = (self.round_ms(tags), self.ours * messages);
        if self.reads_ms(tags - at_once) < LEAST_SAVING_MS || tags < 2.0 * at_once {
            // A run that ends makes room for a tag that this round has yet to read.
            let runs_per_round = at_once * (1.0 + REFILLS * (self.ours / at_once).ln() / messages);
            let rounds = messages * (self.ours / runs_per_round).ceil();
            return (1.0 + rounds) * whole_ms + all_messages * message_ms;
        }
        // A focus and a whole round take turns, and some messages pass in the whole round too.
        let focused_ms = message_ms + self.reads_ms(READS_PER_MESSAGE);
        let after_first_focus = (all_messages - BLIND_MS.max(whole_ms) / focused_ms).max(0.0);
        let per_turn = at_once + BLIND_MS.max(whole_ms + at_once * message_ms) / focused_ms;
        let turns = (after_first_focus / per_turn).ceil();
        let unfocused = after_first_focus.min(turns * at_once);
        (1.0 + turns) * whole_ms + unfocused * message_ms + (all_messages - unfocused) * focused_ms
    }

    fn reads_ms(self, count: f64) -> f64 {
        count * Q_LOSS * self.ideal_read_ms
    }

    fn round_ms(self, tags: f64) -> f64 {
        self.reads_ms(tags + READS_PER_ROUND)
    }
}
