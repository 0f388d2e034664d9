//! The product as its users meet it: the built binary, real sockets, and other people's programs.

#![cfg(unix)]

mod brought_files;
mod card;
mod card_pcsc;
mod card_site;
mod cert;
mod chips;
mod codecs;
mod console;
mod cost;
mod crypto;
mod demo;
mod dock;
mod encoding;
mod enrolment_files;
mod exports;
mod guides;
mod interrupted;
mod inventory;
mod lattice;
mod lattice_schemes;
mod link;
mod mailbox;
mod mcu;
mod other_software;
mod outputs;
mod pasted_secrets;
mod peers;
mod places;
mod promises;
mod proxy;
mod reader;
mod reader_options;
mod registry_stores;
mod reproduce;
mod rust_names;
mod schemes;
mod serve;
mod shell;
mod sinks;
mod site;
mod support;
mod tag;
mod tls_study;
mod verify;
