//! How each kind of tag is reached through one reader.

use tagvouch_auth::{Carriers, Evidence, Scheme, TID, Via, private_prefix};
use tagvouch_gen2::Epc;
use tagvouch_model::Kind;

use crate::plan::Plan;
use crate::{Limits, MOST_OPERATIONS};

#[derive(Debug, Default)]
pub(crate) struct Routes {
    pub(crate) limits: Limits,
    /// What to ask of a tag before it is known which it is.
    pub(crate) first_plan: Plan,
    /// The prefix of each enrolled private scheme, and the route to its tags.
    private: Vec<([u8; 4], Route)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    /// An order that it shares with other tags does it all.
    Shared,
    Dialogue(Claim),
    Unreachable,
}

/// The scheme that a tag should run, and the carriers to try in turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Claim {
    pub(crate) scheme: &'static dyn Scheme,
    vias: [Via; 2],
}

impl Routes {
    pub(crate) fn new(limits: Limits, kinds: &[Kind]) -> Self {
        let mut routes = Self { limits, ..Self::default() };
        let plans = kinds.iter().filter_map(|kind| match routes.of(kind.scheme, kind.carriers) {
            _ if routes.relies_on_fast_id(kind.scheme) => None,
            Route::Dialogue(_) => None,
            route => Some(Plan::for_tag(kind.scheme, kind.tid_len, route == Route::Shared)),
        });
        routes.first_plan = Plan::for_all(plans, limits.operations);
        let of_one_scheme = kinds.chunk_by(|one, other| one.scheme == other.scheme);
        for kinds in of_one_scheme.filter(|kinds| kinds[0].scheme.about().hides_identity) {
            let mut vias = kinds.iter().filter_map(|kind| routes.via(kind.carriers));
            let first = vias.next();
            let vias = first.map(|first| [first, vias.find(|&via| via != first).unwrap_or(first)]);
            let scheme = kinds[0].scheme;
            routes.private.push((private_prefix(scheme), Route::dialogue(scheme, vias)));
        }
        routes
    }

    #[inline]
    pub(crate) fn of(&self, scheme: &'static dyn Scheme, carriers: Carriers) -> Route {
        let can_authenticate = self.limits.authenticate && carriers.has(Via::Authenticate);
        match scheme.evidence() {
            Evidence::Stored { .. } => Route::Shared,
            Evidence::Computed { .. } if can_authenticate => Route::Shared,
            _ => Route::dialogue(scheme, self.via(carriers).map(|via| [via; 2])),
        }
    }

    /// Whether such tags prove themselves in being read, and need no order.
    #[inline]
    pub(crate) fn relies_on_fast_id(&self, scheme: &'static dyn Scheme) -> bool {
        self.limits.fast_id && scheme == TID
    }

    /// The route to a tag whose EPC is not enrolled, if that says that it is a private one.
    pub(crate) fn of_private(&self, epc: &Epc) -> Option<Route> {
        let found = self.private.iter().find(|(prefix, _)| epc.as_bytes().starts_with(prefix));
        found.map(|&(_, route)| route)
    }

    fn via(&self, carriers: Carriers) -> Option<Via> {
        let Limits { authenticate, mailbox, .. } = self.limits;
        let vias = [(authenticate, Via::Authenticate), (mailbox, Via::Mailbox)];
        let via = vias.into_iter().find(|&(is_open, via)| is_open && carriers.has(via));
        via.map(|(_, via)| via).filter(|_| self.limits.hold_dialogues())
    }
}

impl Limits {
    /// Whether there is room for a single tag's order beside a shared one.
    pub fn hold_dialogues(&self) -> bool {
        self.orders >= 2 && self.operations >= MOST_OPERATIONS
    }
}

impl Route {
    fn dialogue(scheme: &'static dyn Scheme, vias: Option<[Via; 2]>) -> Self {
        vias.map_or(Self::Unreachable, |vias| Self::Dialogue(Claim { scheme, vias }))
    }
}

impl Claim {
    pub(crate) fn is_private(self) -> bool {
        self.scheme.about().hides_identity
    }

    pub(crate) fn via(self, run: usize) -> Via {
        self.vias[run % 2]
    }
}
