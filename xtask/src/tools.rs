//! Installs the linters and the peers that the tests talk to.
//!
//! System packages come from apt. Everything else goes under `target/tools`.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::shell::{command, run, sh, succeeds};

pub(crate) const PYTHON: &str = "target/tools/python/bin/python";
pub(crate) const NODE_MODULES: &str = "target/tools/node/node_modules";
const JARS: &str = "target/tools/java";
const CARGO_DENY_VERSION: &str = "0.19.0";
const MATURIN_PACKAGE: &str = "maturin==1.16.0";

/// A command that succeeds if something is installed, and the Debian packages that provide it.
type Need = (&'static str, &'static str);

const OPENSSL: Need = ("pkg-config --exists openssl", "pkg-config libssl-dev");
const FOR_DIST: &[Need] = &[
    OPENSSL,
    ("python3 -m ensurepip --version", "python3-venv"),
    ("dpkg-shlibdeps --version", "dpkg-dev"),
];
const FOR_REPORT: &[Need] = &[
    OPENSSL,
    ("which cmake", "cmake"),
    ("dpkg --status clang libclang-dev", "clang libclang-dev"),
    ("which yosys", "yosys"),
];
const FOR_TESTS: &[Need] = &[
    ("openssl version", "openssl"),
    ("javac -version", "default-jdk-headless"),
    ("mvn -version", "maven"),
    ("tshark --version", "tshark"),
    ("text2pcap -v", "wireshark-common"),
    (
        "avr-gcc -mmcu=atmega128 -E -include avr/io.h -xc /dev/null",
        "make gcc-avr binutils-avr avr-libc",
    ),
    ("which simavr", "simavr"),
    ("which script curl", "bsdutils curl"),
    ("which iverilog verilator sta", "iverilog verilator opensta"),
    ("test -d /usr/share/qflow/tech/osu018", "qflow-tech-osu018"),
    ("which scriptor ip unshare nsenter", "pcsc-tools libpcsclite1 iproute2 util-linux"),
    ("dpkg --status libfreefare-dev libnfc-dev", "libfreefare-dev libnfc-dev"),
    // pip builds pyscard from its source.
    ("dpkg --status libpcsclite-dev python3-dev swig", "libpcsclite-dev python3-dev swig"),
    ("dpkg --status postgresql", "postgresql"),
    ("dpkg --status mosquitto mosquitto-clients", "mosquitto mosquitto-clients"),
    ("which chromium", "chromium fonts-dejavu-core"),
    ("npm --version", "nodejs npm"),
];

/// These are unpacked and never installed, because vpcd listens on every interface once a daemon
/// loads it. The tests run the two in a network namespace of their own.
const PCSC_PACKAGES: &str = "pcscd vsmartcard-vpcd";

/// sllurp and sphragis are under the GPL, so they only ever run as processes of their own.
const PYTHON_PACKAGES: &str = "sllurp==3.0.5 llrpkit==0.3.0 numpy==2.4.6 ruff==0.14.0 mypy==1.18.2 \
    jsonschema==4.26.0 openapi-spec-validator==0.9.0 playwright==1.66.1 \
    prometheus-client==0.27.0 pytest==9.2.0 standardwebhooks==1.1.0 ndeflib==0.3.3 pyscard==2.3.2 \
    pycryptodome==3.24.1 python-desfire==0.1.5 schemathesis==4.32.5 sphragis[api]==1.0.0";

/// They check the console's scripts, which need no building.
const NODE_PACKAGES: &str = "eslint@10.17.0 @eslint/js@10.0.1 globals@17.15.1 typescript@7.1.2";

const KAFKA_PROJECT: &str = "xtask/kafka.pom.xml";

/// The LLRP Toolkit for Java and what it needs. Its own list names a log4j that cannot be had.
const MAVEN_ARTIFACTS: &[&str] =
    &["org.llrp:ltkjava:1.0.0.7", "log4j:log4j:1.2.17", "org.jdom:jdom:1.1.3"];

pub(crate) fn install() -> Result<()> {
    from_apt().and_then(|()| into_target())
}

pub(crate) fn from_apt() -> Result<()> {
    system(&[FOR_DIST, FOR_REPORT, FOR_TESTS].concat())
}

/// It needs what [`from_apt`] installs.
pub(crate) fn into_target() -> Result<()> {
    for_dist()?;
    once("python", PYTHON_PACKAGES, || {
        sh("python3 -m venv --clear target/tools/python")?;
        sh(&format!("{PYTHON} -m pip install --quiet {PYTHON_PACKAGES}"))
    })?;
    if succeeds("apt-get --version") {
        once("pcsc", PCSC_PACKAGES, unpack_pcsc)?;
    }
    once("node", NODE_PACKAGES, || {
        sh(&format!(
            "npm install --silent --no-audit --no-fund --prefix target/tools/node {NODE_PACKAGES}"
        ))
    })?;
    once("kafka", &fs::read_to_string(KAFKA_PROJECT)?, || {
        let _ = fs::remove_dir_all("target/tools/kafka");
        sh(&format!("mvn --quiet --batch-mode --file {KAFKA_PROJECT} dependency:copy-dependencies"))
    })?;
    once("java", &MAVEN_ARTIFACTS.join(" "), || {
        let copy = format!("mvn --quiet --batch-mode dependency:copy -DoutputDirectory={JARS}");
        MAVEN_ARTIFACTS.iter().try_for_each(|jar| sh(&format!("{copy} -Dartifact={jar}")))
    })
}

pub(crate) fn for_dist() -> Result<()> {
    system(FOR_DIST)?;
    fs::create_dir_all("target/tools")?;
    once("maturin", MATURIN_PACKAGE, || {
        sh("python3 -m venv --clear target/tools/maturin")?;
        sh(&format!("target/tools/maturin/bin/pip install --quiet {MATURIN_PACKAGE}"))
    })
}

pub(crate) fn for_report() -> Result<()> {
    system(FOR_REPORT)
}

/// Installs cargo-deny, and returns its path.
pub(crate) fn cargo_deny() -> Result<&'static str> {
    once("deny", CARGO_DENY_VERSION, || {
        // conda-forge has it built, which saves some minutes.
        let prebuilt = format!(
            "micromamba create -qy -p ./target/tools/deny -c conda-forge cargo-deny={CARGO_DENY_VERSION}"
        );
        if succeeds(&prebuilt) {
            return Ok(());
        }
        let build = "cargo install --locked --debug --root target/tools/deny cargo-deny";
        sh(&format!("{build}@{CARGO_DENY_VERSION}"))
    })?;
    Ok("target/tools/deny/bin/cargo-deny")
}

fn system(needs: &[Need]) -> Result<()> {
    let missing = needs.iter().filter(|(probe, _)| !succeeds(probe));
    let packages = missing.map(|(_, packages)| *packages).collect::<Vec<_>>().join(" ");
    if packages.is_empty() {
        return Ok(());
    }
    if !succeeds("apt-get --version") {
        eprintln!("without apt, this needs your system's equivalents of: {packages}");
        return Ok(());
    }
    apt("update")?;
    apt(&format!("install --yes --no-install-recommends {packages}"))
}

fn apt(arguments: &str) -> Result<()> {
    let sudo = if succeeds("test -w /var/lib/dpkg") { "" } else { "sudo " };
    sh(&format!("{sudo}env DEBIAN_FRONTEND=noninteractive apt-get -qq {arguments}"))
}

fn unpack_pcsc() -> Result<()> {
    let folder = Path::new("target/tools/pcsc");
    fs::create_dir_all(folder)?;
    let download =
        || run(command(&format!("apt-get -qq download {PCSC_PACKAGES}")).current_dir(folder));
    download().or_else(|_| apt("update").and_then(|()| download()))?;
    for entry in folder.read_dir()? {
        let package = entry?.path();
        if package.extension().is_some_and(|extension| extension == "deb") {
            run(command("dpkg-deb --extract").arg(&package).arg(folder))?;
            fs::remove_file(package)?;
        }
    }
    Ok(())
}

/// Runs `install` unless it has succeeded before for the same `contents`.
fn once(name: &str, contents: &str, install: impl FnOnce() -> Result<()>) -> Result<()> {
    let stamp = Path::new("target/tools").join(name).with_extension("installed");
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == contents) {
        return Ok(());
    }
    install()?;
    Ok(fs::write(stamp, contents)?)
}
