use crate::support::{Home, PUMP};

#[test]
fn llrp_survives_the_trip_through_both_text_forms() {
    let Some(path) = tagvouch_testkit::corpus("llrp/ltk/dx101/dx101_a.bin") else { return };
    let (home, original) = (Home::new(), std::fs::read(path).unwrap());
    home.write("in.bin", &original);
    for format in ["json", "xml"] {
        let text = home.run(&format!("llrp decode in.bin --format {format}")).ok().stdout;
        let as_windows_saves_it = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        home.write(
            "text",
            as_windows_saves_it.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        );
        assert!(home.command("llrp encode text").output().unwrap().stdout == original, "{format}");
    }
    home.write("legacy.xml", b"<KEEPALIVE>\n<!-- T\xFCr --></KEEPALIVE>");
    for verb in ["encode", "decode"] {
        home.run(&format!("llrp {verb} legacy.xml")).fails_with("line 2 is not UTF-8");
    }
    home.write("in.hex", home.run("llrp encode text --hex").ok().stdout);
    assert_eq!(home.run("llrp decode in.hex").ok().json().len(), 934);
}

#[test]
fn so_do_the_toolkits_largest_reports() {
    let Some(path) = tagvouch_testkit::corpus("llrp/ltk/dx101/dx101_c.bin") else { return };
    let home = Home::new();
    home.write("text", home.command("llrp decode").arg(&path).output().unwrap().stdout);
    assert!(
        home.command("llrp encode text").output().unwrap().stdout == std::fs::read(path).unwrap()
    );
}

#[test]
fn invalid_messages_are_listed_and_nothing_is_written() {
    let Some(path) = tagvouch_testkit::corpus("llrp/ltk/dx301/dx301_a.xml") else { return };
    let home = Home::new();
    std::fs::copy(path, home.path("bad.xml")).unwrap();
    let refused = home.run("llrp encode bad.xml").fails_with("78 messages are not valid");
    assert_eq!((refused.stderr.matches("bad.xml, line ").count(), &*refused.stdout), (78, ""));
    home.write("empty", "");
    home.run("llrp decode empty").fails_with("holds no LLRP message");
}

#[test]
fn every_gs1_example_translates_both_ways() {
    let Some(rows) = tagvouch_testkit::corpus_rows("gen2/gs1-tds/tds-vectors.csv") else { return };
    let home = Home::new();
    let column = |pick: fn(&Vec<String>) -> &String| {
        rows.iter().map(|row| &**pick(row)).collect::<Vec<_>>().join(" ")
    };
    let decoded = home.run(&format!("epc decode --json {}", column(|row| &row[1]))).ok().json();
    let uris = column(|row| if row[2].is_empty() { &row[4] } else { &row[2] });
    let encoded = home.run(&format!("epc encode --json {uris}")).ok().json();
    assert_eq!(decoded.len(), 36);
    for ((row, decoded), encoded) in rows.iter().zip(decoded).zip(encoded) {
        let forms = |line: &serde_json::Value| {
            ["tag_uri", "uri", "digital_link"]
                .map(|form| line[form].as_str().unwrap_or("").to_owned())
        };
        assert_eq!([forms(&decoded), forms(&encoded)], [&row[2..5]; 2]);
    }
}

#[test]
fn an_epc_that_lost_a_digit_is_not_padded_into_another() {
    let outcome = Home::new().run(&format!("epc decode --json {} {PUMP}", &PUMP[..23]));
    assert_eq!(outcome.is_bad_usage("too few").distinct("epc"), [PUMP]);
}
