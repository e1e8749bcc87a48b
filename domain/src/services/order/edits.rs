//! The first and the last step of an edit. The order service refuses one that is known to fail, and
//! records the outcome once the other services have taken theirs.

use std::collections::BTreeSet;

use super::refusal::Refusal;
use super::state::{Known, Stage, State};
use crate::events::order::*;
use crate::events::payment::Adjustment;
use crate::money::AMOUNT_MAX;
use crate::prelude::*;
use crate::pricing::{Prices, SentLine};
use crate::tally::Tally;

/// Refused edits count too.
const EDITS_MAX: u32 = 100;
/// Both are of JSON. They keep every event that lists an edit's lines, or all of the order's, inside
/// the size limit of an event.
const EDIT_BYTES_MAX: usize = 256 << 10;
const ALL_LINES_BYTES_MAX: usize = 850 << 10;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = limits::<Self>, extend("examples" = [{
    "remove": [{"line": 1, "quantity": 1}], "reason": "another size",
    "add": [{"sku": "85123B", "name": "Heart T-light holder, large", "quantity": 1, "unit_price": 255}]
}]))]
pub struct EditRequest {
    /// Units that have not left.
    #[serde(default)]
    #[schemars(length(max = LINES_MAX))]
    pub remove: Vec<Units>,
    /// Priced as the order's lines are: gross if it has `prices_include_tax`.
    #[serde(default)]
    #[schemars(length(max = LINES_MAX))]
    pub add: Vec<SentLine>,
    pub reason: Option<String>,
}

impl Body for EditRequest {
    fn check(&self, checks: &mut Checks) {
        let Self { remove, add, reason } = self;
        checks.require(remove.len() + add.len() > 0, "remove", "send `remove` or `add`, or both");
        if !remove.is_empty() {
            checks.list("remove", Some(remove), LINES_MAX);
        }
        if !add.is_empty() {
            checks.list("add", Some(add), LINES_MAX);
        }
        for (index, line) in add.iter().enumerate().filter(|(_, line)| line.is_covered()) {
            let field = format!("add[{index}].discount");
            checks.require(
                line.discount <= 0 || line.value() >= 0,
                &field,
                "is more than the line's price",
            );
        }
        checks.text("reason", reason.as_deref());
    }
}

pub(super) fn request(known: &Known, terms: &Terms, sent: &EditRequest) -> Result<Edit, Refusal> {
    let Known { order, parcels, .. } = known;
    let added = order.applied_edits.iter().flat_map(|edit| &edit.add);
    let lines = Vec::from_iter(terms.lines.iter().chain(added));
    let remove: Tally = sent.remove.iter().copied().collect();
    let add = price(&sent.add, terms)?;

    match order.stage {
        Stage::Pending => return Err(Refusal::TooEarlyToEdit),
        Stage::Accepted
            if !(order.cancellation_requested || parcels.is_stopped || parcels.all_dispatched) => {}
        Stage::Accepted | Stage::Shipped | Stage::Delivered | Stage::Cancelled => {
            return Err(Refusal::TooLateToEdit);
        }
    }
    if order.imported.is_some() && !add.is_empty() {
        let why = "an imported order has no invoice here, so place a new order for these lines";
        return Err(Refusal::BadAddition(why.into()));
    }
    if parcels.is_being_picked {
        return Err(Refusal::BeingPicked);
    }
    if order.open_edit.is_some() {
        return Err(Refusal::EditInProgress);
    }
    for Units { line, quantity } in remove.units() {
        let ordered = (line as usize).checked_sub(1).and_then(|index| lines.get(index));
        let remaining = ordered.ok_or(Refusal::NoSuchLine(line))?.quantity - parcels.gone.of(line);
        if quantity > remaining {
            return Err(Refusal::UnitsNotOutstanding { line, remaining });
        }
    }
    let edit = Edit {
        number: order.edits + 1,
        remove: remove.units().collect(),
        add,
        first_line: lines.len() as u32 + 1,
        reason: sent.reason.clone(),
    };
    require_room(&edit, terms, lines)?;
    Ok(edit)
}

/// The payment's step is the last that an edit waits for, so the view shows what is due by then.
pub(super) fn applied(order: &State, adjustment: &Adjustment) -> Option<OrderEvent> {
    let edit = order.open_edit.clone().filter(|open| Some(open.number) == adjustment.edit)?;
    let removed: Amount = adjustment.lines.iter().map(|units| units.amount).sum();
    Some(OrderEdited { edit, total: order.total + adjustment.added - removed, due: adjustment.due })
}

fn price(sent: &[SentLine], terms: &Terms) -> Result<Vec<Line>, Refusal> {
    let prices = Prices::of_added(sent, terms.prices_include_tax);
    match Checks::run(|checks| prices.check(None, checks)).first() {
        Some(fault) => {
            let field = fault.field.replacen("lines", "add", 1);
            Err(Refusal::BadAddition(format!("{field} {}", fault.message)))
        }
        None => Ok(prices.priced_lines()),
    }
}

/// An order with all that has been added to it stays within the limits of a new one.
fn require_room<'a>(
    edit: &'a Edit,
    terms: &Terms,
    mut lines: Vec<&'a Line>,
) -> Result<(), ListFull> {
    let within = |holds: bool, limit: String| if holds { Ok(()) } else { Err(ListFull(limit)) };
    within(edit.number <= EDITS_MAX, format!("{EDITS_MAX} edits; cancel it and place another"))?;
    within(
        json_bytes(edit) <= EDIT_BYTES_MAX,
        format!("{} KiB in one edit", EDIT_BYTES_MAX >> 10),
    )?;
    if edit.add.is_empty() {
        return Ok(());
    }
    lines.extend(&edit.add);
    let rates = lines.iter().map(|line| line.tax_rate).chain([terms.shipping_tax_rate]);
    let total = lines.iter().map(|line| line.total()).sum::<Amount>() + terms.shipping().amount;
    within(lines.len() <= LINES_MAX, format!("{LINES_MAX} lines"))?;
    within(
        BTreeSet::from_iter(rates.flatten()).len() <= RATES_MAX,
        format!("{RATES_MAX} rates of tax"),
    )?;
    within(total <= AMOUNT_MAX, format!("{AMOUNT_MAX} minor units"))?;
    within(
        json_bytes(&lines) <= ALL_LINES_BYTES_MAX,
        format!("{} KiB of lines", ALL_LINES_BYTES_MAX >> 10),
    )
}

fn json_bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(usize::MAX, |json| json.len())
}
