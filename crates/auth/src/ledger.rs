//! Which of a lattice scheme's key pairs are in use, and how much each may have given away.

use crate::Scheme;

const VERSION: u8 = 1;

/// The record of one scheme's key pairs at one site. It holds no key.
///
/// Pairs are numbered from 1, and the newest is always in use: whatever ends its use adds another.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyLedger {
    scheme: &'static dyn Scheme,
    budget: u32,
    pairs: Vec<Pair>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Pair {
    failures: u32,
    retired: bool,
}

/// One key pair in a [`KeyLedger`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KeyEntry {
    pub number: u32,
    pub status: KeyStatus,
    /// How many replies that were made for it have failed their check.
    pub failures: u32,
}

/// What a key pair is used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum KeyStatus {
    /// New tags get it.
    Current,
    /// Tags that have it are still identified.
    Accepted,
    /// It has reached the failure budget, and decrypts nothing more.
    Spent,
    /// An operator has withdrawn it.
    Retired,
}

/// Why a [`KeyLedger`] was left as it was.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LedgerError {
    #[error("there is no key pair {0}; the newest is {1}")]
    NoSuchPair(u32, u32),
    /// Every pair in use is tried on a foreign tag's reply, so there is a limit.
    #[error("at most {} key pairs can be in use; retire one first", KeyLedger::MOST_IN_USE)]
    TooManyInUse,
    /// The scheme's failures cannot be counted, or need not be.
    #[error("{0} has no failure budget")]
    NoBudget(&'static str),
    /// No pair could ever be in use.
    #[error("a failure budget is at least 1")]
    ZeroBudget,
}

impl KeyLedger {
    /// The failures that spend a pair, unless the site has chosen otherwise.
    const USUAL_BUDGET: u32 = 64;
    pub const MOST_IN_USE: usize = 8;

    /// The ledger with which a site starts: pair 1, and the usual budget.
    pub fn new(scheme: &'static dyn Scheme) -> Self {
        Self { scheme, budget: Self::USUAL_BUDGET, pairs: vec![Pair::default()] }
    }

    /// The number of the pair that new tags get.
    pub fn current(&self) -> u32 {
        self.pairs.len() as u32
    }

    /// The failures that spend a pair, if the scheme counts them.
    pub fn budget(&self) -> Option<u32> {
        self.scheme.lattice().filter(|suite| suite.counts_failures()).map(|_| self.budget)
    }

    /// Every pair, oldest first.
    pub fn entries(&self) -> impl Iterator<Item = KeyEntry> {
        (1..).zip(&self.pairs).map(|(number, &Pair { failures, retired })| {
            let status = match number {
                _ if retired => KeyStatus::Retired,
                _ if failures >= self.budget => KeyStatus::Spent,
                _ if number == self.current() => KeyStatus::Current,
                _ => KeyStatus::Accepted,
            };
            KeyEntry { number, status, failures }
        })
    }

    pub fn entry(&self, number: u32) -> Result<KeyEntry, LedgerError> {
        let found = self.entries().find(|entry| entry.number == number);
        found.ok_or(LedgerError::NoSuchPair(number, self.current()))
    }

    /// Adds a pair for new tags. The others stay as they are.
    pub fn rotate(&mut self) -> Result<(), LedgerError> {
        self.change(|ledger| ledger.pairs.push(Pair::default()))
    }

    /// Withdraws a pair, or takes that back.
    pub fn set_retired(&mut self, number: u32, retired: bool) -> Result<(), LedgerError> {
        self.entry(number)?;
        self.change(|ledger| ledger.pairs[number as usize - 1].retired = retired)
    }

    /// Sets every pair's budget. A higher one brings spent pairs back into use.
    pub fn set_budget(&mut self, failures: u32) -> Result<(), LedgerError> {
        self.budget().ok_or(LedgerError::NoBudget(self.scheme.name()))?;
        if failures == 0 {
            return Err(LedgerError::ZeroBudget);
        }
        self.change(|ledger| ledger.budget = failures)
    }

    /// Charges a pair with one failure. Gives a warning at the first, at each doubling, and when
    /// the pair is spent.
    pub fn count_failure(&mut self, number: u32) -> Option<String> {
        let pair = self.pairs.get_mut((number as usize).checked_sub(1)?)?;
        pair.failures = pair.failures.saturating_add(1);
        let (name, failures, budget) = (self.scheme.name(), pair.failures, self.budget);
        self.replace_current_if_unused();
        if failures >= budget {
            return Some(self.alarm(number));
        }
        failures.is_power_of_two().then(|| {
            format!(
                "{name} key pair {number} has used {failures} of its budget of {budget} failures; \
                 a tag is faulty, or someone is probing the key"
            )
        })
    }

    /// A warning for each spent pair that has not been retired.
    pub fn alarms(&self) -> impl Iterator<Item = String> {
        let spent = self.entries().filter(|entry| entry.status == KeyStatus::Spent);
        spent.map(|entry| self.alarm(entry.number))
    }

    /// The stored form: a version, the budget, and for each pair its failures and a byte that is 1
    /// if it is retired. Numbers have four bytes, the highest first.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [&[VERSION][..], &self.budget.to_be_bytes()].concat();
        for pair in &self.pairs {
            bytes.extend(pair.failures.to_be_bytes());
            bytes.push(pair.retired.into());
        }
        bytes
    }

    /// Reads the stored form. `None` if it is of another version.
    pub fn from_bytes(scheme: &'static dyn Scheme, bytes: &[u8]) -> Option<Self> {
        let (budget, rest) = bytes.strip_prefix(&[VERSION])?.split_first_chunk()?;
        let (pairs @ [_, ..], []) = rest.as_chunks::<5>() else { return None };
        let pair = |&[failures @ .., retired]: &[u8; 5]| Pair {
            failures: u32::from_be_bytes(failures),
            retired: retired != 0,
        };
        let pairs = pairs.iter().map(pair).collect();
        Some(Self { scheme, budget: u32::from_be_bytes(*budget), pairs })
    }

    fn alarm(&self, number: u32) -> String {
        format!(
            "{} key pair {number} has spent its failure budget, so tags that carry it are now \
             inconclusive, and new tags get pair {}; reprogram its tags and retire it, or raise \
             the budget",
            self.scheme.name(),
            self.current()
        )
    }

    fn change(&mut self, change: impl FnOnce(&mut Self)) -> Result<(), LedgerError> {
        let mut changed = self.clone();
        change(&mut changed);
        changed.replace_current_if_unused();
        if changed.entries().filter(|entry| entry.status.is_in_use()).count() > Self::MOST_IN_USE {
            return Err(LedgerError::TooManyInUse);
        }
        *self = changed;
        Ok(())
    }

    fn replace_current_if_unused(&mut self) {
        if self.entries().all(|entry| entry.status != KeyStatus::Current) {
            self.pairs.push(Pair::default());
        }
    }
}

impl KeyStatus {
    /// Whether replies are decrypted with such a pair.
    pub fn is_in_use(self) -> bool {
        matches!(self, Self::Current | Self::Accepted)
    }
}
