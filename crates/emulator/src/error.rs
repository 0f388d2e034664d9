/// Why something could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A temporary folder could not be made.
    #[error("cannot make a temporary folder: {0}")]
    Temporary(std::io::Error),
    /// No file and no built-in scenario has this name.
    #[error("there is no scenario file {0}, and the built-in scenarios are {names}", names = built_in_scenarios())]
    NoScenario(String),
    /// A scenario file could not be read or understood.
    #[error(transparent)]
    Scenario(#[from] tagvouch_sim::ScenarioError),
    /// A scenario was to be enrolled as if it were a table of tags.
    #[error("{0}")]
    NotATable(String),
    /// No [`Visitor`](crate::Visitor) has this name.
    #[error("{0:?} is not a kind of tag; choose genuine, clone or replayer")]
    UnknownVisitor(String),
    /// A virtual reader cannot change its field now.
    #[error("the virtual reader has stopped, or has yet to make the earlier changes to its field")]
    FieldBusy,
    /// The site failed.
    #[error(transparent)]
    Site(#[from] tagvouch_site::SiteError),
    /// An enrolment file was refused.
    #[error(transparent)]
    Import(#[from] tagvouch_site::ImportError),
    /// The registry failed.
    #[error(transparent)]
    Registry(#[from] tagvouch_registry::Error),
    /// A certificate could not be used.
    #[error(transparent)]
    Settings(#[from] tagvouch_link::SettingsError),
    /// A socket could not be opened.
    #[error(transparent)]
    Link(#[from] tagvouch_link::LinkError),
    /// The gateway failed.
    #[error(transparent)]
    Gateway(#[from] tagvouch_gateway::Error),
}

fn built_in_scenarios() -> String {
    tagvouch_sim::Scenario::builtin_names().collect::<Vec<_>>().join(", ")
}
