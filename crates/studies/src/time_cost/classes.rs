//! Tables VIII and IX and Figure 3: the four classes.

use tagvouch_auth::Class;
use tagvouch_cost::{Breakdown, Plan};
use tagvouch_crypto::Algorithm::{self, *};
use tagvouch_report::{Column, Plot, Series, Source, Study, Table, row};

use super::{cost, share};
use crate::Failure;

/// Words, and the exchange time of RAO, TAO, TRA and RTA.
const TABLE_IX: [(usize, [f64; 4]); 5] = [
    (1, [63.3, 126.9, 190.2, 126.9]),
    (4, [124.1, 237.9, 362.0, 237.9]),
    (8, [204.0, 384.7, 588.7, 384.7]),
    (10, [243.3, 457.5, 700.8, 457.5]),
    (12, [283.3, 531.0, 814.3, 531.0]),
];

/// The primitives of Figure 3, in its order.
const PRIMITIVES: [Algorithm; 8] = [Present80, Aes128, Aes192, Aes256, Md5, Sha1, Sha256, Sha512];

const NOTATION: [[&str; 3]; 7] = [
    ["T", "The protocol's time, T_c + T_t", "`total_ms`"],
    ["T_c", "The exchange of data", "`exchange_ms`"],
    ["T_t", "The tag's computing", "`tag_compute`"],
    ["T_r", "The back end, which the formulae drop", "`search`, `table_rebuild`"],
    ["w_n", "The reader writes n words", "`reader_write`"],
    ["r_n", "The reader reads n words", "`reader_read`"],
    ["w_t, r_t", "The tag writes or reads one word", "`tag_write`; r_t is dropped"],
];

pub(super) fn add(study: &mut Study, paper: &Plan) -> Result<(), Failure> {
    study.heading("The four classes").prose(
        "In RAO only the reader proves itself, and in TAO only the tag. TRA is the tag and then \
         the reader, and RTA the reverse.",
    );
    let columns = ["Symbol", "Meaning", "Field in JSON"].map(Column::text);
    let mut notation = Table::new("table-8", "Table VIII: notation", columns);
    NOTATION.into_iter().for_each(|cells| notation.push(cells.map(Into::into)));
    study.table(notation).table(exchange_times(paper)?);
    ratios(study, paper)
}

/// The costs behind Figure 3: for each primitive, each class.
pub(super) fn figure_3(plan: &Plan) -> Result<Vec<Vec<Breakdown>>, Failure> {
    let of_primitive = |used| {
        let words = if used == Present80 { 4 } else { 8 };
        Class::GENERIC.into_iter().map(|class| cost(plan, class, used, words)).collect()
    };
    PRIMITIVES.into_iter().map(of_primitive).collect()
}

/// Two columns for each class.
fn by_class(first: &str, pair: impl Fn(&str) -> [Column; 2]) -> Vec<Column> {
    let pairs = Class::GENERIC.into_iter().flat_map(|class| pair(&class.name().to_uppercase()));
    [Column::text(first)].into_iter().chain(pairs).collect()
}

fn exchange_times(paper: &Plan) -> Result<Table, Failure> {
    let columns = by_class("Words", |class| {
        [Source::Published, Source::Modelled]
            .map(|from| Column::figure(class, "ms", from).decimals(1))
    });
    let mut table = Table::new("table-9", "Table IX: the time of the exchange", columns);
    let (mut cells, mut equal) = (0, 0);
    for (words, published) in TABLE_IX {
        let mut row = Vec::from(row![words]);
        for (class, theirs) in Class::GENERIC.into_iter().zip(published) {
            let ours = cost(paper, class, Aes128, words)?.exchange_ms();
            cells += 1;
            equal += u32::from((ours - theirs).abs() < 0.05);
            row.extend(row![theirs, ours]);
        }
        table.push(row);
    }
    Ok(table.note(format!("{equal} of the {cells} cells agree. The paper heads TAO's column TRO.")))
}

fn ratios(study: &mut Study, paper: &Plan) -> Result<(), Failure> {
    let costs = figure_3(paper)?;
    let columns = by_class("Primitive", |class| {
        [("", "ms"), (" share", "%")].map(|(what, unit)| {
            Column::figure(format!("{class}{what}"), unit, Source::Modelled).decimals(1)
        })
    });
    let title = "Figure 3 in numbers: total time, and the exchange's share of it";
    let mut table = Table::new("figure-3-data", title, columns).note(
        "Messages have 8 words, and 4 with PRESENT. The figure's image was not available, so these \
         are the values that the paper's text implies.",
    );
    for (used, costs) in PRIMITIVES.iter().zip(&costs) {
        let figures = costs.iter().flat_map(|cost| row![cost.total_ms(), share(cost)]);
        table.push(row![used.name()].into_iter().chain(figures));
    }
    let title = "Figure 3: the share of the time that is not the exchange";
    let axis = "% of the total spent computing";
    let mut plot = Plot::bars("figure-3", title, axis, PRIMITIVES.map(Algorithm::name))
        .note("The paper plots the exchange's share, which is 100% less these.");
    for (index, class) in Class::GENERIC.into_iter().enumerate() {
        let shares = costs.iter().map(|costs| 100.0 - share(&costs[index]));
        plot = plot.series(Series::new(class.name().to_uppercase(), Source::Modelled, shares));
    }
    study.table(table).plot(plot);
    Ok(())
}
