//! Both ends on loopback, against each other and against OpenSSL, Java and Python.

mod changes;
mod files;
mod legacy;
mod network;
mod peers;
mod refusals;
mod support;
