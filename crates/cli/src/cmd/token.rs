use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use strum::VariantNames;
use tagvouch_gen2::EpcPrefix;
use tagvouch_model::format_time;
use tagvouch_registry::{Role, Scope, Token};
use tagvouch_text::safe::for_terminal;

use crate::args::{ReasonArg, SiteArg};
use crate::terminal::{json_line, note, out, seconds, table};

/// Look after the named tokens that open the console and the verifier API
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tagvouch token add dock-wall --role viewer\n  tagvouch token revoke dock-wall"
)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a token and print it, this once
    #[command(
        after_help = "Examples:\n  tagvouch token add night-shift --role operator\n  tagvouch token add acme-dock --role verifier --prefix 3034257BF4"
    )]
    Add {
        /// Whose it is; the audit trail uses this name
        name: String,
        /// A viewer changes nothing and opens no card; an operator does all that the console offers; a verifier has tags judged
        #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(Role::VARIANTS).try_map(|it| it.parse::<Role>().or(Err("it is no role"))))]
        role: Role,
        /// Limit a verifier to the EPCs that start so; may be repeated
        #[arg(long, value_name = "HEX[/BITS]")]
        prefix: Vec<EpcPrefix>,
        /// Limit a verifier to this shipment's items, while it is open; may be repeated
        #[arg(long, value_name = "NAME")]
        shipment: Vec<String>,
        #[command(flatten)]
        reason: ReasonArg,
    },
    /// List the tokens that are in force, never with their secrets
    #[command(after_help = "Example:\n  tagvouch token list --json")]
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Withdraw a token, and end its streams
    #[command(
        after_help = "Example:\n  tagvouch token revoke dock-wall --reason 'display replaced'"
    )]
    Revoke {
        /// The token's name
        name: String,
        #[command(flatten)]
        reason: ReasonArg,
    },
}

impl Args {
    pub(crate) fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        let registry = site.registry()?;
        match self.command {
            Command::Add { name, role, prefix, shipment, reason } => {
                let scope = Scope { prefixes: prefix, shipments: shipment };
                out!("{}", *registry.by(reason.author()?).add_token(&name, role, &scope)?)?;
                note("Only its hash is stored, so it cannot be shown again.");
            }
            Command::List { json } => list(&registry.tokens()?, json)?,
            Command::Revoke { name, reason } => {
                registry.by(reason.author()?).revoke_token(&name)?;
                out!("Revoked the token {}.", for_terminal(&name))?;
            }
        }
        Ok(())
    }
}

fn list(tokens: &[Token], json: bool) -> std::io::Result<()> {
    if json {
        let object = |Token { name, role, added, scope, .. }: &Token| {
            let prefixes = Vec::from_iter(scope.prefixes.iter().map(ToString::to_string));
            json!({
                "name": name,
                "role": role.to_string(),
                "added": format_time(*added),
                "prefixes": prefixes,
                "shipments": scope.shipments,
            })
        };
        return tokens.iter().try_for_each(|token| out!("{}", json_line(&object(token))));
    }
    if tokens.is_empty() {
        note("there is no named token; `tagvouch token add` makes one");
        return Ok(());
    }
    let row = |it: &Token| {
        let scope = for_terminal(&it.scope.to_string()).into();
        [for_terminal(&it.name).into(), it.role.to_string(), seconds(it.added), scope]
    };
    let rows = [["Name", "Role", "Added", "Limited to"].map(String::from)]
        .into_iter()
        .chain(tokens.iter().map(row));
    table(&Vec::from_iter(rows)).iter().try_for_each(|line| out!("{line}"))
}
