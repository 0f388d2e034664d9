//! Builds C and assembly with the user's avr-gcc.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use tagvouch_text::file::{self, ReadError};
use tagvouch_text::safe::for_terminal;

macro_rules! embed {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../../firmware/avr/", $path))),)*]
    };
}

/// The tag library's sources, so that linking it needs no checkout.
const LIBRARY: &[(&str, &str)] = embed![
    "include/tagvouch.h",
    "src/aes.S",
    "src/ascon.c",
    "src/ascon_permute.S",
    "src/blocks.h",
    "src/common.inc",
    "src/hummingbird.c",
    "src/hummingbird.h",
    "src/hummingbird2.c",
    "src/hummingbird_rounds.S",
    "src/md5.c",
    "src/md5_compress.S",
    "src/present.S",
    "src/sha1.c",
    "src/sha1_compress.S",
    "src/sha2.inc",
    "src/sha256.c",
    "src/sha256_compress.S",
    "src/sha512.c",
    "src/sha512_compress.S",
    "src/words.inc",
];

/// What every public name of the library starts with.
const LIBRARY_PREFIX: &str = "tv_";
const COMMON_FLAGS: [&str; 3] = ["-mmcu=atmega128", "-ffunction-sections", "-fdata-sections"];

/// What avr-gcc made.
pub struct Compiled {
    /// The linked program, for [`Image::parse`](crate::Image::parse).
    pub elf: Vec<u8>,
    /// Its warnings, safe for a terminal.
    pub warnings: String,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(
        "building for the ATmega128 needs avr-gcc on the PATH; install gcc-avr and avr-libc \
         (Debian, Ubuntu), or Microchip's AVR 8-bit toolchain (Windows, macOS)"
    )]
    NoCompiler,
    /// It could not be started, or its temporary files could not be used.
    #[error("cannot run avr-gcc: {0}")]
    Io(io::Error),
    /// It refused the sources, with these messages. They are safe for a terminal.
    #[error("avr-gcc failed:\n{0}")]
    Refused(String),
}

/// Compiles and links C and assembly with `avr-gcc -mmcu=atmega128 -Os -Wall` and then `flags`.
///
/// The sources may include `tagvouch.h`. If one names a function from it, the tag library is
/// built and linked too.
pub fn compile(sources: &[PathBuf], flags: &[OsString]) -> Result<Compiled, CompileError> {
    let mut uses_library = false;
    for source in sources {
        uses_library |= file::read_source(source)?.contains(LIBRARY_PREFIX);
    }
    let temporary = tempfile::tempdir().map_err(CompileError::Io)?;
    let folder = temporary.path();
    unpack_library(folder).map_err(CompileError::Io)?;

    let elf = folder.join("firmware.elf");
    let mut gcc = avr_gcc(folder);
    gcc.args(["-Os", "-Wall", "-o"]).arg(&elf);
    // Without start-up code nothing refers to the program, and the linker would drop all of it.
    if !flags.iter().any(|flag| flag == "-nostartfiles" || flag == "-nostdlib") {
        gcc.arg("-Wl,--gc-sections");
    }
    for source in sources {
        // gcc knows neither `.asm` nor the capitals that Windows programs give to names.
        let language = match file::extension(source).as_str() {
            "c" => "c",
            "s" | "sx" | "asm" => "assembler-with-cpp",
            _ => "none",
        };
        // It would take these for an option, and for a file of options.
        let is_ambiguous = source.to_string_lossy().starts_with(['-', '@']);
        gcc.args(["-x", language]).arg(Path::new(if is_ambiguous { "." } else { "" }).join(source));
    }
    if uses_library {
        gcc.args(["-x", "none"]).args(build_library(folder)?);
    }
    let warnings = run(gcc.args(flags))?;
    let unlinked = |_| CompileError::Refused("it linked nothing; leave out -c, -S and -o".into());
    Ok(Compiled { elf: fs::read(elf).map_err(unlinked)?, warnings })
}

fn unpack_library(folder: &Path) -> io::Result<()> {
    ["include", "src"].iter().try_for_each(|name| fs::create_dir(folder.join(name)))?;
    LIBRARY.iter().try_for_each(|(path, text)| fs::write(folder.join(path), text))
}

/// Gives the object files. The flags are the Makefile's, so that the cycles are the manual's.
fn build_library(folder: &Path) -> Result<Vec<PathBuf>, CompileError> {
    let paths = LIBRARY.iter().map(|(path, _)| *path);
    let units = paths.filter(|path| path.ends_with(".c") || path.ends_with(".S"));
    run(avr_gcc(folder).args(["-std=c11", "-O2", "-c"]).args(units.clone()).current_dir(folder))?;
    Ok(units.map(|path| folder.join(path.trim_start_matches("src/")).with_extension("o")).collect())
}

fn avr_gcc(library: &Path) -> Command {
    let mut gcc = Command::new("avr-gcc");
    gcc.args(COMMON_FLAGS).arg("-I").arg(library.join("include")).stdin(Stdio::null());
    gcc
}

/// Gives its messages.
fn run(gcc: &mut Command) -> Result<String, CompileError> {
    let output = gcc.output().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => CompileError::NoCompiler,
        _ => CompileError::Io(error),
    })?;
    let messages = String::from_utf8_lossy(&output.stderr).replace('\t', " ");
    let mut lines: Vec<_> = messages.lines().map(for_terminal).collect();
    if output.status.success() {
        return Ok(lines.join("\n"));
    }
    if messages.contains("undefined reference to `main'") {
        lines.push("Define a global `main`, or pass -nostartfiles to start at address 0.".into());
    }
    if messages.contains("crtatmega128.o: No such") || messages.contains("avr/io.h: No such") {
        lines.push("Install avr-libc as well as the compiler.".into());
    }
    Err(CompileError::Refused(lines.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_source_of_the_library_is_embedded() {
        for entry in fs::read_dir(tagvouch_testkit::workspace().join("firmware/avr/src")).unwrap() {
            let path = format!("src/{}", entry.unwrap().file_name().display());
            assert!(LIBRARY.iter().any(|(embedded, _)| *embedded == path), "{path}");
        }
    }
}
