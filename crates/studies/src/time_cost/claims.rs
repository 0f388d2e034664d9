//! What the paper concludes, each claim put to the model.

use tagvouch_auth::{Class, scheme};
use tagvouch_cost::{Breakdown, Plan, Profile, Term};
use tagvouch_crypto::Algorithm::{self, *};
use tagvouch_report::{Column, Plot, Series, Source, Study, Table, row};

use super::classes::figure_3;
use super::{cost, share};
use crate::{Context, Failure};

/// The paper's bound on the back end's time, for 2^20 tags.
const BACKEND_MS: f64 = 0.13;

/// What is claimed, whether it holds, and what was found.
type Claim = (&'static str, bool, String);

pub(super) fn add(study: &mut Study, paper: &Plan, context: &Context) -> Result<(), Failure> {
    let largest = if context.quick { 14 } else { 20 };
    let (plot, backend) = backend(paper, largest)?;
    let columns = ["Claim", "Verdict", "What the model gives"].map(Column::text);
    let mut table = Table::new("claims", "The paper's claims", columns);
    let [hashes, present, aes] = primitives(&paper.profile);
    let [circuits, transfers] = faster(paper)?;
    let claims = shares(paper)?.into_iter().chain([circuits, hashes, present, aes, transfers]);
    for (index, (claim, holds, found)) in claims.chain([backend, dominance_today()?]).enumerate() {
        // The first is the paper's headline.
        if index == 0 || !holds {
            study.finding(holds, claim, &found);
        }
        table.push(row![claim, if holds { "holds" } else { "fails" }, found]);
    }
    study.heading("The claims").table(table).plot(plot);
    Ok(())
}

fn above_95(costs: &[Vec<Breakdown>]) -> (bool, String) {
    let cases = costs.iter().flatten();
    let (above, all) = (cases.clone().filter(|cost| share(cost) > 95.0).count(), cases.count());
    (2 * above > all, format!("{above} of the {all} cases of Figure 3"))
}

fn shares(paper: &Plan) -> Result<[Claim; 4], Failure> {
    let costs = figure_3(paper)?;
    let (mostly, how_many) = above_95(&costs);
    let sha512 = |words| -> Result<f64, Failure> {
        let lower = |least: f64, class| Ok(least.min(share(&cost(paper, class, Sha512, words)?)));
        Class::GENERIC.into_iter().try_fold(100.0, lower)
    };
    let [one, four, eight, twelve] = [sha512(1)?, sha512(4)?, sha512(8)?, sha512(12)?];
    // The first four primitives are the ciphers, and the rest the hashes.
    let falls = costs.chunks(4).flat_map(|family| family.windows(2)).all(|pair| {
        pair[0].iter().zip(&pair[1]).all(|(faster, slower)| share(faster) > share(slower))
    });
    let present = costs[0].iter().chain(&costs[3]).map(share);
    let [first, last] = [0, 4].map(|class| present.clone().nth(class).unwrap_or_default());
    Ok([
        ("In most cases the exchange takes over 95% of the time", mostly, how_many),
        (
            "Even with SHA-512 it takes over 80%",
            eight > 80.0,
            format!("At least {eight:.1}% at the paper's 8 words, but {four:.1}% at 4"),
        ),
        (
            "Its share falls from PRESENT to AES-256, and from MD5 to SHA-512",
            falls,
            format!("Tried at each step in each class; RAO goes from {first:.1}% to {last:.1}%"),
        ),
        (
            "Its share grows with the length of the messages",
            [one, four, eight, twelve].is_sorted(),
            format!("With SHA-512, from {one:.1}% at 1 word to {twelve:.1}% at 12"),
        ),
    ])
}

fn primitives(profile: &Profile) -> [Claim; 3] {
    let ms = |used: Algorithm| profile.primitive_ms(used, false, 8).unwrap_or(f64::NAN);
    let [sha1, sha256, sha512, present, aes192, aes256] = [
        (Sha1, Md5),
        (Sha256, Sha1),
        (Sha512, Sha256),
        (Present80, Md5),
        (Aes192, Aes128),
        (Aes256, Aes128),
    ]
    .map(|(one, other)| ms(one) / ms(other));
    let percent_more = |ratio: f64| 100.0 * (ratio - 1.0);
    let [aes192, aes256] = [aes192, aes256].map(percent_more);
    let near = |value: f64, claimed: f64| (value / claimed - 1.0).abs() < 0.15;
    [
        (
            "SHA-1 takes about 3 times MD5, SHA-256 over twice SHA-1, and SHA-512 nearly 4 times that",
            near(sha1, 3.0) && sha256 > 2.0 && near(sha512, 4.0),
            format!("{sha1:.1}, {sha256:.1} and {sha512:.1} times"),
        ),
        (
            "PRESENT takes nearly 30% less than MD5",
            near(percent_more(present), -30.0),
            format!("{:.0}% less", -percent_more(present)),
        ),
        (
            "AES-256 and AES-192 take about 20% and 40% more than AES-128",
            near(aes256, 20.0) && near(aes192, 40.0),
            format!("{aes256:.0}% and {aes192:.0}%: the names seem to be swapped"),
        ),
    ]
}

fn faster(paper: &Plan) -> Result<[Claim; 2], Failure> {
    let tao = |plan: &Plan| cost(plan, Class::Tao, Aes128, 8).map(|cost| share(&cost));
    let circuit =
        Profile::parse("circuit", "based_on = 'demotag-2010'\nprimitives.ms.aes128 = 0.28")?;
    let (before, circuit) = (tao(paper)?, tao(&Plan::new(circuit))?);
    let memory = tao(&Plan::new(Profile::load("philips-2010")?))?;
    let found = |change, after: f64| format!("{change} takes TAO from {before:.2}% to {after:.2}%");
    Ok([
        (
            "Faster circuits would raise the exchange's share",
            circuit > before,
            found("AES ten times as fast", circuit),
        ),
        (
            "Faster reads and writes would raise the exchange's share",
            memory > before,
            found("The Philips tag's faster memory", memory),
        ),
    ])
}

fn dominance_today() -> Result<Claim, Failure> {
    let (mostly, how_many) = above_95(&figure_3(&Plan::new(Profile::load(Profile::DEFAULT)?))?);
    let found = format!("{how_many} are over 95% with Authenticate, if a primitive takes 2 ms");
    Ok(("The 95% would carry over to today's tags (our question, not the paper's)", mostly, found))
}

/// The back end's time for registries of up to 2^`largest` tags.
fn backend(paper: &Plan, largest: u32) -> Result<(Plot, Claim), Failure> {
    let title = "The back end's time for one tag, at the paper's 2^-23 s a key";
    let mut plot = Plot::lines("back-end", title, "enrolled tags", "ms").log().log_x().note(
        "YA-TRAP's table is shared here among 100 tags a second. A look-up is assumed to take 10 µs.",
    );
    let (mut plan, mut at_largest) = (paper.clone(), Vec::new());
    for name in ["molnar-wagner", "molnar-wagner-tree", "ya-trap", "aes-tam1"] {
        let scheme = scheme(name).ok_or("there is no such scheme")?;
        let mut points = Vec::new();
        for power in (2..=largest).step_by(3) {
            plan.enrolled = 1 << power;
            let cost = plan.estimate(scheme)?;
            let ms = cost.ms(Term::Search) + cost.ms(Term::TableRebuild) / 100.0;
            points.push((plan.enrolled as f64, ms));
        }
        at_largest.extend(points.last().map(|&(_, ms)| ms));
        plot = plot.series(Series::xy(name, Source::Modelled, points));
    }
    let bound = [4.0, plan.enrolled as f64].map(|tags| (tags, BACKEND_MS));
    plot = plot.series(Series::xy("The paper's bound", Source::Published, bound));
    let found = format!(
        "Among 2^{largest} tags a linear search takes {:.1} ms; a tree takes {:.3} ms",
        at_largest[0], at_largest[1]
    );
    let holds = at_largest.iter().all(|&ms| ms < BACKEND_MS);
    Ok((plot, ("The back end takes under 0.13 ms, even with 2^20 tags", holds, found)))
}
