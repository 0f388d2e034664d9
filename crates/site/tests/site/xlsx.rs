//! Workbooks, written by rust_xlsxwriter and then altered as other writers and accidents do.

use std::io::{Cursor, Read, Write};

use proptest::prelude::*;
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook, Worksheet};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::*;

const SHEET: &str = "xl/worksheets/sheet1.xml";

fn workbook(fill: impl FnOnce(&mut Workbook)) -> Vec<u8> {
    let mut workbook = Workbook::new();
    fill(&mut workbook);
    workbook.save_to_buffer().unwrap()
}

fn add_sample(workbook: &mut Workbook) -> &mut Worksheet {
    workbook.add_worksheet().write_row_matrix(0, 0, SAMPLE).unwrap()
}

fn sample_with(change: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    workbook(|workbook| change(add_sample(workbook)))
}

pub(super) fn sample_workbook() -> Vec<u8> {
    sample_with(|_| {})
}

/// The sample workbook with one part rewritten.
fn altered(part: &str, change: impl Fn(String) -> String) -> Vec<u8> {
    let mut archive = ZipArchive::new(Cursor::new(sample_workbook())).unwrap();
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let mut file = archive.by_index(index).unwrap();
        if file.name().unwrap() != part {
            writer.raw_copy_file(file).unwrap();
            continue;
        }
        let mut text = String::new();
        file.read_to_string(&mut text).unwrap();
        writer.start_file(part, SimpleFileOptions::default()).unwrap();
        writer.write_all(change(text).as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn every_layout_gives_the_same_tags() {
    let (plain, bold) = (Format::new(), Format::new().set_bold());
    let inline = format!(r#"<c t="inlineStr"><is><t>{A}</t><rPh><t>x</t></rPh></is></c>"#);
    for file in [
        sample_workbook(),
        workbook(|workbook| {
            workbook.add_worksheet().write(0, 0, "Read me").unwrap().write(1, 0, 2026).unwrap();
            add_sample(workbook).set_hidden(true);
            let sheet = workbook.add_worksheet().write_row_matrix(4, 2, SAMPLE).unwrap();
            sheet.merge_range(0, 2, 1, 6, "Tags & keys", &bold).unwrap();
        }),
        sample_with(|sheet| {
            sheet.write_rich_string(1, 4, &[(&bold, "Pümpe"), (&plain, " 7")]).unwrap();
            sheet.write_formula(2, 0, Formula::new("=UPPER(Z1)").set_result(B)).unwrap();
            sheet.write_blank(1_048_575, 16_383, &bold).unwrap();
        }),
        altered(SHEET, |xml| xml.replace(r#"<c r="A2" t="s"><v>6</v></c>"#, &inline)),
        altered(SHEET, |xml| xml.replace("<c ", "\n <x:c ").replace("</c>", "</x:c>\n")),
        altered("xl/_rels/workbook.xml.rels", |xml| xml.replace("Target=\"", "Target=\"/xl/")),
    ] {
        let site = Site::new();
        site.import(file).unwrap();
        site.assert_sample();
    }
}

#[test]
fn labels_keep_their_text() {
    let site = Site::new();
    let file = sample_with(|sheet| {
        sheet.write(1, 4, "<a & b>\r\n_x0041_").unwrap().write(2, 4, 1.1).unwrap();
    });
    site.import(file).unwrap();
    assert_eq!([A, B].map(|tag| site.get(tag).label.unwrap()), ["<a & b>\n_x0041_", "1.1"]);
}

#[test]
fn cells_that_are_not_what_they_show_are_refused() {
    let site = Site::new();
    let (date, iso) = (ExcelDateTime::from_ymd(2026, 12, 25).unwrap(), "yyyy-mm-dd");
    let file = sample_with(|sheet| {
        sheet.write(1, 0, 3030).unwrap();
        sheet.write_formula(2, 2, Formula::new("=NA()").set_result("#N/A")).unwrap();
        sheet.write_with_format(3, 4, &date, &Format::new().set_num_format(iso)).unwrap();
    });
    let message = site.refuses(file, "row 2, column epc: a spreadsheet turned this EPC");
    assert!(message.contains("row 3, column key: the cell holds an error"), "{message}");
    assert!(message.contains("row 4, column label: the cell is a date"), "{message}");

    let padded = sample_with(|sheet| {
        sheet.write_with_format(2, 4, 42, &Format::new().set_num_format("0000")).unwrap();
    });
    site.refuses(padded, "row 3, column label: the cell is a date or a formatted number");
    let unsaved = altered(SHEET, |xml| xml.replace(r#"t="s"><v>8</v>"#, "><f>Z1</f><v/>"));
    site.refuses(unsaved, "row 2, column key: the cell holds an error or a formula");
    let merged = sample_with(|sheet| {
        sheet.merge_range(2, 1, 3, 1, "tid-mac", &Format::new()).unwrap();
    });
    site.refuses(merged, "column scheme has cells merged down to row 4");
}

#[test]
fn of_several_sheets_with_tags_one_must_be_named() {
    let site = Site::new();
    let file = workbook(|workbook| {
        workbook.add_worksheet().set_name("Old").unwrap().write(0, 0, TID).unwrap();
        add_sample(workbook).set_name("New").unwrap();
    });
    site.refuses(&file, "the sheets \"Old\", \"New\" all hold tags");
    let with_sheet = |name: &str| site.import_with(&file, |o| o.sheet = Some(name.into()));
    assert!(with_sheet("Tags").unwrap_err().to_string().contains("no sheet \"Tags\", only"));
    with_sheet("new").unwrap();
    site.assert_sample();
}

#[test]
fn a_workbook_cannot_exhaust_memory() {
    let site = Site::new();
    let strings = "xl/sharedStrings.xml";
    site.refuses(
        altered(strings, |xml| xml.replace(KEY, &"0".repeat(1 << 20))),
        "limit of 512 KiB",
    );
    site.refuses(altered(SHEET, |xml| xml.replace("<v>", &"<v>".repeat(100))), "damaged");
    site.refuses(altered(SHEET, |xml| xml.replace("\"F2\"", "\"ZZZZZZ2\"")), "damaged");

    // The index claims nearly 4 GiB for the sheet; the size lies 22 bytes before the name.
    let mut bomb = sample_workbook();
    let name = bomb.windows(SHEET.len()).rposition(|window| window == SHEET.as_bytes()).unwrap();
    bomb[name - 19] = 0xF0;
    site.refuses(bomb, "unpacks to 3840 MiB");

    // calamine would copy the format into each style.
    let format =
        format!("<numFmts><numFmt numFmtId='164' formatCode='{}'/></numFmts>", "0".repeat(100_000));
    let styles = format!(
        "<styleSheet>{format}<cellXfs>{}</cellXfs></styleSheet>",
        "<xf numFmtId='164'/>".repeat(5000)
    );
    site.refuses(altered("xl/styles.xml", |_| styles.clone()), "limit of 256 MiB");
    let runs = format!("</t>{}<t>", "<r><t>0000</t></r>".repeat(40_000));
    site.refuses(altered(strings, |xml| xml.replace(KEY, &runs)), "limit of 512 KiB");

    let boastful = altered(strings, |xml| xml.replace("uniqueCount=\"", "uniqueCount=\"99999999"));
    assert_eq!(counts(site.import(boastful)), [3, 0, 0]);
}

#[test]
fn a_damaged_workbook_is_refused_or_read_right() {
    let (site, intact) = (Site::with_sample(), sample_workbook());
    site.refuses(&intact[..intact.len() / 2], "damaged");
    site.refuses(altered(SHEET, |xml| xml.split("<row r=\"4\"").next().unwrap().into()), "damaged");
    site.refuses(altered("_rels/.rels", |xml| xml.replace("workbook", "document")), "not an xlsx");
    proptest!(tagvouch_testkit::seeded(300), |(at in 4..intact.len(), bit in 0..8_u8)| {
        let mut bytes = intact.clone();
        bytes[at] ^= 1_u8 << bit;
        if let Ok(enrolled) = site.import(bytes) {
            prop_assert_eq!([enrolled.added, enrolled.unchanged], [0, 3]);
        }
    });
}
