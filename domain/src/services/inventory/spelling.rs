//! An accent can be one character with its letter, or a second one after it, and the two look alike.
//! An import composes them and an order keeps its bytes, so inventory has to match the two.

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::state::Balance;
use crate::prelude::*;

/// The lines whose SKU has no ledger, while its composed form has one.
pub(super) fn lines_to_compose<'a>(
    lines: impl Iterator<Item = (u32, &'a Line)>,
    streams: &mut Streams,
) -> Vec<u32> {
    let mut exists = |sku: &str| streams.load::<Balance>(sku).version > 0;
    let skus = lines.filter_map(|(number, line)| Some((number, line.stocked_sku()?)));
    let decomposed = skus.filter(|(_, sku)| !is_nfc(sku));
    let matched =
        decomposed.filter(|(_, sku)| !exists(sku) && exists(&sku.nfc().collect::<String>()));
    matched.map(|(number, _)| number).collect()
}

/// Gives these lines the SKUs whose stock they take. The first of `lines` has the number `first`.
pub(super) fn compose(lines: &mut [Line], first: u32, numbers: &[u32]) {
    for index in numbers.iter().filter_map(|number| number.checked_sub(first)) {
        if let Some(sku) = lines.get_mut(index as usize).and_then(|line| line.sku.as_mut()) {
            *sku = sku.nfc().collect();
        }
    }
}

/// The same for a whole order, whose terms are copied only if some line changes.
pub(super) fn with_composed(mut terms: Arc<Terms>, numbers: &[u32]) -> Arc<Terms> {
    if !numbers.is_empty() {
        compose(&mut Arc::make_mut(&mut terms).lines, 1, numbers);
    }
    terms
}
