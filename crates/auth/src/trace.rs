use std::time::Duration;

use tagvouch_crypto::Algorithm;

use crate::Via;

/// What one run did, in terms that know no radio or clock. A profile prices it.
///
/// A generic scheme's exchanges are exactly the terms of the formulae of Chiew et al.: the reader
/// writes [`sent_words`](Exchange::sent_words), the tag computes its primitives, and then, unless
/// there are none, the tag writes and the reader reads its
/// [`received_words`](Exchange::received_words).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trace {
    /// The length in words of each plain Read of tag memory, such as the TID's.
    pub reads: Vec<usize>,
    /// Each message to the tag and what came of it, in order.
    pub exchanges: Vec<Exchange>,
    pub backend: BackendWork,
    /// How many runs failed before this one.
    pub retries: u32,
    /// The carrier of the exchanges; `None` for a run in memory, or one without any.
    pub via: Option<Via>,
    /// How many Reads of a mailbox found its answer not yet ready.
    pub polls: u32,
    /// What a card and its reader took. No profile has figures for those.
    pub card_time: Option<CardTime>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CardTime {
    pub time: Duration,
    /// Whether it is a virtual card's, and not a measurement.
    pub is_modelled: bool,
}

/// One message to the tag, the work that it caused, and the answer. Lengths leave out a carrier's
/// own framing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Exchange {
    /// The length of the message; 0 for a bare query.
    pub sent_bytes: usize,
    /// What the tag did. A verifier cannot see this, so a [`Session`](crate::Session) leaves it
    /// empty.
    pub work: TagWork,
    /// The length of the answer; 0 if the tag only accepts or refuses.
    pub received_bytes: usize,
}

/// What a tag did about one message.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TagWork {
    /// The tasks that its engine ran. Plain XOR and arithmetic are not counted.
    pub primitives: Vec<Primitive>,
    /// The randomness that it drew.
    pub random_bytes: usize,
    /// The keys and counters that it wrote to lasting memory, in 16-bit words.
    pub stored_words: usize,
    /// The run of its lattice core, if it has one.
    pub core: Option<CoreWork>,
    /// Its ML-KEM encapsulations, each with the MAC and the sealing that go with it.
    pub encapsulations: usize,
}

/// One reply's work on a scheme's own hardware core.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CoreWork {
    /// The cycles that the Verilog core takes on the same random numbers.
    pub cycles: u64,
    pub hz: u64,
    /// The power of its logic, ROM, RAM and random source at 0.5 V. Modelled.
    pub nanowatts: u64,
}

impl CoreWork {
    pub fn time(&self) -> Duration {
        Duration::from_secs_f64(self.cycles as f64 / self.hz as f64)
    }
}

/// One task on a tag's engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Primitive {
    pub algorithm: Algorithm,
    pub decrypt: bool,
    /// The length of the input: one block for a block cipher, before padding for a hash.
    pub input_bytes: usize,
    /// What it took, if the engine counts.
    pub cycles: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct BackendWork {
    /// Look-ups by EPC or in an index.
    pub look_ups: u64,
    /// Keys or states tried, each at the price of about one primitive.
    pub trials: u64,
    /// Entries computed to rebuild a table, each at the price of about one trial.
    pub table_entries: u64,
    /// How long that table then serves every tag.
    pub table_lifetime: Duration,
    /// Durable writes of a tag's state.
    pub stores: u64,
}

impl Trace {
    /// Every primitive that the tag computed.
    pub fn primitives(&self) -> impl Iterator<Item = &Primitive> {
        self.exchanges.iter().flat_map(|exchange| &exchange.work.primitives)
    }

    /// Every run of the tag's hardware core.
    pub fn cores(&self) -> impl Iterator<Item = CoreWork> {
        self.exchanges.iter().filter_map(|exchange| exchange.work.core)
    }

    /// The tag's cycles in all, if its engine or core counts them.
    pub fn cycles(&self) -> Option<u64> {
        let cores = self.cores().map(|core| core.cycles);
        let primitives = self.primitives().filter_map(|primitive| primitive.cycles);
        primitives.chain(cores).reduce(u64::saturating_add)
    }
}

impl Exchange {
    /// The length of the message in 16-bit words, rounded up.
    pub fn sent_words(&self) -> usize {
        self.sent_bytes.div_ceil(2)
    }

    /// The length of the answer in 16-bit words, rounded up.
    pub fn received_words(&self) -> usize {
        self.received_bytes.div_ceil(2)
    }
}
