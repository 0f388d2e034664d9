//! Chiew, Li, Li, Deng and Aigner, "Time cost evaluation for executing RFID authentication
//! protocols".

mod claims;
mod classes;
mod rig;
mod today;

use tagvouch_auth::{Class, generic};
use tagvouch_cost::{Breakdown, Plan, Profile};
use tagvouch_crypto::Algorithm;
use tagvouch_report::Study;

use crate::{Context, Failure};

pub(crate) fn study(context: &Context) -> Result<Study, Failure> {
    let mut study = Study::new("time-cost", "What an authentication protocol costs in time");
    study.prose(
        "Chiew, Li, Li, Deng and Aigner (\"Time cost evaluation for executing RFID authentication \
         protocols\", 2010) timed a programmable tag and a reader, sorted protocols into four \
         classes, and gave a formula for each. Here their measurements are the profile \
         `demotag-2010`, and every protocol's time is the price of a trace of a real run. Their \
         hardware was not measured again.",
    );
    let paper = Plan::new(Profile::load("demotag-2010")?);
    context.progress("the tag and the reader");
    rig::add(&mut study, &paper.profile)?;
    context.progress("the four classes");
    classes::add(&mut study, &paper)?;
    context.progress("the claims");
    claims::add(&mut study, &paper, context)?;
    context.progress("today's tags");
    today::add(&mut study, &paper)?;
    Ok(study)
}

/// The cost of a generic scheme whose challenge and response are equally long.
fn cost(plan: &Plan, class: Class, used: Algorithm, words: usize) -> Result<Breakdown, Failure> {
    Ok(plan.estimate(generic(class, used, words, words).ok_or("there is no such scheme")?)?)
}

/// The percentage of the paper's total that goes on the exchange.
fn share(cost: &Breakdown) -> f64 {
    100.0 * cost.exchange_ms() / cost.total_ms()
}

#[cfg(test)]
mod tests {
    use tagvouch_report::Cell;

    use super::*;

    #[test]
    fn table_ix_is_reproduced_and_each_claim_gets_its_verdict() {
        let study = study(&Context { quick: true, progress: &|_| () }).unwrap();
        let rows = |name| study.tables().find(|table| table.name() == name).unwrap().rows();
        for row in rows("table-9") {
            for pair in row[1..].chunks(2) {
                let [Cell::Number(theirs), Cell::Number(ours)] = pair else { panic!("{pair:?}") };
                assert!((theirs - ours).abs() < 1e-9, "{row:?}");
            }
        }
        let holds = Vec::from_iter(rows("claims").map(|row| row[1] == Cell::from("holds")));
        assert_eq!(holds, [true, true, true, true, true, true, true, false, false, false, false]);
    }
}
