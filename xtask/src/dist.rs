//! The release archive, the Debian package and the wheel.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf, absolute};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{command, output, run, sh};
use crate::{licences, python, tools};

const FOLDER: &str = "target/dist";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOCS: &str = "share/doc/tagvouch";
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/tagvouch"),
    ("zsh", "share/zsh/vendor-completions/_tagvouch"),
    ("fish", "share/fish/vendor_completions.d/tagvouch.fish"),
];

/// Makes all three, and installs and tries each outside the checkout.
pub(crate) fn make() -> Result<()> {
    tools::for_dist()?;
    let _ = fs::remove_dir_all(FOLDER);
    fs::create_dir_all(FOLDER)?;
    sh("cargo build --locked --release --features legacy-tls")?;
    package(&python::target_folder()?.join("release/tagvouch"), &absolute(FOLDER)?)?;
    // A copy of OpenSSL in the wheel would miss the system's updates and its policy.
    sh(&format!(
        "{} build --release --strip --features legacy-tls --auditwheel skip --out {FOLDER}",
        python::MATURIN
    ))?;
    let is_wheel = |path: &PathBuf| path.extension().is_some_and(|it| it == "whl");
    let wheel = fs::read_dir(absolute(FOLDER)?)?.flatten().map(|it| it.path()).find(is_wheel);
    let venv = tempfile::tempdir()?;
    run(command("python3 -m venv").arg(venv.path()))?;
    let pip = venv.path().join("bin/pip");
    run(Command::new(pip)
        .args(["install", "--quiet", "--no-index"])
        .arg(wheel.context("no wheel was built")?))?;
    try_out(venv.path())?;
    sh(&format!("ls -lh {FOLDER}"))
}

/// Puts the archive and the Debian package of this binary into `out`, and tries both.
pub(crate) fn package(binary: &Path, out: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (name, root) = (format!("tagvouch-{VERSION}-{ARCH}-{OS}"), scratch.path().join("root"));
    stage(binary, &root.join("usr"))?;

    let (archive, unpacked) = (out.join(format!("{name}.tar.gz")), scratch.path().join(&name));
    let mut tar = command(&format!("tar --owner 0 --group 0 --transform s/^usr/{name}/ -czf"));
    run(tar.arg(&archive).arg("usr").current_dir(&root))?;
    run(command("tar -xzf").arg(&archive).current_dir(scratch.path()))?;
    try_out(&unpacked)?;

    let (package, system) = (debian_package(&root, out)?, scratch.path().join("system"));
    fs::create_dir_all(system.join("var/lib/dpkg/updates"))?;
    let mut dpkg =
        command("dpkg --force-not-root,depends,script-chrootless,bad-path --log /dev/null --root");
    output(dpkg.arg(&system).arg("--install").arg(package))?;
    try_out(&system.join("usr"))
}

/// The files under a prefix such as `/usr`.
fn stage(binary: &Path, prefix: &Path) -> Result<()> {
    let write = |file: &str, text: String| -> Result<()> {
        fs::create_dir_all(prefix.join(file).parent().context("a file has a folder")?)?;
        Ok(fs::write(prefix.join(file), text)?)
    };
    let (program, pages) = (prefix.join("bin/tagvouch"), prefix.join("share/man/man1"));
    run(command("install -D --strip").arg(binary).arg(&program))?;
    output(Command::new(&program).arg("man").arg(&pages))?;
    run(command("gzip -9nr").arg(pages))?;
    for (shell, file) in COMPLETIONS {
        write(file, output(Command::new(&program).args(["completions", shell]))?)?;
    }
    write(
        "lib/systemd/system/tagvouch.service",
        fs::read_to_string("packaging/tagvouch.service")?,
    )?;
    write(&format!("{DOCS}/copyright"), licences::notices()?)?;
    run(command("cp -R README.md CHANGELOG.md LICENSE-MIT LICENSE-APACHE docs")
        .arg(prefix.join(DOCS)))?;
    run(command("chmod -R u=rwX,go=rX").arg(prefix.parent().unwrap_or(prefix)))
}

fn debian_package(root: &Path, out: &Path) -> Result<PathBuf> {
    let libraries = output(
        command("dpkg-shlibdeps -O")
            .arg(root.join("usr/bin/tagvouch"))
            .current_dir(tempdir_with_control()?.path()),
    )?;
    let architecture = output(&mut command("dpkg --print-architecture"))?;
    let usage = output(command("du -sk").arg(root))?;
    let control = fs::read_to_string("packaging/debian/control")?
        .replace("@VERSION@", VERSION)
        .replace("@ARCHITECTURE@", architecture.trim())
        .replace("@KIBIBYTES@", usage.split('\t').next().unwrap_or_default())
        .replace("@LIBRARIES@", libraries.trim().trim_start_matches("shlibs:Depends="));
    let scripts =
        "install -D --mode 755 packaging/debian/postinst packaging/debian/prerm --target-directory";
    run(command(scripts).arg(root.join("DEBIAN")))?;
    fs::write(root.join("DEBIAN/control"), control)?;
    let package = out.join(format!("tagvouch_{VERSION}_{}.deb", architecture.trim()));
    run(command("dpkg-deb --root-owner-group -Zgzip --build").arg(root).arg(&package))?;
    Ok(package)
}

/// dpkg-shlibdeps runs only in a source package's folder.
fn tempdir_with_control() -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("debian"))?;
    fs::write(folder.path().join("debian/control"), "")?;
    Ok(folder)
}

/// Runs the demo, and a handshake that only `legacy-tls` can make.
fn try_out(prefix: &Path) -> Result<()> {
    python::run_demo(prefix)?;
    let mut bench = Command::new(prefix.join("bin/tagvouch"));
    let table = output(
        bench.args("bench link --rows 19 --runs 2 --repeats 1".split(' ')).current_dir(prefix),
    )?;
    ensure!(
        table.contains("TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA"),
        "{} lacks legacy-tls:\n{table}",
        prefix.display()
    );
    Ok(())
}
