//! What a shared order asks of each tag.

use std::time::Duration;

use tagvouch_auth::{Evidence, Scheme};
use tagvouch_gen2::Bank;

use crate::{MakerId, Operation};

/// The reads come before the challenge, since a reader stops at the first failure and an ordinary
/// tag always fails the challenge.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Plan {
    pub(crate) tid_words: u16,
    pub(crate) user_words: u16,
    pub(crate) challenge: Option<&'static dyn Scheme>,
    /// Who issues the challenge, if there is one and we do not.
    pub(crate) maker: Option<MakerId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Tid,
    User,
    Challenge,
}

impl Plan {
    /// Exactly what a tag needs of a shared order, given the length of its enrolled TID in bytes.
    pub(crate) fn for_tag(
        scheme: &'static dyn Scheme,
        tid_len: usize,
        can_challenge: bool,
    ) -> Self {
        let enrolled = tid_len.div_ceil(2) as u16;
        match scheme.evidence() {
            Evidence::Stored { words, tid_words } => Self {
                tid_words: if enrolled == 0 { tid_words } else { enrolled },
                user_words: words,
                challenge: None,
                maker: None,
            },
            _ => Self {
                tid_words: enrolled,
                user_words: 0,
                challenge: can_challenge.then_some(scheme),
                maker: None,
            },
        }
    }

    /// The same for a tag that this maker judges.
    pub(crate) fn of_maker(self, maker: MakerId) -> Self {
        Self { maker: self.challenge.map(|_| maker), ..self }
    }

    /// One plan for all of these, as far as `most_parts` operations can be that.
    pub(crate) fn for_all(plans: impl Iterator<Item = Self>, most_parts: usize) -> Self {
        plans.fold(Self::default(), |all, one| {
            let wider = Self {
                tid_words: all.tid_words.max(one.tid_words),
                user_words: all.user_words.max(one.user_words),
                challenge: all.challenge.or(one.challenge),
                maker: all.maker.or(one.maker),
            };
            if wider.parts().count() <= most_parts { wider } else { all }
        })
    }

    /// Whether this asks for everything that `needs` does.
    pub(crate) fn covers(self, needs: Self) -> bool {
        self.tid_words >= needs.tid_words
            && self.user_words >= needs.user_words
            && (needs.challenge.is_none() || self.agrees_on(Part::Challenge, needs))
    }

    /// Whether `part` is the same operation in both.
    pub(crate) fn agrees_on(self, part: Part, other: Self) -> bool {
        match part {
            Part::Tid => self.tid_words == other.tid_words,
            Part::User => self.user_words == other.user_words,
            Part::Challenge => self.challenge == other.challenge && self.maker == other.maker,
        }
    }

    pub(crate) fn parts(self) -> impl Iterator<Item = Part> {
        let wanted = [self.tid_words > 0, self.user_words > 0, self.challenge.is_some()];
        let parts = [Part::Tid, Part::User, Part::Challenge].into_iter().zip(wanted);
        parts.filter_map(|(part, wanted)| wanted.then_some(part))
    }

    /// How long the scheme lets answers to its challenge count.
    pub(crate) fn lifetime(self) -> Option<Duration> {
        self.challenge?.evidence().lifetime()
    }

    pub(crate) fn operations(self, message: &[u8]) -> Vec<Operation> {
        let read = |bank, words| Some(Operation::Read { bank, start: 0, words });
        let operation = |part| match part {
            Part::Tid => read(Bank::Tid, self.tid_words),
            Part::User => read(Bank::User, self.user_words),
            Part::Challenge => {
                let suite = self.challenge?.evidence().suite()?;
                Some(Operation::Authenticate { suite, message: message.into() })
            }
        };
        self.parts().filter_map(operation).collect()
    }
}
