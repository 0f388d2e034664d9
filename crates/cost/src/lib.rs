//! What a proof costs.
//!
//! - A [`Profile`] says what each step takes on one rig.
//! - [`price`] applies it to the [`Trace`](tagvouch_auth::Trace) of a run, and gives a
//!   [`Breakdown`]. No scheme has a formula of its own.
//! - A [`Plan`] runs schemes in memory and prices them, one at a time or as a [`Ranking`].
//!   Its tags may compute on a simulated [`Processor`].
//! - A [`Pricer`] prices the runs that a verifier has seen.
//!
//! ```
//! use tagvouch_cost::{Plan, Profile};
//!
//! let plan = Plan::new(Profile::load("demotag-2010")?);
//! let cost = plan.estimate(tagvouch_auth::scheme("tao-aes128").unwrap())?;
//! assert_eq!(format!("{:.1} {:.1}", cost.exchange_ms(), cost.total_ms()), "384.7 387.5");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod air;
mod breakdown;
mod curve;
mod error;
mod plan;
mod price;
mod pricer;
mod profile;
mod ranking;
mod rounds;
mod traffic;

pub use breakdown::{Breakdown, Line, Term};
pub use error::Error;
pub use plan::{Plan, Processor};
pub use price::{Conditions, price};
pub use pricer::{Pricer, Work};
pub use profile::{Profile, ProfileError};
pub use ranking::{Ranked, Ranking};
