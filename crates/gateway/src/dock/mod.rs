//! Dock doors: is this shipment whole and genuine?
//!
//! [`Shipments`] holds the site's open lists and writes back what is found of them. A [`Portal`]
//! joins the readers of one door: `passage` decides where each pass begins and ends, and `judge`
//! sets it against its pallet.

mod config;
mod judge;
mod lists;
mod passage;
mod portal;
pub(crate) mod products;
mod shipments;

pub use config::PortalConfig;
pub(crate) use lists::Lists;
pub use passage::Lamp;
pub use portal::{Portal, PortalStatus};
pub use shipments::Shipments;

#[cfg(test)]
mod tests;
