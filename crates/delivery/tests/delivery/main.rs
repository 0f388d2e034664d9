//! The outbox, the history and every kind of sink, through the crate's public calls.
#![cfg(unix)]

mod backlog;
mod config;
mod custom;
mod epcis;
mod files;
mod formats;
mod history;
mod outbox;
mod passes;
mod queries;
mod quota;
mod servers;
mod space;
mod support;
mod web;
