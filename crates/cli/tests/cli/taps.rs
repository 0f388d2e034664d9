//! Taps in the forms that tags are really set to. Python's `cryptography` made all but the LRP one.

use serde_json::{Value, json};

use crate::card::TAP_KEY;
use crate::promises::keep_fields_of;
use crate::support::Home;

fn site() -> Home {
    let home = Home::with_site();
    home.write("tags.csv", format!("epc,scheme,key\n04A1B2C3D4E580,card-sun,{TAP_KEY}\n"));
    home.run("enroll tags.csv").ok();
    home
}

fn sun(home: &Home, url: &str, flags: &str) -> Value {
    home.run(&format!("card sun {url} {flags} --json")).ok().json().remove(0)
}

#[test]
fn each_form_passes_once_and_only_a_signed_seal_is_believed() {
    let home = site();
    let taps = [
        (
            "https://tags.example/t?picc_data=30C0BA50450C58D0699E0BDA248220B7&cmac=271EDE605A3E5852",
            "",
            None,
        ),
        ("https://tags.example/n?u=04A1B2C3D4E580&c=000002&m=5487E0854BCE2F49", "", None),
        ("https://tags.example/?uid=04A1B2C3D4E580x000003xEE2E4F28779D5275", "", None),
        (
            "https://tags.example/?id=04A1B2C3D4E580&tap=000004&lang=de&sig=F925D9F2E64EBF89",
            "",
            None,
        ),
        (
            "https://tags.example/t/04A1B2C3D4E580-000005/E7AB8D1C11C6F695",
            "--template /t/{uid}-{ctr}/{mac}",
            None,
        ),
        (
            "https://tags.example/?uid=04A1B2C3D4E580&ctr=000006&tt=CC&cmac=21F90A4DE7C037AD",
            "",
            Some("intact"),
        ),
        (
            "https://tags.example/?uid=04A1B2C3D4E580&ctr=000007&tt=CC&cmac=F52D2E60B78FFD68",
            "",
            None,
        ),
        (
            "https://tags.example/?picc_data=9BA0463126FE51044371CA3F1BF51089&enc=1EA1762E2DCCAEDC3A350A4770000DE1&cmac=8C29037F987A52ED",
            "--tamper-at 0",
            Some("opened"),
        ),
    ];
    for ((url, flags, seal), counter) in taps.into_iter().zip(1..) {
        let forged = format!("{}{}", &url[..url.len() - 16], "0".repeat(16));
        assert_eq!(sun(&home, &forged, flags)["verdict"], "counterfeit", "{url}");
        let tap = sun(&home, url, flags);
        let found = json!([tap["verdict"], tap["counter"], tap["tamper"]]);
        assert_eq!(found, json!(["identified", counter, seal]), "{url}");
        assert_eq!(sun(&home, url, flags)["verdict"], "counterfeit", "{url}");
    }
}

#[test]
fn an_opened_seal_cannot_be_closed_in_the_url() {
    let (home, url) =
        (site(), "https://tags.example/?uid=04A1B2C3D4E580&ctr=000006&tt=OO&cmac=069E4F147481F37E");
    for edited in [url.replace("tt=OO", "tt=CC"), url.replace("&tt=OO", "")] {
        assert_eq!(sun(&home, &edited, "")["verdict"], "counterfeit");
    }
    assert!(
        sun(&home, url, "")["reason"].as_str().unwrap().starts_with("its seal has been opened")
    );
}

#[test]
fn a_tap_without_a_counter_never_passes_and_says_why() {
    let home = site();
    for url in [
        "https://tags.example/t?picc_data=10FA8FA9C44A9A7DC82345DEBE024ECD&cmac=3FB4B71D636B3652",
        "https://tags.example/?uid=04A1B2C3D4E580&item=123456&cmac=3FB4B71D636B3652",
    ] {
        let tap = sun(&home, url, "");
        assert_eq!(json!([tap["verdict"], tap["counter"]]), json!(["inconclusive", null]));
        assert!(tap["reason"].as_str().unwrap().contains("no counter"), "{tap}");
    }
}

#[test]
fn a_tap_in_lrp_mode_has_the_right_mac() {
    let url = "https://tags.example/t?picc_data=090A0B0C0D0E0F10041733844F11C6D6C33537266BBE7C15&cmac=8407CC3E5AB1BB61";
    let reason = &sun(&Home::new(), url, "")["reason"];
    assert!(reason.as_str().unwrap().starts_with("tap 9 has the right MAC"), "{reason}");
}

#[test]
fn a_bolt_card_is_enrolled_with_its_issuer_key() {
    let (home, url) = (
        Home::with_site(),
        "lnurlw://card.example/ln?p=DB4E1DEB4FF106D0109C3662F15A83F3&c=3AE4A5E49A377115",
    );
    home.write("issuer.key", format!("{:032}", 1));
    let derive = "--derive bolt-card --master-key-file issuer.key";
    assert_eq!(sun(&home, url, &format!("{derive} --enroll"))["verdict"], "identified");
    assert_eq!(sun(&home, url, derive)["verdict"], "counterfeit");
    home.run(&format!("card sun {url} --derive bolt-card")).is_bad_usage("--master-key-file");
}

#[test]
fn an_unclear_url_is_refused_and_not_condemned() {
    let url = "https://tags.example/?uid=04A1B2C3D4E580&a=000001&b=000002&cmac=0011223344556677";
    let home = site();
    home.run(&format!("card sun {url}")).is_bad_usage("--template");
    home.run(&format!("card sun {url} --template {{uid}}")).is_bad_usage("a template has");
    home.run(&format!("card sun {url} --template {{uid}}{{mac}}")).is_bad_usage("does not fit");
}

#[test]
fn a_signature_names_its_chip() {
    let (home, signature) =
        (Home::new(), "8B76052EE42F5567BEB53238B3E3F9950707C0DCC956B5C5EFCFDB709B2D82B3");
    let check = |uid| home.run(&format!("card signature {uid} {signature} --json --strict"));
    let valid = check("04:E1:0C:DA:99:3C:80").ok().json();
    assert_eq!(valid, [json!({"valid": true, "chip": "NTAG21x or NTAG 5"})]);
    assert_eq!(check("04E10CDA993C81").status, Some(3));
    check("04").is_bad_usage("a UID has");
    keep_fields_of("json-signature", [("card signature", valid)]);
}
