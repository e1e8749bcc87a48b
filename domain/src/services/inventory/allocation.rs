//! Where an order's units are held. To allocate in another way, replace [`allocate`].

use std::collections::BTreeMap;

use crate::events::reservation::{Backorder, Shortage};
use crate::location::Preference;
use crate::prelude::*;

/// The units that one line needs.
pub(super) struct Demand<'a> {
    pub line: u32,
    pub sku: &'a str,
    pub quantity: i64,
    pub may_wait: bool,
}

/// What an order may take of one SKU.
pub(super) struct Supply {
    /// Only the locations that have some, so that the others cost nothing.
    pub at: BTreeMap<Location, i64>,
    /// From all of them together. It is less than their sum while another location is short.
    pub available: i64,
    /// How many more units may be backordered.
    pub promisable: i64,
}

#[derive(Default)]
pub(super) struct Plan {
    pub held: Vec<Allocation>,
    pub backordered: Vec<Backorder>,
}

/// Holds a basket at the first location that has all of it, or else line by line in order of
/// preference, and backorders what is missing of the lines that may wait.
///
/// A replacement must take no more than each `Supply` allows, must account for every unit or else
/// say what is short, and must backorder no unit that it could hold. The queue asks it too, for the
/// order whose turn it is, so it must not call a line short that may wait and can be promised.
pub(super) fn allocate(
    demands: &[Demand],
    mut supplies: BTreeMap<&str, Supply>,
    preference: &Preference,
) -> Result<Plan, Vec<Shortage>> {
    let totals = Total::by_sku(demands);
    let shortage = |(sku, supply): (&&str, &Supply)| {
        let (Total { wanted, at_once }, available) = (totals[sku], supply.available);
        let missing = wanted - available.max(0);
        let is_short = at_once > available.max(0) || missing > supply.promisable.max(0);
        is_short.then(|| Shortage { sku: (*sku).into(), wanted, available })
    };
    let short: Vec<_> = supplies.iter().filter_map(shortage).collect();
    if !short.is_empty() {
        return Err(short);
    }

    let has_all = |location: &&Location| {
        supplies.iter().all(|(sku, supply)| {
            supply
                .at
                .get(location)
                .is_some_and(|&here| here.min(supply.available) >= totals[sku].wanted)
        })
    };
    // A location that has everything has the first SKU.
    let candidates = supplies.values().take(1).flat_map(|supply| supply.at.keys());
    if let Some(best) = candidates.filter(has_all).min_by_key(|it| preference.rank(it)) {
        let held = demands.iter().map(|it| Units::new(it.line, it.quantity).at(best)).collect();
        return Ok(Plan { held, backordered: Vec::new() });
    }

    // Of two lines of one SKU, one that cannot wait takes its units first.
    let mut in_turn = Vec::from_iter(demands);
    in_turn.sort_by_key(|demand| (demand.sku, demand.may_wait));
    let mut plan = Plan::default();
    for of_one_sku in in_turn.chunk_by(|one, other| one.sku == other.sku) {
        if let Some(supply) = supplies.remove(of_one_sku[0].sku) {
            draw(of_one_sku, supply, preference, &mut plan);
        }
    }
    plan.held.sort_by_key(|part| part.line);
    plan.backordered.sort_by_key(|part| part.line);
    Ok(plan)
}

/// Empties each location before it draws on the next.
fn draw(demands: &[&Demand], supply: Supply, preference: &Preference, plan: &mut Plan) {
    let (mut best_last, mut available) = (Vec::from_iter(supply.at), supply.available);
    best_last.sort_by_cached_key(|(location, _)| std::cmp::Reverse(preference.rank(location)));
    for &&Demand { line, sku, quantity: mut missing, .. } in demands {
        while missing.min(available) > 0
            && let Some((location, here)) = best_last.last_mut()
        {
            let taken = missing.min(available).min(*here);
            plan.held.push(Units::new(line, taken).at(location));
            (missing, available, *here) = (missing - taken, available - taken, *here - taken);
            best_last.pop_if(|(_, here)| *here == 0);
        }
        if missing > 0 {
            plan.backordered.push(Backorder {
                line,
                sku: sku.into(),
                quantity: missing,
                edit: None,
            });
        }
    }
}

/// Of one SKU, over all the lines that name it.
#[derive(Clone, Copy, Default)]
struct Total {
    wanted: i64,
    /// The part that may not be backordered.
    at_once: i64,
}

impl Total {
    fn by_sku<'a>(demands: &[Demand<'a>]) -> BTreeMap<&'a str, Self> {
        let mut totals = BTreeMap::<_, Self>::new();
        for demand in demands {
            let total = totals.entry(demand.sku).or_default();
            total.wanted += demand.quantity;
            total.at_once += if demand.may_wait { 0 } else { demand.quantity };
        }
        totals
    }
}
