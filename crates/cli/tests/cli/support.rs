//! Runs the built binary in a home folder of its own.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Not a speed target: only the time after which a hang becomes a failure.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) const PUMP: &str = "3066C4409047E140075BCD15";

/// A temporary home folder, which is also the working folder and holds the default site.
pub(crate) struct Home(tempfile::TempDir);

#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A running program. Dropping it kills it.
pub(crate) struct Process {
    child: Child,
    pub(crate) stdout: Lines,
    pub(crate) stderr: Lines,
}

pub(crate) struct Lines {
    incoming: Receiver<String>,
    seen: String,
}

/// A running `tagvouch emulate`.
pub(crate) struct Emulator {
    pub(crate) address: String,
    pub(crate) process: Process,
}

impl Home {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a default site.
    pub(crate) fn with_site() -> Self {
        let home = Self::new();
        home.run("init").ok();
        home
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// `tagvouch` with these arguments, which are separated by spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_tagvouch"));
        command.args(arguments.split_whitespace());
        command
    }

    /// Any program, run at home.
    pub(crate) fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("TAGVOUCH_")) {
            command.env_remove(name);
        }
        command.env("HOME", self.0.path()).env("XDG_DATA_HOME", self.0.path());
        command
    }

    pub(crate) fn spawn(&self, arguments: &str) -> Process {
        Process::start(&mut self.command(arguments))
    }

    pub(crate) fn run(&self, arguments: &str) -> Outcome {
        self.spawn(arguments).wait()
    }

    /// A virtual reader on a free port, plain unless the arguments have a `--listen`.
    pub(crate) fn emulate(&self, arguments: &str) -> Emulator {
        let listen =
            if arguments.contains("--listen") { "" } else { "--listen llrp://127.0.0.1:0" };
        let mut process = self.spawn(&format!("emulate {arguments} {listen}"));
        Emulator { address: process.address(), process }
    }

    /// A virtual reader for a scenario with this text.
    pub(crate) fn emulate_text(&self, scenario: &str) -> Emulator {
        self.write("scenario.toml", scenario);
        self.emulate("scenario.toml")
    }
}

impl Outcome {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    /// Asserts exit status 1 and a message.
    #[track_caller]
    pub(crate) fn fails_with(self, part: &str) -> Self {
        assert!(self.status == Some(1) && self.stderr.contains(part), "{self:#?}");
        self
    }

    /// Asserts exit status 2 and a message.
    #[track_caller]
    pub(crate) fn is_bad_usage(&self, part: &str) -> &Self {
        assert!(self.status == Some(2) && self.stderr.contains(part), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| line.parse().unwrap_or_else(|_| panic!("{line}"))).collect()
    }

    /// The distinct values of one text field, sorted.
    #[track_caller]
    pub(crate) fn distinct(&self, field: &str) -> Vec<String> {
        let values = self.json().into_iter().map(|line| line[field].as_str().unwrap().to_owned());
        values.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) =
            (Lines::of(child.stdout.take().unwrap()), Lines::of(child.stderr.take().unwrap()));
        Self { child, stdout, stderr }
    }

    /// Waits until it says where it listens.
    #[track_caller]
    pub(crate) fn address(&mut self) -> String {
        self.stderr.until("listening on").rsplit(' ').next().unwrap().into()
    }

    /// Waits until its JSON lines have shown this many distinct values of a field.
    #[track_caller]
    pub(crate) fn until_distinct(&mut self, field: &str, count: usize) {
        let mut values = std::collections::HashSet::new();
        self.stdout.until_line(|line| {
            values.insert(line.parse::<Value>().unwrap()[field].to_string());
            values.len() >= count
        });
    }

    /// Sends it a signal, named as `kill` names it.
    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Presses Ctrl-C, and waits for the end.
    pub(crate) fn interrupt(self) -> Outcome {
        self.signal("INT");
        self.wait()
    }

    #[track_caller]
    pub(crate) fn wait(mut self) -> Outcome {
        let (stdout, stderr) = (self.stdout.rest(), self.stderr.rest());
        Outcome { status: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Lines {
    fn of(pipe: impl Read + Send + 'static) -> Self {
        let (sender, incoming) = channel();
        let lines = BufReader::new(pipe).split(b'\n').map_while(Result::ok);
        let mut lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
        std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
        Self { incoming, seen: String::new() }
    }

    /// Waits for the next line that contains `part`.
    #[track_caller]
    pub(crate) fn until(&mut self, part: &str) -> String {
        self.until_line(|line| line.contains(part))
    }

    #[track_caller]
    pub(crate) fn until_line(&mut self, wanted: impl FnMut(&str) -> bool) -> String {
        self.find(wanted)
            .unwrap_or_else(|| panic!("the output ended without that line:\n{}", self.seen))
    }

    #[track_caller]
    fn rest(&mut self) -> String {
        self.find(|_| false);
        std::mem::take(&mut self.seen)
    }

    #[track_caller]
    fn find(&mut self, mut wanted: impl FnMut(&str) -> bool) -> Option<String> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let line =
                self.incoming.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let last =
                &self.seen[self.seen.floor_char_boundary(self.seen.len().saturating_sub(2000))..];
            assert!(Instant::now() < deadline, "still waiting, after:\n{last}");
            let line = line.ok()?;
            self.seen.extend([&line, "\n"]);
            if wanted(&line) {
                return Some(line);
            }
        }
    }
}

/// Waits until something holds.
#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A port on loopback that was free just now.
pub(crate) fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The port in an address.
pub(crate) fn port(address: &str) -> &str {
    address.rsplit(':').next().unwrap()
}

/// A script in `tests/peers`, run by the Python that has sllurp and llrpkit.
pub(crate) fn python_peer(script: &str) -> Option<Command> {
    let mut command = Command::new(tagvouch_testkit::tool("python/bin/python")?);
    command.arg("-u").arg(format!("{}/tests/peers/{script}", env!("CARGO_MANIFEST_DIR")));
    Some(command)
}
