use std::ops::ControlFlow;

use tagvouch_gen2::Epc;
use tagvouch_text::hex;

use crate::sandbox::{Visit, interleave};
use crate::store::{Access, Stored};
use crate::{Error, Listed, Registry};

/// No label is longer, even in bytes.
const LONGEST_TEXT: usize = 1024;

impl Registry {
    /// Up to `limit` tags whose EPC starts with `text` or whose label contains it, in any letter
    /// case and in the order of their EPCs. For the next page, pass the last EPC as `after`.
    ///
    /// It asks the store, and a text with few matches takes a pass over all the tags there.
    pub fn search(
        &self,
        text: &str,
        after: Option<&Epc>,
        limit: usize,
    ) -> Result<Vec<Listed>, Error> {
        let (text, mut found) = (text.trim().to_lowercase(), Vec::new());
        if limit == 0 || text.len() > LONGEST_TEXT {
            return Ok(found);
        }
        // The database narrows the search, but knows the letter case of ASCII alone.
        let plain = |c: char| if c.is_ascii_alphanumeric() || " -./".contains(c) { c } else { '%' };
        let pattern = format!("%{}%", text.chars().map(plain).collect::<String>());
        // An EPC is often printed in groups.
        let digits = text.replace(|it: char| it.is_whitespace() || it == ':', "").to_uppercase();
        let digits = if digits.is_empty() { text.clone() } else { digits };
        let [lowest, highest] = epcs_starting_with(&digits).unwrap_or_default();
        let after = after.map_or(&[][..], Epc::as_bytes);
        let transaction = self.store.begin(Access::Scan)?;
        let mut own = self.own_tags()?;
        own.retain(|stored| stored.tag.epc.as_bytes() > after);
        let epcs = [&lowest[..], &highest];
        let scan = |visit: Visit| transaction.scan_matching(after, epcs, &pattern, visit);
        interleave(own, scan, &mut |Stored { tag, .. }| {
            let has_text = |label: &String| label.to_lowercase().contains(&text);
            if tag.epc.to_string().starts_with(&digits) || tag.label.as_ref().is_some_and(has_text)
            {
                found.push(tag);
            }
            if found.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(found)
    }
}

/// The lowest and the highest, if the text is hex.
fn epcs_starting_with(text: &str) -> Option<[Vec<u8>; 2]> {
    let lowest = hex::decode(&format!("{text}{}", "0".repeat(text.len() % 2))).ok()?;
    let highest = hex::decode(&format!("{text:f<0$}", 2 * Epc::MAX_LEN)).ok()?;
    Some([lowest, highest])
}
