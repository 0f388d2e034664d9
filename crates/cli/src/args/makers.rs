//! `--verifier`: the makers that judge tags whose keys are not here.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use tagvouch_gateway::makers::{Maker, Makers};

use crate::{BadUsage, secret};

const TOKEN_VARIABLE: &str = "TAGVOUCH_VERIFIER_TOKEN";

#[derive(clap::Args)]
#[command(next_help_heading = "Makers")]
pub(crate) struct MakerArgs {
    /// Let a maker's verifier judge the tags, or those with these EPC prefixes; may be repeated
    #[arg(long, value_name = "[PREFIX,...=]URL")]
    verifier: Vec<String>,
    /// A file with its token; give one for each --verifier, in their order [default: $TAGVOUCH_VERIFIER_TOKEN]
    #[arg(long, value_name = "FILE", requires = "verifier")]
    verifier_token_file: Vec<PathBuf>,
    /// The CAs that vouch for it; give one for all, or one for each [default: the system's]
    #[arg(long, value_name = "FILE", requires = "verifier")]
    verifier_ca: Vec<PathBuf>,
}

impl MakerArgs {
    /// `None` if none was named.
    pub(crate) async fn start(&self) -> anyhow::Result<Option<Makers>> {
        let (count, files) = (self.verifier.len(), self.verifier_token_file.len());
        // One maker must never be sent another's token.
        ensure!(
            files == count || (count, files) == (1, 0),
            BadUsage::new("give one --verifier-token-file for each --verifier, in the same order")
        );
        ensure!(
            [0, 1, count].contains(&self.verifier_ca.len()),
            BadUsage::new("give one --verifier-ca for all verifiers, or one for each")
        );
        let makers = (0..count).map(|index| self.maker(index)).collect::<Result<Vec<_>, _>>()?;
        Ok(if makers.is_empty() { None } else { Some(Makers::start(&makers).await?) })
    }

    fn maker(&self, index: usize) -> anyhow::Result<Maker> {
        let text = &self.verifier[index];
        let named = text.split_once('=').filter(|(prefixes, _)| !prefixes.contains(':'));
        let prefixes =
            named.into_iter().flat_map(|(prefixes, _)| prefixes.split(',')).map(str::parse);
        let prefixes = prefixes
            .collect::<Result<_, _>>()
            .context(BadUsage::new("--verifier has a bad prefix"))?;
        let file = self.verifier_token_file.get(index).map(PathBuf::as_path);
        let token = secret::given("--verifier-token-file", file, TOKEN_VARIABLE)?;
        let missing =
            format!("--verifier needs its token, in {TOKEN_VARIABLE} or --verifier-token-file");
        Ok(Maker {
            url: named.map_or(&text[..], |(_, url)| url).into(),
            prefixes,
            token: token.context(BadUsage(missing))?,
            ca: self.verifier_ca.get(index).or(self.verifier_ca.first()).cloned(),
        })
    }
}
