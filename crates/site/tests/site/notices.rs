//! Shipping notices, and the forms of a report.

use std::path::Path;

use serde_json::{Value, json};
use tagvouch_model::{Findings, Item, Report};
use tagvouch_site::{KnownTags, ReportForm, ShippingList};

use crate::*;

const SGTIN: &str = "urn:epc:id:sgtin:0614141.812345.";
const PALLET: &str = "urn:epc:id:sscc:0614141.1234567890";

fn known(site: &Site) -> KnownTags<'_> {
    KnownTags { registry: Some(&site.registry), products: &[] }
}

/// Each item as `EPC label pallet`, or else the error.
fn read(site: &Site, bytes: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    let options = ImportOptions::default();
    let list =
        ShippingList::parse(known(site), Path::new("asn"), bytes.as_ref(), Some("ASN-1"), &options);
    let show = |Item { epc, label, pallet }| {
        format!("{epc} {} {}", label.unwrap_or("-".into()), pallet.unwrap_or("-".into()))
    };
    Ok(list.map_err(|error| error.to_string())?.items.into_iter().map(show).collect())
}

fn document(events: Value) -> String {
    json!({"type": "EPCISDocument", "epcisBody": {"eventList": events}}).to_string()
}

fn packing(second: u32, action: &str, parent: &str, children: &[String]) -> Value {
    let time = format!("2026-12-29T10:00:{second:02}+01:00");
    json!({"type": "AggregationEvent", "eventTime": time, "action": action, "parentID": parent, "childEPCs": children})
}

#[test]
fn a_table_is_read_as_people_save_it() {
    let (site, clean) = (Site::with_sample(), [format!("{A} Pump P1"), format!("{B} 0042 -")]);
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let rows =
        [["Delivery note", "", ""], ["Label", "EPC", "Pallet No."], ["Pump", A, "P1"], ["", B, ""]];
    workbook.add_worksheet().write_row_matrix(0, 0, rows).unwrap();
    let windows = format!(
        "\u{FEFF}EPC;Label;Status;Carrier;Pallet ID\r\n{A};Pump;sent;DHL;P1\r\n\r\n{B};;;;\r\n"
    );
    for saved in [
        format!("epc,label,pallet\n{A},Pump,P1\n{B},,\n{A},Pump,P1\n").into_bytes(),
        format!("shipment,epc,label,pallet\nASN-1,{A},Pump,P1\nASN-2,{C},,\nASN-1,{B},,\n")
            .into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
        workbook.save_to_buffer().unwrap(),
    ] {
        assert_eq!(read(&site, saved).unwrap(), clean);
    }
}

#[test]
fn a_notice_that_could_mean_two_things_is_refused() {
    let site = Site::with_sample();
    let mut merged = rust_xlsxwriter::Workbook::new();
    let sheet = merged
        .add_worksheet()
        .write_row_matrix(0, 0, [["epc", "pallet"], [A, ""], [B, ""]])
        .unwrap();
    sheet.merge_range(1, 1, 2, 1, "P1", &Default::default()).unwrap();
    let circle =
        json!([packing(1, "ADD", "a", &["b".into()]), packing(2, "ADD", "b", &["a".into()])]);
    for (saved, words) in [
        ("epc,pallet\n".into(), "it lists no item"),
        (
            format!("epc,pallet\n{A},P1\n{A},P2\n"),
            "line 3, column epc: line 2 has this EPC on another pallet",
        ),
        (
            format!("epc,pallet\n{A},1.06141E+17\n"),
            "line 2: in the column pallet, a spreadsheet turned",
        ),
        (format!("epc,pallet,Pallet ID\n{A},1,2\n"), "columns B and C are both `pallet`"),
        (format!("epc,shipment\n{A},X\n{B},Y\n"), "none is called \"ASN-1\""),
        ("{\"epcisBody\": 1}".into(), "not an EPCIS document: invalid type"),
        (document(json!([])), "no aggregation event"),
        (document(circle), "in a circle"),
        (
            document(json!([packing(1, "ADD", PALLET, &["pump".into()])])),
            "\"pump\" is no tag's identifier",
        ),
    ] {
        let message = read(&site, saved).unwrap_err();
        assert!(message.contains(words), "{message}");
    }
    let message = read(&site, merged.save_to_buffer().unwrap()).unwrap_err();
    assert!(message.contains("column pallet has cells merged"), "{message}");
}

#[test]
fn an_upload_counts_rows_as_a_spreadsheet_does() {
    let text = format!("sep=,\nepc,label\n{A},\"two\nlines\"\n\nXYZ,\n");
    for (counts_rows, place) in [(false, "line 6,"), (true, "row 4,")] {
        let error = Site::new().import_with(&text, |options| options.counts_rows = counts_rows);
        assert!(error.unwrap_err().to_string().contains(place), "{place}");
    }
}

#[test]
fn aggregations_give_each_item_its_enrolled_bits_and_its_outermost_container() {
    let (site, case) = (Site::with_sample(), "urn:epc:id:sscc:0614141.0000000001");
    let [a, b, gone] = [6789, 6790, 6791].map(|serial| format!("{SGTIN}{serial}"));
    let link = "https://id.gs1.org/01/80614141123458/21/6790".to_owned();
    let expected = [format!("{A} Pümpe 7 {PALLET}"), format!("{B} 0042 {PALLET}")];
    for b in [b.clone(), link] {
        let mut wrong = packing(5, "ADD", "urn:elsewhere", std::slice::from_ref(&a));
        let (declared, events) = (
            wrong.clone(),
            [
                packing(4, "DELETE", case, std::slice::from_ref(&gone)),
                packing(1, "ADD", case, &[a.clone(), gone.clone()]),
                packing(2, "ADD", PALLET, &[case.into(), b]),
            ],
        );
        wrong["errorDeclaration"] = json!({"declarationTime": "2026-12-30T00:00:00Z"});
        assert_eq!(
            read(&site, document(json!([&events[..], &[declared, wrong]].concat()))).unwrap(),
            expected
        );
    }
    let xml = format!(
        "<?xml version='1.0'?><epcis:EPCISDocument xmlns:epcis='urn:epcglobal:epcis:xsd:2'><EPCISBody>\
         <EventList><AggregationEvent><eventTime>2026-12-29T10:00:00Z</eventTime><parentID>{PALLET}</parentID>\
         <childEPCs><epc>{a}</epc>\n<epc> {b} </epc></childEPCs><action>ADD</action></AggregationEvent>\
         </EventList></EPCISBody></epcis:EPCISDocument>"
    );
    assert_eq!(read(&site, xml).unwrap(), expected);
}

#[test]
fn gs1s_own_example_is_read() {
    let example = "gen2/gs1-epcis/examples/Example_9.6.3-AggregationEvent.jsonld";
    let (Some(path), site) = (tagvouch_testkit::corpus(example), Site::new()) else { return };
    site.import("epc\nurn:epc:tag:sgtin-96:3.0614141.107346.2017\n").unwrap();
    let list = ShippingList::load(known(&site), &path, None, &ImportOptions::default()).unwrap();
    let uris = list
        .items
        .iter()
        .map(|item| tagvouch_gen2::gs1::decode(&item.epc).unwrap().tag_uri.unwrap());
    let tag = "urn:epc:tag:sgtin-96:";
    assert!(
        uris.eq([format!("{tag}3.0614141.107346.2017"), format!("{tag}0.0614141.107346.2018")])
    );
    assert_eq!((list.pallets(), list.items[0].pallet.as_deref()), (1, Some(PALLET)));
    assert!(
        list.notes[0].contains("2 quantity elements")
            && list.notes[1].contains("1 listed item cannot pass")
    );
}

#[test]
fn a_suppliers_text_stays_text_in_every_form() {
    let text = "=1+1<script>\u{1B}[2J";
    let item = Item { epc: epc(A), label: Some(text.into()), pallet: Some(text.into()) };
    let report = Report { shipment: Some(text.into()), ..Report::new([item], Findings::default()) };
    let [json, plain, csv, html] =
        [ReportForm::Json, ReportForm::Text, ReportForm::Csv, ReportForm::Html]
            .map(|it| it.render(&report));
    assert!([&json, &plain, &csv, &html].iter().all(|form| !form.contains('\u{1B}')));
    assert_eq!(json.parse::<Value>().unwrap()["problems"][0]["label"], text);
    assert_eq!((csv.matches(",'=1+1").count(), html.matches("&lt;script").count()), (3, 4));
    assert!(!html.contains("<script"));
}
