//! What an order's statuses, dates and counts say of its goods and its money.

use ciranda_domain::money::Amount;
use ciranda_domain::past::Past;
use ciranda_domain::services::order::Placement;

use super::rows::Rows;
use crate::Options;
use crate::field::Field;
use crate::record::{Cell, Fault, Record};
use crate::status::State::{self, *};
use crate::status::{self, StatusWord};

const UNITS_UNKNOWN: &str = "the order is partly shipped, and the file does not say which units; add \
    a column with each line's count, and name it with --map quantity_shipped=HEADER";

pub struct Progress {
    pub is_cancelled: bool,
    pub money: Option<State>,
    pub goods: Option<State>,
    /// Each line's own status.
    lines: Vec<Option<State>>,
    /// It has only the dates and the parcel's labels so far.
    pub past: Past,
}

impl Progress {
    /// It also drops the lines that a platform shows as taken off the order.
    pub fn read(rows: &mut Rows, options: &Options) -> Result<Self, Fault> {
        let words = &options.statuses;
        let status = |field| rows.agreed(field, |cell| status::read(cell, words));
        let (general, payment) = (status(Field::Status)?, status(Field::PaymentStatus)?);
        let (fulfilment, past) = (status(Field::FulfilmentStatus)?, dates_and_labels(rows)?);

        // A general status like `confirmed` or `pending` says less than a date does.
        let said = fulfilment
            .filter(is_of_goods)
            .or(general.filter(|it| is_of_goods(it) && *it != Unshipped));
        if said.is_none() {
            require_one_date_for_all(rows)?;
        }
        let goods = match (said, past.delivered_at, past.shipped_at) {
            (None | Some(Shipped), Some(_), _) => Some(Delivered),
            (None, None, Some(_)) => Some(Shipped),
            _ => said,
        };
        let has_paid_date = !rows.times(Field::PaidAt)?.is_empty();
        let of_general = general.filter(|it| !(*it == Unpaid && has_paid_date));
        let of_payment = payment.map(|state| if state == Cancelled { Unpaid } else { state });
        let mut money =
            [general.filter(|it| *it == Refunded), of_payment, of_general].into_iter().flatten();
        let money = money.find(|state| !is_of_goods(state) && *state != Cancelled);
        let money = money.or(has_paid_date.then_some(Paid));

        let is_removed = |line: &Record| {
            let is_void =
                line_status(line, words) == Some(Cancelled) && !line.has(Field::OrderTotal);
            line.sheet.table.layout.is_platform()
                && (is_void || matches!(line.cell(Field::Quantity).count(), Ok(0)))
        };
        let has_no_line = rows.lines.iter().all(is_removed);
        if !has_no_line {
            rows.remove_lines(is_removed);
        }
        let is_cancelled = has_no_line
            || past.cancelled_at.is_some()
            || [general, fulfilment].contains(&Some(Cancelled))
            || (payment == Some(Cancelled) && goods.is_none_or(|state| state == Unshipped));
        let lines = rows.lines.iter().map(|line| line_status(line, words)).collect();
        Ok(Self { is_cancelled, money, goods, lines, past })
    }

    /// How many units of each line have left. A fee leaves with the last of the goods.
    pub fn shipped(&self, order: &Placement, rows: &Rows) -> Result<Vec<i64>, Fault> {
        let ordered = Vec::from_iter(order.lines.iter().map(|line| line.quantity));
        let mut shipped = Vec::new();
        for ((record, ordered), status) in rows.lines.iter().zip(&ordered).zip(&self.lines) {
            shipped.push(self.shipped_of(*record, *ordered, *status)?);
        }
        let (is_all, is_none) =
            (ordered.starts_with(&shipped), shipped.iter().all(|units| *units == 0));
        if self.goods == Some(PartiallyShipped) && (is_all || is_none) && !self.is_cancelled {
            return Err(rows.lines[0].fault(UNITS_UNKNOWN));
        }
        shipped.resize(ordered.len(), 0);
        Ok(if is_all { ordered } else { shipped })
    }

    fn shipped_of(&self, line: Record, ordered: i64, status: Option<State>) -> Result<i64, Fault> {
        let by_order = match self.goods {
            Some(Shipped | Delivered) => Some(ordered),
            Some(Unshipped) => Some(0),
            _ => None,
        };
        if let Some(cell) = line.cell(Field::QuantityShipped).filled() {
            return match cell.count()? {
                count if count > ordered => Err(cell.fault("is more than was ordered")),
                count if by_order.is_some_and(|it| it != count) => {
                    Err(cell.fault("disagrees with the order's status or its date of shipping"))
                }
                count => Ok(count),
            };
        }
        match (by_order, status) {
            (Some(count), _) => Ok(count),
            (None, Some(Shipped | Delivered)) => Ok(ordered),
            (None, Some(PartiallyShipped)) if !self.is_cancelled => Err(line.fault(UNITS_UNKNOWN)),
            (None, _) => Ok(0),
        }
    }

    pub fn paid_and_refunded(
        &self,
        order: &Placement,
        rows: &Rows,
        has_left: bool,
    ) -> Result<(Amount, Amount), Fault> {
        let (total, currency) = (order.worth(), &order.currency);
        let refunded = rows.amount(Field::Refunded, |cell| cell.deduction(currency))?;
        let missing = |what, field| {
            rows.fault(format!(
                "the order is partly {what}, and the file does not say how much; name that column \
                 with --map {field}=HEADER"
            ))
        };
        let paid = match self.money {
            Some(Unpaid) => 0,
            Some(PartiallyPaid) => {
                let outstanding = rows.amount(Field::Outstanding, |cell| cell.amount(currency))?;
                (total - outstanding.ok_or_else(|| missing("paid", Field::Outstanding))?).max(0)
            }
            None if refunded > Some(0) => total,
            None if self.is_cancelled || (rows.has(Field::PaidAt) && !has_left) => 0,
            Some(_) | None => total,
        };
        match (self.money, refunded) {
            (Some(Refunded), None | Some(0)) => Ok((paid, paid)),
            (Some(PartiallyRefunded), None) => Err(missing("refunded", Field::Refunded)),
            _ => Ok((paid, refunded.unwrap_or(0))),
        }
    }
}

fn is_of_goods(state: &State) -> bool {
    matches!(state, Unshipped | PartiallyShipped | Shipped | Delivered)
}

/// It counts only if the order's own status does not settle it, so an unknown word may pass.
fn line_status(line: &Record, words: &[StatusWord]) -> Option<State> {
    line.cell(Field::LineStatus).filled().and_then(|cell: Cell| status::read(cell, words).ok())
}

fn dates_and_labels(rows: &Rows) -> Result<Past, Fault> {
    let mut past = Past::default();
    past.shipped_at = rows.times(Field::ShippedAt)?.into_iter().max();
    past.delivered_at = rows.times(Field::DeliveredAt)?.into_iter().max();
    past.cancelled_at = rows.times(Field::CancelledAt)?.into_iter().min();
    (past.carrier, past.tracking) = (rows.text(Field::Carrier), rows.text(Field::Tracking));
    Ok(past)
}

/// In a file that anyone may have made, a date of shipping on some rows only may be the order's, or
/// those lines' alone.
fn require_one_date_for_all(rows: &Rows) -> Result<(), Fault> {
    let is_dated = |line: &Record| line.cell(Field::ShippedAt).filled().is_some();
    let is_in_doubt = !rows.layout().is_platform() && rows.lines.iter().any(is_dated);
    let problem = "shipped_at is missing, and another row of the order has it; fill it in, or give \
                   the order a status";
    let undated = rows.lines.iter().find(|line| is_in_doubt && !is_dated(line));
    undated.map_or(Ok(()), |line| Err(line.fault(problem)))
}
