//! Files as other programs write them. Those in `tests/brought` are our own small copies of each kind.

use serde_json::json;

use crate::support::Home;

fn home_with(files: &[&str]) -> Home {
    let home = Home::with_site();
    let folder = tagvouch_testkit::workspace().join("crates/cli/tests/brought");
    files.iter().for_each(|name| home.write(name, std::fs::read(folder.join(name)).unwrap()));
    home
}

fn epcs(count: u32) -> Vec<String> {
    (1..=count).map(|serial| format!("3034257BF7194E40{serial:08X}")).collect()
}

#[test]
fn exports_of_readers_programs_enrol_as_they_are() {
    let files = [("123rfid.csv", 3), ("itemtest-semicolons.csv", 3), ("itemtest-repeats.csv", 2)];
    for (name, count) in files {
        let home = home_with(&[name]);
        assert_eq!(home.run(&format!("enroll {name} --json")).ok().json()[0]["added"], count);
        assert_eq!(home.run("registry list --json").distinct("epc"), epcs(count), "{name}");
    }
}

#[test]
fn so_does_our_own_inventory() {
    let home = Home::with_site();
    let tags = "[[tag]]\nepc = '3034257BF7194E4000000001'\nchip = 'm730'\ncount = 3\n";
    home.write("field.toml", format!("[reader]\npersonality = 'speedway'\n{tags}"));
    let reads = home.run("inventory virtual:field.toml --measurements --csv -d 2s").ok().stdout;
    assert!(reads.lines().count() > 4);
    home.write("reads.csv", reads);
    home.run("enroll reads.csv --scheme tid").ok();
    assert_eq!(home.run("registry list --json").distinct("epc"), epcs(3));
}

#[test]
fn any_heading_can_be_mapped_and_repeats_must_agree() {
    let home = Home::with_site();
    home.write("odd.csv", "Artikel;Nummer\nPumpe;AA01\nPumpe;AA01\nVentil;AA02\n");
    home.run("enroll odd.csv --column epc=nummer --column label=Artikel").ok();
    assert_eq!(home.run("registry list --json").distinct("label"), ["Pumpe", "Ventil"]);
    assert_ne!(home.run("enroll odd.csv --column epc=Kennung").status, Some(0));
    home.write("two.csv", "epc,label\nBB01,Pump\nBB01,Valve\n");
    home.run("enroll two.csv").fails_with("the same EPC as line 2, with another label");
}

#[test]
fn rospecs_run_as_other_programs_save_them() {
    let files = ["wrapped.xml", "saved-from-reader.xml", "low-duty-cycle.xml"];
    let home = home_with(&files);
    for name in &files[..2] {
        home.spawn(&format!("inventory virtual: --json --rospec {name}")).until_distinct("epc", 3);
    }
    let wire = home.run("llrp encode --hex low-duty-cycle.xml").ok().stdout;
    assert!(wire.trim().ends_with("03FF00120000651A0000001C0001138800FA"), "{wire}");
}

#[test]
fn bytes_decode_as_python_prints_them() {
    let home = home_with(&["python-bytes.txt"]);
    home.write(
        "raw.txt",
        r"b'\x04\x1f\x00\x00\x00\x12\x00\x00\x00\x07\x01\x1f\x00\x08\x00\x00\x00\x00'",
    );
    for name in ["python-bytes.txt", "raw.txt"] {
        let message = home.run(&format!("llrp decode {name}")).ok().json().remove(0);
        assert_eq!(json!([message["type"], message["id"]]), json!(["DELETE_ROSPEC_RESPONSE", 7]));
    }
}

/// All but the first are examples from annex E of GS1's Tag Data Standard 2.3.
#[test]
fn identifiers_with_a_host_name_decode_and_encode() {
    let home = Home::new();
    let item = "01/79521141123453/21/32a%2Fb";
    let examples = [
        (
            "FD30952123454321384D6DD7F192832F8C3B786CCB6C",
            "SGTIN++",
            "id.example.com/01/09521234543213/21/k7%2Fq".to_owned(),
        ),
        (
            "FD3795211411234538566CB0AFC525065F1876F0D996D800",
            "SGTIN++",
            format!("id.example.com/{item}"),
        ),
        ("FD3795211411234538566CB0AFC5232F8C3B786CCB6C", "SGTIN++", format!("example.com/{item}")),
        (
            "FC342CDE795211411234538566CB0AFC525065F1876F0D996D80",
            "DSGTIN++",
            format!("id.example.com/{item}?17=220630"),
        ),
        (
            "EF009520123456789123592832F8C3B786CCB6C0",
            "SSCC++",
            "id.example.com/00/095201234567891235".into(),
        ),
    ];
    for (epc, scheme, link) in examples {
        let decoded = home.run(&format!("epc decode {epc} --json")).ok().json().remove(0);
        let link = format!("https://{link}");
        assert_eq!(json!([decoded["scheme"], decoded["digital_link"]]), json!([scheme, link]));
        let encode = format!("epc encode {link} --scheme {scheme} --filter {}", decoded["filter"]);
        assert_eq!(home.run(&encode).ok().stdout.trim(), epc);
    }
}

#[test]
fn an_element_string_encodes_with_its_prefix_length() {
    let encode = "epc encode (01)80614141123458(21)6789 --prefix-length 7 --filter 3";
    assert_eq!(Home::new().run(encode).ok().stdout.trim(), "3074257BF7194E4000001A85");
}

#[test]
fn cards_open_as_other_tools_save_them() {
    let files = [
        ("ntag215-532.bin", "NTAG215 04112233445580"),
        ("nfc-tools.txt", "NTAG213 04112233445580"),
        ("taginfo.txt", "NTAG213 04112233445580"),
        ("chameleon-ultra.json", "Classic 1K A1B2C3D4"),
        ("ev1-18-sectors.bin", "Classic 1K A1B2C3D4"),
        ("1k-padded-to-4k.mfd", "Classic 1K A1B2C3D4"),
    ];
    for (name, title) in files {
        let home = home_with(&[name]);
        let shown = home.run(&format!("card show {name}")).ok().stdout;
        assert!(shown.lines().next().unwrap().contains(title), "{name}: {shown}");
        if title.starts_with("Classic") {
            home.run("card new blank.bin --type classic-1k").ok();
            home.run(&format!("card restore {name} -y --reader virtual:blank.bin")).ok();
            assert!(home.run("card show blank.bin").stdout.contains("sector 15"), "{name}");
        } else {
            assert!(shown.contains("6C662034"), "{name}: {shown}");
        }
    }
}

#[test]
fn so_do_their_keys() {
    let files = [
        (
            "keys-17-sectors.bin",
            34,
            ["102030405000  key A of sector 0", "A0B0C0D0E000  key B of sector 0"],
        ),
        (
            "keys-mini-plus-2.bin",
            14,
            ["0A0B0C0D0E0F  key A of sector 1", "0A0B0C0D0E0F  key B of sector 1"],
        ),
        (
            "pm3-table.txt",
            32,
            ["C1C2C3C4C5C6  key A of sector 1", "D1D2D3D4D5D6  key B of sector 1"],
        ),
        (
            "A1B2C3D4.keys",
            2,
            ["112233445566  key A of sector 0", "665544332211  key B of sector 0"],
        ),
    ];
    for (name, count, lines) in files {
        let shown = home_with(&[name]).run(&format!("card show {name} --show-keys")).ok().stdout;
        assert_eq!(shown.lines().count(), count, "{name}");
        assert!(lines.iter().all(|line| shown.lines().any(|it| it == *line)), "{shown}");
    }
    let home = Home::new();
    home.write("long.dic", String::from_iter((0..5000).map(|key| format!("{:012X}\n", key / 2))));
    assert_eq!(home.run("card show long.dic").ok().stdout.lines().count(), 2500);
}
