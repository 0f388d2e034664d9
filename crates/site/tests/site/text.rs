//! Text files as people save them.

use proptest::prelude::*;

use super::*;

fn each_cell(separator: &str, change: impl Fn(&str) -> String) -> String {
    let rows = SAMPLE[1..].iter().map(|row| row.map(&change).join(separator) + "\n");
    SAMPLE[0].join(separator) + "\n" + &rows.collect::<String>()
}

#[test]
fn every_way_of_saving_gives_the_same_tags() {
    let clean = sample(",", "\n");
    let texts = [
        sample(";", "\r\n"),
        sample("\t", "\r"),
        sample("|", "\n\n"),
        sample(" , ", " \r\r\n"),
        sample(",", ",,\n,,,\n"),
        clean.trim().into(),
        format!("\u{FEFF}sep=;\r\n{}\u{1A}", sample(";", "\r\n")),
        format!("Tags, \"December\"\n2026-12-25\n\nEPC\n{clean}# the \"end\n"),
        format!("# epc list\n{}", sample(",", "\n// checked\n")),
        clean.replacen(B, &format!("\u{FEFF}{}\n{B}", SAMPLE[0].join(",")), 1),
        clean
            .replace("epc,scheme,key,tid", "EPC (hex),Scheme,KEY,TID")
            .replace("tid-mac", "TID_MAC"),
        clean.replace(A, "urn:epc:tag:sgtin-96:3.0614141.812345.6789"),
        clean.replace(A, "0x3074 257b f719 4e40 0000 1a85\u{A0}"),
        SAMPLE.map(|[a, b, c, d, e, f]| [f, e, d, c, b, a].join(",") + "\n").concat(),
        each_cell(",", |cell| format!(" \"{cell}\" ")),
        each_cell(";", |cell| format!("=\"{cell}\"")),
        each_cell(",", |cell| format!("\"=\"\"{cell}\"\"\"")),
        each_cell("\t", |cell| format!("'{cell}")),
    ];
    let encoded = [
        format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for file in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let site = Site::new();
        println!("{}", String::from_utf8_lossy(&file));
        site.import(file).unwrap();
        site.assert_sample();
    }
}

#[test]
fn a_file_without_a_mark_is_read_in_the_encoding_that_is_named() {
    let clean = sample(",", "\n");
    for (label, bytes, line) in [
        ("windows-1252", Vec::from_iter(clean.chars().map(|latin| latin as u8)), 2),
        ("utf-16be", Vec::from_iter(clean.encode_utf16().flat_map(u16::to_be_bytes)), 1),
    ] {
        let site = Site::new();
        site.refuses(&bytes, &format!("line {line} is not text in UTF-8"));
        site.import_with(bytes, |options| options.encoding = label.parse().unwrap()).unwrap();
        site.assert_sample();
    }
}

#[test]
fn a_value_that_has_slipped_into_another_column_is_refused() {
    let site = Site::new();
    for (header, rest, column) in [
        ("epc,label,key", KEY, "key"),
        ("epc,label,key", &format!("{KEY},"), "key"),
        ("epc,label,key,tid", &format!("'{KEY}"), "key"),
        ("epc,tid,key", KEY, "key"),
        ("epc,note,key", KEY, "key"),
        ("epc,label,tid", TID, "tid"),
        ("epc,label,status", "Revoked", "status"),
        ("epc,label,scheme", "tid-mac", "scheme"),
        ("epc,label,carrier", "mailbox", "carrier"),
    ] {
        let message =
            site.refuses(format!("{header}\n{A},{rest}\n"), &format!("line 2, column {column}:"));
        assert!(!message.contains(&KEY[..8]));
    }
    let uuid = "550e8400-e29b-41d4-a716-446655440000";
    site.import(format!("epc,label,key,tid\n{A},Pump 7\n{B},{uuid},\n{C}\n")).unwrap();
    assert_eq!([A, B].map(|tag| site.get(tag).label.unwrap()), ["Pump 7", uuid]);
}

#[test]
fn what_is_left_out_is_noted() {
    let file = format!("Delivery 12\nlabel,Owner,,epc\n# spare\n#7,me,x,{A}\n\"Big\" pump,,,{B}\n");
    let site = Site::new();
    let notes = [
        "ignored the columns \"Owner\", C (unnamed)",
        "skipped 1 title row (line 1)",
        "skipped 1 comment (line 3)",
    ];
    assert_eq!(site.import(file).unwrap().notes, notes);
    assert_eq!([A, B].map(|tag| site.get(tag).label.unwrap()), ["#7", "\"Big\" pump"]);
}

#[test]
fn quotes_are_read_as_they_were_meant() {
    for (cell, label) in [
        (r#" "a, ""b""" "#, r#"a, "b""#),
        (r#""Big" and "small""#, r#""Big" and "small""#),
        ("5\" pipe", "5\" pipe"),
        ("\"\na\n\n  b\"", "a\n\n  b"),
    ] {
        let site = Site::new();
        site.import(format!("epc,label,tid\n# a,\"b\n{A},{cell},{TID}\n")).unwrap();
        assert_eq!(site.get(A).label.unwrap(), label);
        assert!(site.get(A).tid.is_some());
    }
}

#[test]
fn a_bare_list_needs_no_header_and_loses_no_row() {
    let site = Site::new();
    site.refuses(format!("{}\n{B}\n", &A[1..]), "line 1, column epc: an EPC has a multiple of 4");
    site.refuses(format!("Tag ID\n{B}\n"), "if this is a heading, make it `epc`");
    site.refuses(format!("{A} {TID}\n"), "several values");
    site.refuses(format!("{A},{KEY}\n"), "no column is named `epc`");
    assert_eq!(counts(site.import(format!("# new\n{A}\n\"{B}\",\n3E23\n30E21234\n"))), [4, 0, 0]);
}

#[test]
fn a_near_miss_of_a_column_is_not_dropped() {
    let site = Site::new();
    for (meant, names) in [
        ("key", &["AES key", "aes128_key", "TagKey", "AESKEY", "keys", "kye", "Key 0"][..]),
        ("scheme", &["schema", "Auth scheme", "sheme"]),
        ("tid", &["Chip TID", "tdi", "TID-96"]),
        ("status", &["Revoked", "staus"]),
    ] {
        for name in names {
            site.refuses(format!("epc,{name}\n{A},\n"), &format!("{name:?} looks like `{meant}`"));
        }
    }
    site.refuses(format!("epc,key,Key\n{A},,\n"), "columns B and C are both `key`");
    assert!(site.import(format!("epc,id,2026,Keyword,Turkey,Order status\n{A}\n")).is_ok());
}

#[test]
fn numbers_made_by_a_spreadsheet_are_explained() {
    let site = Site::new();
    for number in ["3.03E+23", "3,03E+23", "3.03E23", "3E+23", "3.03e+023", "30300.00"] {
        site.refuses(format!("{number}\n"), "line 1, column epc: a spreadsheet turned this EPC");
        site.refuses(format!("epc;key\n{A};{number}\n"), "a spreadsheet turned this key");
        site.refuses(format!("epc;tid\n{A};{number}\n"), "format the column as Text");
    }
    site.refuses("epc\n123\n", "dropped its leading zeros");
}

#[test]
fn every_bad_row_is_named() {
    let long_label = "x".repeat(257);
    let rows = [
        ("epc,label,scheme,key,tid,status".into(), ""),
        (format!("{A},\"two\r\nlines\""), ""),
        ("30G4".into(), "line 4, column epc: 'G' at position 3 is not a hex digit"),
        (",no EPC".into(), "line 5, column epc: the EPC is empty"),
        (A.to_lowercase(), "line 6, column epc: the same EPC as line 2"),
        ("1111,,aes".into(), "line 7, column scheme: \"aes\" is not a scheme"),
        ("2222,,,ABCD".into(), "line 8, column key: a key for aes-tam1 has 32 hex digits"),
        ("3333,,,,E280".into(), "line 9, column tid: a TID has 8 to 128"),
        ("4444,,,,,lost".into(), "line 10, column status: \"lost\" is neither"),
        (format!("5555,{long_label}"), "line 11, column label: longer than the limit of 256"),
        ("6666,a,,,,,b".into(), "line 12: more cells than the header"),
        ("urn:epc:id:sgtin:0614141.812345.1".into(), "line 13, column epc: a pure identity URN"),
        ("#N/A".into(), "line 14, column epc: the cell holds an error"),
    ];
    let file: String = rows.iter().map(|(row, _)| format!("{row}\r\n")).collect();
    let message = Site::new().refuses(file, "has 11 bad rows:");
    for (line, (_, expected)) in message.lines().skip(1).zip(&rows[2..]) {
        assert!(line.trim_start().starts_with(expected), "{line}");
    }
}

#[test]
fn the_first_thousand_bad_rows_are_kept_and_the_rest_counted() {
    let file = format!("epc,label\n{A},a\n{A},b\n{}", "xyz,c\n".repeat(1200));
    let message = Site::new().refuses(file, "1201 bad rows:\n  line 3, column epc: the same EPC");
    assert_eq!(message.lines().count(), 1002);
    assert!(message.contains("line 1002,") && message.ends_with("and 201 more"));
}

#[test]
fn messages_show_no_key_and_do_not_steer_the_terminal() {
    let site = Site::new();
    let spaced = "00 11 22 33 44 55 66 77 88 99 AA BB CC DD EE FF";
    for secret in [KEY, spaced, "ABEiM0RVZneImaq7zN3u/w==", "\x1b[2J"] {
        let file =
            format!("epc,scheme,status,{secret}\n{A},{secret}\n{B},,{secret}\n{secret}\n{secret}");
        let message = site.refuses(file, "bad rows");
        let notes = site.import(format!("{secret} title\nepc,{secret}\n{C}\n")).unwrap().notes;
        assert!(!(message + &notes.concat()).contains(&secret[..4]), "{secret:?}");
    }
}

#[test]
fn rows_are_never_swallowed() {
    let site = Site::new();
    site.refuses(format!("epc,note\n{A},\"open\n{B},x\n"), "quote on line 2 is not closed");
    site.refuses(format!("epc,note\n{A},\"open\n{B},pipe 5\"\n"), "quote on line 2 is not closed");
    site.refuses(format!("epc,note\n{A},\"open\n1111,\"x\"\n2222,\"\n"), "quote on line 2");
    site.refuses(format!("{A},x\nepc,label\n{B},y\n"), "line 1: a tag stands above the header");
}

#[test]
fn files_that_are_no_table_are_refused() {
    let site = Site::new();
    site.refuses("\n\n", "it is empty");
    site.refuses(b"\x1F\x8B\x08\0\0\0", "line 1 is not text");
    site.refuses(b"\xD0\xCF\x11\xE0\xA1\xB1", "old .xls");
    site.refuses(
        format!("epc,note\n{A},{}", "x".repeat(70_000)),
        "line 2 is longer than the limit",
    );
    site.refuses(format!("epc,note\n{A},\"{}\"", "x\n".repeat(40_000)), "limit of 64 KiB");
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_like_a_file() {
    use std::io::Write;
    use std::os::fd::AsRawFd;
    for bytes in [sample(";", "\n").into_bytes(), xlsx::sample_workbook()] {
        let site = Site::new();
        let (reader, mut writer) = std::io::pipe().unwrap();
        let path = PathBuf::from(format!("/dev/fd/{}", reader.as_raw_fd()));
        std::thread::spawn(move || writer.write_all(&bytes));
        import(&site.registry, &path, &Default::default(), &mut |_| {}).unwrap();
        site.assert_sample();
    }
}

#[test]
fn damaged_text_is_refused_or_read_but_never_panics() {
    let site = Site::new();
    let edit = (any::<usize>(), prop::sample::select(b"\",;\n\r#='E.\xFF\xC3 ".to_vec()));
    proptest!(tagvouch_testkit::seeded(400), |(edits in prop::collection::vec(edit, 1..5))| {
        let mut bytes = sample(",", "\n").into_bytes();
        for (at, byte) in edits {
            bytes.insert(at % bytes.len(), byte);
        }
        match site.import_with(bytes, |options| options.dry_run = true) {
            Ok(enrolled) => prop_assert!(enrolled.added >= 3 || !enrolled.notes.is_empty()),
            Err(error) => prop_assert!(!error.to_string().contains("445566"), "{}", error),
        }
    });
}
