use tagvouch_site::{Heading, ImportOptions};
use tagvouch_text::encoding::Encoding;

/// How to read a table that somebody has saved.
#[derive(clap::Args)]
pub(crate) struct TableArgs {
    /// The sheet of a workbook to read
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The encoding of a CSV or TSV file without a byte-order mark, such as windows-1252 or shift_jis
    #[arg(long, value_name = "LABEL", default_value = "utf-8")]
    encoding: Encoding,
    /// Read the column with that heading as this one, as in 'epc=Tag ID'; repeat it for more
    #[arg(long, value_name = "COLUMN=HEADING")]
    column: Vec<Heading>,
}

impl TableArgs {
    pub(crate) fn options(&self) -> ImportOptions {
        let mut options = ImportOptions::default();
        options.sheet = self.sheet.clone();
        options.encoding = self.encoding;
        options.headings = self.column.clone();
        options
    }
}
