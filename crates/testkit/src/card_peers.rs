//! Other people's card software, each in a process of its own. A peer prints `> APDU` and reads the
//! reply, in hex. It prints `# NAME` when it begins a job, and `= TEXT` for a result.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use tagvouch_text::hex;

use crate::{program, tool};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/card_peers");

/// One of the scripts beside this file, run by the Python that has the peers.
pub fn python(script: &str) -> Option<Command> {
    let mut command = Command::new(tool("python/bin/python")?);
    command.arg("-u").arg(Path::new(FOLDER).join(script));
    Some(command)
}

/// A program on libfreefare, built in `folder`.
pub fn freefare(folder: &Path) -> Option<Command> {
    let path = folder.join("freefare");
    let mut compiler = program("cc")?;
    compiler
        .args(["-Wall", "-Werror", "-rdynamic", "-o"])
        .arg(&path)
        .arg(Path::new(FOLDER).join("freefare.c"));
    assert!(compiler.arg("-lfreefare").status().unwrap().success());
    Some(Command::new(path))
}

/// Runs a peer to a good end, and returns its results. `card` gets each APDU with its job's name.
pub fn run(peer: &mut Command, mut card: impl FnMut(&str, &[u8]) -> Vec<u8>) -> Vec<String> {
    let mut child = peer.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut replies, mut job, mut results) =
        (child.stdin.take().unwrap(), String::new(), Vec::new());
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        match line.unwrap().split_at(2) {
            ("> ", apdu) => {
                writeln!(replies, "{}", hex::encode(&card(&job, &hex::decode(apdu).unwrap())))
                    .unwrap()
            }
            ("# ", name) => job = name.into(),
            (_, result) => results.push(result.into()),
        }
    }
    assert!(child.wait().unwrap().success(), "the peer failed at {job:?}, after {results:?}");
    results
}
