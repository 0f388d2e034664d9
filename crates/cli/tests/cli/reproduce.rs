//! Several studies in one report. The other three studies run beside the tests of their commands.

use crate::support::Home;

#[test]
fn the_studies_that_are_named_share_one_report() {
    let home = Home::new();
    home.run("reproduce NFC time-cost --quick").ok();
    let page = std::fs::read_to_string(home.path("report/report.html")).unwrap();
    let sections: Vec<&str> = page.split("<section id=").skip(1).collect();
    let [time_cost, nfc] = sections[..] else { panic!("{} sections", sections.len()) };
    assert!(time_cost.starts_with("\"time-cost\"") && time_cost.contains("<svg"));
    assert!(nfc.starts_with("\"nfc\"") && nfc.contains("<svg"));
    let opening = page.split("<main>").next().unwrap();
    assert!(opening.contains("href=\"#time-cost\"") && opening.contains("href=\"#nfc\""));
    assert!(opening.contains("Held</dt><dd><b>In most cases the exchange takes over 95%"));
    assert!(opening.contains("Did not hold</dt><dd><b>Writing is quicker than reading"));
}

#[test]
fn a_lesser_run_of_the_tls_study_says_what_it_left_out() {
    let home = Home::new();
    let said = home.run("reproduce lattice tls --quick").ok().stderr;
    assert!(
        said.contains("lattice: partly done") && said.contains("left out: The gates"),
        "{said}"
    );
    assert_eq!(said.contains("needs the legacy-tls feature"), cfg!(not(feature = "legacy-tls")));
    let page = std::fs::read_to_string(home.path("report/report.html")).unwrap();
    assert_eq!(page.contains("handshakes for 0 of them"), cfg!(not(feature = "legacy-tls")));
}
