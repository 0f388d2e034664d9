//! The protocols that the paper names, on its rig and on Gen2v2.

use std::time::Duration;

use tagvouch_auth::{Scheme, Via, schemes};
use tagvouch_cost::{Plan, Profile};
use tagvouch_report::{Column, Source, Study, Table, row};

use crate::Failure;

const ENROLLED: usize = 1000;
const TAGS: usize = 200;
const WINDOW: Duration = Duration::from_secs(2);

/// Every scheme with a name of its own but the lattice ones, and one generic scheme of each class.
fn shown() -> impl Iterator<Item = &'static dyn Scheme> {
    schemes().iter().copied().filter(|scheme| {
        let generic = scheme.name().strip_prefix(scheme.about().class.name());
        scheme.lattice().is_none() && generic.is_none_or(|primitive| primitive == "-aes128")
    })
}

pub(super) fn add(study: &mut Study, paper: &Plan) -> Result<(), Failure> {
    study.heading("Real protocols, then and now").prose(format!(
        "Real protocols have more messages and more stored state than their class's formula. The \
         full cost adds singulation, the mailbox's framing, stored state, a search among \
         {ENROLLED} tags, the link and retries. On Gen2v2, each primitive is assumed to take 2 ms."
    ));
    let mut paper = paper.clone();
    paper.enrolled = ENROLLED;
    let today = |name, carrier| -> Result<Plan, Failure> {
        let mut plan = Plan::new(Profile::load(name)?);
        plan.carrier = Some(carrier);
        plan.enrolled = ENROLLED;
        Ok(plan)
    };
    let mailbox = today("gen2-dense", Via::Mailbox)?;
    let (dense, fast) =
        (today("gen2-dense", Via::Authenticate)?, today("gen2-fast", Via::Authenticate)?);

    let figures = [
        "2010, formula",
        "2010, full",
        "Dense, mailbox",
        "Dense, Authenticate",
        "Fast, Authenticate",
    ];
    let figures =
        figures.map(|heading| Column::figure(heading, "ms", Source::Modelled).decimals(1));
    let columns = ["Scheme", "Class"].map(Column::text).into_iter().chain(figures);
    let mut table = Table::new("protocols", "One tag, by rig and carrier", columns).note(
        "Dense and fast are the profiles `gen2-dense` and `gen2-fast`, at full cost. The paper has \
         no time for Hummingbird. * Some step is past the 16 words that the paper measured.",
    );
    for scheme in shown() {
        let then = paper.estimate(scheme).ok();
        let guessed = then.as_ref().is_some_and(|cost| !cost.extrapolations.is_empty());
        table.push(row![
            format!("{}{}", scheme.name(), if guessed { " *" } else { "" }),
            scheme.about().class.name().to_uppercase(),
            then.as_ref().map(|cost| cost.total_ms()),
            then.as_ref().map(|cost| cost.full_ms()),
            mailbox.estimate(scheme)?.full_ms(),
            dense.estimate(scheme)?.full_ms(),
            fast.estimate(scheme)?.full_ms(),
        ]);
    }
    let title = "The 2010 rig: 1 tag in 1 s";
    let then = paper.compare(shown(), 1, Duration::from_secs(1))?.to_plot("then", title);
    let title = format!("Gen2v2 in its fastest mode: {TAGS} tags in {} s", WINDOW.as_secs());
    let now = fast.compare(shown(), TAGS, WINDOW)?.to_plot("now", &title);
    study.table(table).plot(then).plot(now);
    Ok(())
}
