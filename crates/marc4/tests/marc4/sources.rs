//! Source files as people save them, and what they are told about mistakes.

use std::fs;

use proptest::prelude::*;
use proptest::sample::select;
use tagvouch_marc4::Program;

use crate::compiled;

const SOURCE: &str = "\\ Zähler\nVARIABLE Count ( two\nlines )\n: Main\tCount 1+! ;\n";

/// Loads the first of some files.
fn load(files: &[(&str, &[u8])]) -> Result<Program, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let prefix = folder.path().join("").display().to_string();
    Program::load(&folder.path().join(files[0].0)).map_err(|it| it.to_string().replace(&prefix, ""))
}

#[test]
fn every_way_of_saving_gives_the_same_rom_and_line_numbers() {
    let saved = |text: &str| {
        let marked = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        [
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into_bytes(),
            text.replace('\n', "\r").to_lowercase().into_bytes(),
            text.chars().map(|letter| letter as u8).chain([0x1A]).collect(),
        ]
    };
    for bytes in saved(SOURCE) {
        assert_eq!(load(&[("a.scr", &bytes)]).unwrap().rom(), compiled(SOURCE).rom());
    }
    for bytes in saved(&format!("{SOURCE}: Next ? ;")) {
        assert!(load(&[("a.scr", &bytes)]).unwrap_err().starts_with("a.scr:5: `?` is not defined"));
    }
    let refused = load(&[("a.scr", b"\nVARIABLE Z\xE4hler")]).unwrap_err();
    assert!(refused.starts_with("a.scr:2: a word is not UTF-8"), "{refused}");
}

#[test]
fn includes_are_found_beside_their_file_in_any_case() {
    let main = ("a.scr", &b"$INCLUDE lib\\Tools : Main Inner ;"[..]);
    let tools = ("lib/TOOLS.INC", &b"$INCLUDE deep.inc"[..]);
    assert!(load(&[main, tools, ("lib/deep.inc", b": Inner ;")]).is_ok());
    let error = load(&[main, tools, ("lib/deep.inc", b"\n: Inner THEN ;")]).unwrap_err();
    assert!(error.ends_with("deep.inc:2: `THEN` has no `IF` before it"), "{error}");
    let error = load(&[("a.inc", b"$INCLUDE a")]).unwrap_err();
    assert!(error.ends_with("does `a` include itself?"), "{error}");
}

#[test]
fn a_rom_image_loads_by_its_name() {
    let rom = compiled(SOURCE).rom();
    assert_eq!(load(&[("a.BIN", &rom)]).unwrap().rom(), rom);
    assert!(
        load(&[("a.scr", &rom)]).unwrap_err().ends_with("if this is a ROM image, name it .bin")
    );
    let error = load(&[("a.rom", &[0; 4097])]).unwrap_err();
    assert_eq!(error, "a.rom: a MARC4 ROM image has 1 to 4096 bytes, not 4097");
}

#[test]
fn each_mistake_is_named_with_its_line() {
    for (source, expected) in [
        (": A\n IF ;", "2: `IF` has no `THEN`"),
        (
            ": A 3 #DO\n IF\n #LOOP ;",
            "3: `#LOOP` does not belong to the `IF` at t:2, which needs `THEN`",
        ),
        (": A NOP\n: B ;", "1: `A` has no `;` at its end"),
        ("CODE A NOP ;", "1: `A` has no `END-CODE`"),
        ("\n( open", "2: this comment has no `)`"),
        (": A ;\n: a ;", "2: `a` is already defined at t:1"),
        (": A 5000 ;", "1: a number must be from 0 to 4095 (FFFh), not `5000`"),
        ("16 CONSTANT C", "1: a `CONSTANT` must be from 0 to 15"),
        ("17 ARRAY C", "1: the length of this `ARRAY` must be from 0 to 16"),
        ("4 ARRAY C : A C [4] ;", "1: an index into `C` must be from 0 to 3"),
        ("ROMCONST T 1 , 256 ,", "1: a table's entry must be from 0 to 255"),
        (": A BRA out ;", "1: `A` has no label `out:`"),
        (": A ?LEAVE ;", "1: `?LEAVE` is outside any loop"),
        (": A >X", "1: `>X` needs a RAM address after it"),
        ("DUP", "1: `DUP` is outside any word"),
        (": 12 ;", "1: `12` cannot be a name"),
        ("$IFDEF X : A ;", "1: `$IFDEF` has no `$ENDIF`"),
        ("$INCLUDE nowhere", "1: cannot find `nowhere`"),
        ("200 LARRAY Big", "1: `Big` does not fit in RAM"),
        ("VARIABLE V AT 2", "1: `V` overlaps `R0` at 02h"),
        (": A NOP ; AT 300h\n: B ; AT 301h", "2: `B` overlaps `A` at 301h"),
        (": A ; AT FFEh", "1: `A` does not fit in the 4094 usable bytes of ROM"),
        (": INT1 ; AT 300h", "1: `INT1` must be at 080h"),
        (": A \x1B[2J ;", "1: a control character is no part of qForth"),
    ] {
        let error = Program::compile("t", source).unwrap_err().to_string();
        assert!(error.starts_with(&format!("t:{expected}")), "{error}");
    }
    let empty = Program::compile("t", "\\ nothing").unwrap_err();
    assert_eq!(empty.to_string(), "t holds no qForth definitions");
}

#[test]
fn sources_past_a_limit_are_refused() {
    let blanks = vec![b' '; (16 << 20) + 1];
    assert_eq!(
        load(&[("a.scr", &blanks)]).unwrap_err(),
        "a.scr is larger than the limit of 16 MiB"
    );
    let error = load(&[("a.scr", b"$INCLUDE b"), ("b.inc", &blanks[1..])]).unwrap_err();
    assert_eq!(error, "a.scr:1: with `b` the source is past the limit of 16 MiB");

    let constants: String = (0..70_000).map(|at| format!("1 CONSTANT K{at}\n")).collect();
    let error = Program::compile("t", &constants).unwrap_err().to_string();
    assert!(error.ends_with("is past the limit of 65536 names"), "{error}");

    let doubling = (1..60).map(|level| format!("CODE M{level} M{0} M{0} END-CODE\n", level - 1));
    let source = doubling.fold("CODE M0 NOP END-CODE\n".to_owned(), |all, line| all + &line);
    let error = Program::compile("t", &source).unwrap_err().to_string();
    assert_eq!(error, "t:16: by here the code is far past 4096 bytes of ROM");
}

const STARTS: &[&str] = &[": A", "3 ARRAY A : B", "ROMCONST A", "VARIABLE S0", "CODE A"];
const TOKENS: &str = "\
    : : ; ; ;; CODE END-CODE A A B B A: BRA IF ELSE THEN CASE OF ENDOF ENDCASE BEGIN WHILE REPEAT \
    UNTIL #DO #LOOP ?DO LOOP ?LEAVE VARIABLE S0 R0 ALLOT AT ARRAY 2LARRAY CONSTANT ROMCONST , \
    0 1 3 FFh FFFh [1] [LAST] A[0] [ Z ] INDEX ' >X @ DUP DROP INT0 $RESET $IFDEF $ENDIF \" é";

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(600))]
    #[test]
    fn any_source_gives_a_program_or_a_place(
        start in select(STARTS),
        tokens in prop::collection::vec(select(Vec::from_iter(TOKENS.split(' '))), 1..7),
        end in select(&["", ";", ";;"][..]),
    ) {
        match Program::compile("t", &format!("{start} {} {end}", tokens.join(" "))) {
            Ok(program) => prop_assert!(program.disassemble().contains("$RESET:")),
            Err(error) => prop_assert!(error.to_string().starts_with("t:1: "), "{}", error),
        }
    }
}
