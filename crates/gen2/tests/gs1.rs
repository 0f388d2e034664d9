//! GS1 identifiers against the Tag Data Standard's examples, and against each other.

use proptest::prelude::*;
use tagvouch_gen2::Epc;
use tagvouch_gen2::gs1::{self, EncodeOptions};

fn options(filter: Option<u8>, scheme: Option<&str>, prefix_digits: Option<u8>) -> EncodeOptions {
    let mut options = EncodeOptions::default();
    options.filter = filter;
    options.scheme = scheme.map(String::from);
    options.prefix_digits = prefix_digits;
    options
}

fn padded(hex: &str) -> Epc {
    format!("{hex:0<width$}", width = hex.len().next_multiple_of(4)).parse().unwrap()
}

fn prefix_digits(urn: &str) -> Option<u8> {
    Some(urn.splitn(5, ':').last()?.split_once('.')?.0.len() as u8)
}

fn scheme_for(text: &str, options: &EncodeOptions) -> &'static str {
    gs1::decode(&gs1::encode(text, options).unwrap()).unwrap().scheme
}

#[test]
fn the_standards_examples_go_both_ways() {
    let Some(rows) = tagvouch_testkit::corpus_rows("gen2/gs1-tds/tds-vectors.csv") else { return };
    assert_eq!(rows.len(), 36);
    for row in rows {
        let epc = padded(&row[1]);
        let [tag_uri, urn, link] = [2, 3, 4].map(|at| Some(&*row[at]).filter(|s| !s.is_empty()));
        let found = gs1::decode(&epc).unwrap();
        assert_eq!(found.scheme, row[0]);
        assert_eq!(
            (found.tag_uri.as_deref(), found.uri.as_deref(), found.digital_link.as_deref()),
            (tag_uri, urn, link)
        );
        assert_eq!(gs1::uri(&epc).as_deref(), urn.or(link));

        let rest = options(found.filter, None, urn.and_then(prefix_digits));
        if let Some(tag_uri) = tag_uri {
            assert_eq!(gs1::encode(tag_uri, &EncodeOptions::default()), Ok(epc), "{tag_uri}");
        }
        for text in [urn, link].into_iter().flatten() {
            assert_eq!(gs1::encode(text, &rest), Ok(epc), "{text}");
        }
    }
}

#[test]
fn the_scheme_follows_the_text_unless_one_is_named() {
    let plain = EncodeOptions::default();
    let urn = |serial| format!("urn:epc:id:sgtin:0614141.812345.{serial}");
    assert_eq!(scheme_for(&urn("274877906943"), &plain), "SGTIN-96");
    assert_eq!(scheme_for(&urn("274877906944"), &plain), "SGTIN-198");
    assert_eq!(scheme_for(&urn("01"), &plain), "SGTIN-198");
    assert_eq!(scheme_for(&urn("1"), &options(None, Some("sgtin-198"), None)), "SGTIN-198");
    assert_eq!(scheme_for(&urn("1"), &options(None, Some("sgtin+"), None)), "SGTIN+");

    let link = "HTTP://example.com/01/shop/01/614141123452/21/7/?linkType=all#top";
    let canonical = "https://id.gs1.org/01/00614141123452/21/7";
    assert_eq!(gs1::uri(&gs1::encode(link, &plain).unwrap()).unwrap(), canonical);
    assert_eq!(scheme_for(link, &options(None, None, Some(7))), "SGTIN-96");
}

#[test]
fn a_location_without_an_extension_has_extension_zero() {
    let link = "https://id.gs1.org/414/9521141123454";
    let found = gs1::decode(&gs1::encode(link, &options(None, None, Some(7))).unwrap()).unwrap();
    assert_eq!(found.uri.as_deref(), Some("urn:epc:id:sgln:9521141.12345.0"));
    assert_eq!(found.digital_link.as_deref(), Some(link));
}

#[test]
fn invalid_bits_are_named() {
    for (hex, cause) in [
        ("E28011606000020000000001", "header E2"),
        ("307C257BF7194E4000001A85", "partition 7"),
        ("3077FFFFFF194E4000001A85", "company prefix is out of range"),
        ("3074257BF7FFFFC000001A85", "item reference is out of range"),
        ("3074257BF7194E400000", "serial is cut short"),
        ("3074257BF7194E4000001A850001", "padding is not all zero"),
        ("3174257BF4499602D2000001", "padding is not all zero"),
        ("3674257BF6B7A640800000000000000000000000000000000000", "serial has a character"),
        ("3674257BF6B7A640000000000000000000000000000000000000", "serial is too short"),
        ("F73795211411234548566CB0AFC4", "GTIN has a wrong check digit"),
        ("F737952114112A4538566CB0AFC4", "GTIN has a character"),
        ("FB342C5E795211411234538566CB0AFC4", "date is out of range"),
    ] {
        let error = gs1::decode(&padded(hex)).unwrap_err().to_string();
        assert!(error.contains(cause), "{hex}: {error}");
    }
}

#[test]
fn data_after_a_plus_identifier_needs_its_flag() {
    let flagged = gs1::uri(&padded("F7B795211411234538566CB0AFC41020"));
    assert_eq!(flagged.unwrap(), "https://id.gs1.org/01/79521141123453/21/32a%2Fb");
    assert_eq!(gs1::uri(&padded("F73795211411234538566CB0AFC41020")), None);
}

#[test]
fn text_that_cannot_be_encoded_is_explained() {
    let refused = |text: &str, options: &EncodeOptions, cause: &str| {
        let error = gs1::encode(text, options).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    };
    for (text, cause) in [
        ("3074257BF7194E4000001A85", "expected a tag URI"),
        ("urn:epc:id:bic:CSQU3054383", "not a supported scheme"),
        ("urn:epc:tag:sgtin-96:8.0614141.812345.1", "filter must be 0 to 7"),
        ("urn:epc:tag:sgtin-96:3.0614141.812345.01", "cannot start with 0"),
        ("urn:epc:tag:sgtin-96:3.0614141.812345.274877906944", "at most 274877906943"),
        ("urn:epc:id:sgtin:0614141.81234.1", "item reference must be 6 digits"),
        ("urn:epc:id:sgtin:0614141.812345", "company prefix, item reference, serial"),
        ("urn:epc:id:sgtin:0614141.812345.a b", "cannot hold ' '"),
        ("urn:epc:id:sgtin:0614141.812345.5%", "two hex digits"),
        ("https://id.gs1.org/01/80614141123459/21/1", "check digit should be 8"),
        ("https://id.gs1.org/01/80614141123458", "needs a serial"),
        ("https://id.gs1.org/01/80614141123458/10/L1/21/1", "no place for AI 10"),
        ("https://id.gs1.org/01/80614141123458/21/1?17=230229", "not a date"),
    ] {
        refused(text, &EncodeOptions::default(), cause);
    }
    let link = "https://id.gs1.org/01/80614141123458/21/1";
    refused(link, &options(None, Some("SGTIN-96"), None), "length of the company prefix");
    refused(link, &options(None, None, Some(13)), "6 to 12");
    refused(link, &options(None, Some("SSCC+"), None), "another kind");
    refused(
        "urn:epc:tag:sgtin-96:3.0614141.812345.1",
        &options(Some(1), None, None),
        "is 3, not 1",
    );
}

/// Identifiers of every kind, over every partition and packing.
fn identifiers() -> impl Strategy<Value = String> {
    let text = prop_oneof![
        "[0-9]{1,16}",
        "[0-9A-F]{1,16}",
        "[0-9a-f]{1,16}",
        "[0-9A-Z:.-]{1,16}",
        "[0-9A-Za-z_-]{1,16}",
        "([a-z!'()*+,;=]|%22|%25|%26|%2F|%3C|%3E|%3F){1,16}",
    ];
    let part = "([A-Z0-9-]|%2F){1,18}";
    ("[0-9]{17}", 6..=12_usize, text, 0..1_u64 << 40, 0..40, part, "[0-9A-HJ-NP-Z]{5,6}", 0..14)
        .prop_map(|(digits, split, text, number, shift, part, cage, kind)| {
            let key = |len| format!("{}.{}", &digits[..split], &digits[split..len]);
            let (prefix, number) = (&digits[..split], (number % 1_000_000_000_000) >> shift);
            let body = match kind {
                0 => format!("sgtin:{}.{text}", key(13)),
                1 => format!("sscc:{}", key(17)),
                2 => format!("sgln:{}.{text}", key(12)),
                3 => format!("grai:{}.{text}", key(12)),
                4 => format!("giai:{prefix}.{text}"),
                5 => format!("gsrn:{}", key(17)),
                6 => format!("gsrnp:{}", key(17)),
                7 => format!("gdti:{}.{text}", key(12)),
                8 => format!("cpi:{prefix}.{part}.{number}"),
                9 => format!("sgcn:{}.{number:05}", key(12)),
                10 => format!("itip:{}.01.{}.{text}", key(13), &digits[15..]),
                11 => format!("gid:{}.{}.{}", number >> 12, number >> 16, number >> 4),
                12 => format!("usdod:{cage}.{}", number >> 4),
                _ => format!("adi:{cage}.{part}.%23{number}"),
            };
            format!("urn:epc:id:{body}")
        })
}

/// Whatever decodes must encode again to the same identifier, and a classic scheme to the same bits.
fn check_any(bytes: &[u8]) -> Result<(), TestCaseError> {
    let mut out = b"before".to_vec();
    let appended = gs1::append_uri(bytes, &mut out);
    let epc = Epc::new(bytes).unwrap();
    let Ok(found) = gs1::decode(&epc) else {
        prop_assert!(!appended && out == b"before");
        return Ok(());
    };
    let uri = found.uri.as_deref().or(found.digital_link.as_deref()).unwrap();
    prop_assert_eq!(&out[6..], uri.as_bytes());
    prop_assert!(uri.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte)));
    let again = gs1::encode(uri, &options(found.filter, Some(found.scheme), None)).unwrap();
    prop_assert_eq!(&gs1::decode(&again).unwrap(), &found);
    if found.tag_uri.is_some() {
        let digits = |epc: Epc| epc.to_string().trim_end_matches('0').to_owned();
        prop_assert_eq!(digits(again), digits(epc));
    }
    Ok(())
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(2000))]

    #[test]
    fn any_bytes_decode_faithfully_or_not_at_all(
        header in prop_oneof![0x2C..=0x41_u8, 0xF0..=0xFB_u8],
        mut bytes in prop::collection::vec(any::<u8>(), 62),
        words in prop_oneof![Just(6), 0..=31_usize],
    ) {
        bytes[0] = header;
        check_any(&bytes[..2 * words])?;
    }

    #[test]
    fn every_form_leads_back_and_a_flipped_bit_is_never_misread(urn in identifiers(), flip: usize) {
        let classic = gs1::encode(&urn, &EncodeOptions::default()).unwrap();
        let found = gs1::decode(&classic).unwrap();
        prop_assert_eq!(found.uri.as_deref(), Some(&*urn));
        let mut epcs = vec![classic];
        if let Some(link) = found.digital_link.as_deref() {
            prop_assert_eq!(gs1::encode(link, &options(None, None, prefix_digits(&urn))), Ok(classic));
            epcs.push(gs1::encode(link, &EncodeOptions::default()).unwrap());
            prop_assert_eq!(gs1::uri(&epcs[1]).unwrap(), link);
        }
        for epc in epcs {
            let mut bytes = epc.as_bytes().to_vec();
            let bit = flip % (8 * bytes.len());
            bytes[bit / 8] ^= 1 << (bit % 8);
            check_any(&bytes)?;
        }
    }

    #[test]
    fn damaged_text_gives_an_error_or_a_valid_epc(
        urn in identifiers(),
        at: usize,
        insert in "[%./?=0é]{1,2}",
        prefix in prop::option::of(0..15_u8),
    ) {
        let found = gs1::decode(&gs1::encode(&urn, &EncodeOptions::default()).unwrap()).unwrap();
        for text in [found.uri.as_deref(), found.tag_uri.as_deref(), found.digital_link.as_deref()].into_iter().flatten() {
            let (start, end) = text.split_at(at % text.len());
            for damaged in [format!("{start}{insert}{end}"), format!("{start}{insert}")] {
                if let Ok(epc) = gs1::encode(&damaged, &options(None, None, prefix)) {
                    prop_assert!(gs1::decode(&epc).is_ok(), "{}", damaged);
                }
            }
        }
    }
}
