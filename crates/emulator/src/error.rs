/// Why something could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot make a temporary folder: {0}")]
    Temporary(std::io::Error),
    #[error("there is no scenario file {0}, and the built-in scenarios are {names}", names = built_in_scenarios())]
    NoScenario(String),
    #[error(transparent)]
    Scenario(#[from] tagvouch_sim::ScenarioError),
    /// A scenario was to be enrolled as if it were a table of tags.
    #[error("{0}")]
    NotATable(String),
    #[error("{0:?} is not a kind of tag; choose genuine, clone or replayer")]
    UnknownVisitor(String),
    #[error("the virtual reader has stopped, or has yet to make the earlier changes to its field")]
    FieldBusy,
    #[error(transparent)]
    Site(#[from] tagvouch_site::SiteError),
    #[error(transparent)]
    Import(#[from] tagvouch_site::ImportError),
    #[error(transparent)]
    Registry(#[from] tagvouch_registry::Error),
    #[error(transparent)]
    Settings(#[from] tagvouch_link::SettingsError),
    #[error(transparent)]
    Link(#[from] tagvouch_link::LinkError),
    #[error(transparent)]
    Gateway(#[from] tagvouch_gateway::Error),
}

fn built_in_scenarios() -> String {
    tagvouch_sim::Scenario::builtin_names().collect::<Vec<_>>().join(", ")
}
