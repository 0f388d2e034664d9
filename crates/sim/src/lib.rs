//! Virtual tags, their field and a virtual LLRP reader.
//!
//! A [`Scenario`] says what is in the field, what kind of reader looks at it and what goes wrong.
//! A [`Reader`] acts it out: it takes a client's bytes, drives the tags with Gen2 commands, and
//! gives back LLRP. It opens no socket and reads no clock, so a seed replays a run exactly.
//!
//! ```
//! use std::time::{Duration, SystemTime};
//! use tagvouch_sim::{Origin, Output, Reader, Scenario};
//!
//! let mut scenario = Scenario::default();
//! scenario.fill(100)?;
//! let mut reader = Reader::new(&scenario, SystemTime::now(), &mut |_, _| None);
//! reader.handle_connect(Duration::ZERO, Origin::ClientDialled).expect("the first client");
//! assert!(matches!(reader.poll_output(), Some(Output::Send(_greeting))));
//! # Ok::<(), tagvouch_sim::ScenarioError>(())
//! ```

mod air;
mod engine;
mod personality;
mod reader;
mod scenario;
mod work_log;

pub use engine::{EngineKind, UnknownEngine};
pub use personality::{Personality, UnknownPersonality};
pub use reader::{Origin, Output, Reader};
pub use scenario::{Enrolment, Scenario, ScenarioError, TagPlan};
pub use work_log::WorkLog;
