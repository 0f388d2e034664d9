use anyhow::Context;
use itertools::Itertools;
use serde_json::{Value, json};
use tagvouch_auth::{Carriers, Scheme};
use tagvouch_sim::EngineKind;
use tagvouch_text::safe::for_terminal;

use crate::BadUsage;
use crate::terminal::{json_line, named_values, note, or_dash, out, table};

const EVERYDAY: [&str; 4] = ["aes-tam1", "aes-tam2", "tid", "tid-mac"];

const AFTER_HELP: &str = "\
A generic scheme is CLASS-PRIMITIVE, then optionally -WORDS or -CHALLENGExRESPONSE.

Examples:
  tagvouch schemes
  tagvouch schemes molnar-wagner tra-present80-8x4";

/// List the authentication schemes, what each proves, and its weakness
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// Describe these in full
    #[arg(value_name = "SCHEME")]
    names: Vec<String>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let named = |name: &String| {
            tagvouch_auth::scheme(name).with_context(|| {
                let hint = tagvouch_auth::scheme_hint(name);
                BadUsage(format!("\"{}\" is not a scheme; {hint}", for_terminal(name)))
            })
        };
        let named: Vec<_> = self.names.iter().map(named).collect::<Result<_, _>>()?;
        let schemes = if named.is_empty() { tagvouch_auth::schemes() } else { &named };
        if self.json {
            schemes.iter().try_for_each(|&scheme| out!("{}", json_line(&as_json(scheme))))?;
        } else if named.is_empty() {
            out!("{}", overview(schemes))?;
            note("`tagvouch schemes SCHEME` describes one in full.");
        } else {
            out!("{}", schemes.iter().map(|&scheme| in_full(scheme)).join("\n\n"))?;
        }
        Ok(())
    }
}

fn overview(schemes: &[&'static dyn Scheme]) -> String {
    let row = |scheme: &&dyn Scheme| {
        let about = scheme.about();
        let identity = if about.hides_identity { "hidden" } else { "shown" };
        [scheme.name(), about.class.name(), scheme.proves().name(), identity, about.weakness]
            .map(String::from)
    };
    let header = ["Scheme", "Class", "Proves", "Identity", "Weakness"].map(String::from);
    let part = |title: &str, is_everyday: bool| {
        let members = schemes.iter().filter(|it| EVERYDAY.contains(&it.name()) == is_everyday);
        let rows = Vec::from_iter([header.clone()].into_iter().chain(members.map(row)));
        format!("{title}\n{}", table(&rows).join("\n"))
    };
    let everyday = part("Everyday, for chips that you can buy:", true);
    format!("{everyday}\n\n{}", part("Research, for programmable tags and for study:", false))
}

fn in_full(scheme: &dyn Scheme) -> String {
    let about = scheme.about();
    let yes_or_no = |is: bool| if is { "yes" } else { "no" }.to_owned();
    let because = about.shortfall().map(|reason| format!(", since {reason}")).unwrap_or_default();
    let rows = [
        ("Scheme", scheme.name().into()),
        ("Flow", about.summary.into()),
        ("Class", about.class.to_string()),
        ("Proves", format!("{}{because}", scheme.proves())),
        ("Hides identity", yes_or_no(about.hides_identity)),
        ("Keeps state", yes_or_no(about.keeps_state)),
        ("Primitive", or_dash(about.algorithm)),
        ("Key", format!("{} hex digits", 2 * scheme.key_len())),
        ("Usual carrier", or_dash(usual_carrier(scheme))),
        ("Engines", engines(scheme).join(", ")),
        ("Weakness", about.weakness.into()),
        ("Source", about.source.into()),
    ];
    named_values(rows)
}

fn as_json(scheme: &dyn Scheme) -> Value {
    let about = scheme.about();
    json!({
        "name": scheme.name(),
        "class": about.class.name(),
        "proves": scheme.proves().name(),
        "hides_identity": about.hides_identity,
        "keeps_state": about.keeps_state,
        "replayable": about.replayable,
        "broken": about.broken,
        "primitive": about.algorithm.map(|algorithm| algorithm.name()),
        "key_bits": 8 * scheme.key_len(),
        "carrier": usual_carrier(scheme),
        "engines": engines(scheme),
        "summary": about.summary,
        "weakness": about.weakness,
        "source": about.source,
    })
}

fn usual_carrier(scheme: &dyn Scheme) -> Option<&'static str> {
    scheme.evidence().suite().map(|_| Carriers::usual(scheme).name())
}

fn engines(scheme: &dyn Scheme) -> Vec<String> {
    EngineKind::ALL.iter().filter(|engine| engine.runs(scheme)).map(ToString::to_string).collect()
}
