//! How far an order had come, and so whether it is placed as a new order or imported with its past.

use ciranda_domain::money::{self, Amount};
use ciranda_domain::past::{Past, PastStatus};
use ciranda_domain::pricing::SentLine;
use ciranda_domain::services::order::Placement;
use ciranda_domain::terms::{Prepaid, Units};

use super::rows::Rows;
use crate::Options;
use crate::field::Field;
use crate::record::{Cell, Fault, Record};
use crate::status::{self, State};

/// The values of `fulfilled_by` that mean a marketplace's own warehouse.
const MARKETPLACE: [&str; 2] = ["amazon", "afn"];

/// What the file's statuses and dates say.
pub struct Progress {
    pub is_cancelled: bool,
    money: Option<State>,
    goods: Option<State>,
    /// Each line's own status.
    lines: Vec<Option<State>>,
    /// It has the dates and the tracking number so far.
    past: Past,
}

pub struct Arrival {
    pub status: &'static str,
    pub refunded: Amount,
    /// Absent for an order that can enter the saga from its start.
    pub past: Option<Past>,
    pub notice: Option<String>,
}

impl Progress {
    /// It also drops the lines that a platform shows as taken off the order.
    pub fn read(rows: &mut Rows, options: &Options) -> Result<Self, Fault> {
        use State::*;
        let read = |cell: Cell| status::read(cell, &options.statuses);
        let [general, payment, fulfilment] =
            [Field::Status, Field::PaymentStatus, Field::FulfilmentStatus]
                .map(|field| rows.agreed(field, read));
        let (general, payment, fulfilment) = (general?, payment?, fulfilment?);
        let mut past = Past::default();
        past.shipped_at = rows.times(Field::ShippedAt)?.into_iter().max();
        past.delivered_at = rows.times(Field::DeliveredAt)?.into_iter().max();
        past.cancelled_at = rows.times(Field::CancelledAt)?.into_iter().min();
        (past.carrier, past.tracking) = (rows.text(Field::Carrier), rows.text(Field::Tracking));

        let is_of_goods =
            |state: &State| matches!(state, Unshipped | PartiallyShipped | Shipped | Delivered);
        let said = fulfilment.filter(is_of_goods).or(general.filter(is_of_goods));
        if said.is_none() {
            require_one_date_for_all(rows)?;
        }
        let goods = match (said, past.delivered_at, past.shipped_at) {
            (None | Some(Shipped), Some(_), _) => Some(Delivered),
            (None, None, Some(_)) => Some(Shipped),
            _ => said,
        };
        let has_left = goods.is_some_and(|state| state != Unshipped);
        let mut is_cancelled = past.cancelled_at.is_some()
            || [general, fulfilment].contains(&Some(Cancelled))
            || (payment == Some(Cancelled) && !has_left);
        let is_of_money = |state: &State| !is_of_goods(state) && *state != Cancelled;
        let payment = payment.map(|state| if state == Cancelled { Unpaid } else { state });
        let money = [general.filter(|it| *it == Refunded), payment, general]
            .into_iter()
            .flatten()
            .find(is_of_money);

        // A line's status counts only if the order's does not settle it, so an unknown word may pass.
        let of_line =
            |line: &Record| line.cell(Field::LineStatus).filled().and_then(|it| read(it).ok());
        let is_removed = |line: &Record| {
            let is_void = of_line(line) == Some(Cancelled) && !line.has(Field::OrderTotal);
            line.sheet.table.layout.is_platform()
                && (is_void || matches!(line.cell(Field::Quantity).count(), Ok(0)))
        };
        if rows.lines.iter().all(is_removed) {
            is_cancelled = true;
        } else {
            rows.remove_lines(is_removed);
        }
        Ok(Self {
            is_cancelled,
            money,
            goods,
            lines: rows.lines.iter().map(of_line).collect(),
            past,
        })
    }

    /// For an order with no past, this sets how it is paid.
    pub fn arrival(self, order: &mut Placement, rows: &Rows) -> Result<Arrival, Fault> {
        let (total, shipped) = (order.worth(), self.shipped(order, rows)?);
        let is_all_sent = is_all(&shipped, order);
        let is_any_sent = shipped.iter().any(|units| *units > 0);
        let (paid, refunded) = self.paid_and_refunded(order, rows, is_any_sent)?;
        let is_all_refunded =
            self.money == Some(State::Refunded) || (refunded > 0 && refunded >= total);

        let (status, name) = if self.is_cancelled || (is_all_refunded && !is_any_sent) {
            (PastStatus::Cancelled, "cancelled")
        } else if is_all_sent && self.goods == Some(State::Delivered) {
            (PastStatus::Delivered, "delivered")
        } else if is_all_sent || is_all_refunded {
            (PastStatus::Shipped, "shipped")
        } else if is_any_sent {
            (PastStatus::Open, "partially_shipped")
        } else {
            (PastStatus::Open, if paid < total { "unpaid" } else { "paid" })
        };
        let by_marketplace =
            |cell: &&Cell| MARKETPLACE.iter().any(|it| cell.text.eq_ignore_ascii_case(it));
        if let Some(cell) = rows
            .cells(Field::FulfilledBy)
            .iter()
            .find(by_marketplace)
            .filter(|_| status == PastStatus::Open)
        {
            return Err(cell
                .fault("ships this order from its own stock; import it once it has been shipped"));
        }
        if status == PastStatus::Open && !is_any_sent && refunded == 0 {
            let mut part = Prepaid::default();
            part.amount = paid;
            order.payment.paid = Some(paid == total);
            order.payment.prepaid = (0 < paid && paid < total).then(|| vec![part]);
            return Ok(Arrival { status: name, refunded, past: None, notice: None });
        }

        let mut past = self.past;
        (past.status, past.paid, past.refunded) = (status, paid, refunded);
        let units = (1..).zip(&order.lines).map(|(line, it)| {
            Units::new(
                line,
                if is_all_sent {
                    it.quantity
                } else {
                    shipped.get(line as usize - 1).copied().unwrap_or(0)
                },
            )
        });
        let is_implied = !is_any_sent || (is_all_sent && status != PastStatus::Cancelled);
        past.shipped = (!is_implied).then(|| units.filter(|it| it.quantity > 0).collect());
        let notice = (status == PastStatus::Open && refunded > 0).then(|| {
            let amount = money::display(refunded, &order.currency);
            format!("is open and has had {amount} refunded; the file does not say for which units, so check what it is still to ship")
        });
        Ok(Arrival { status: name, refunded, past: Some(past), notice })
    }

    /// How many units of each row's line have left.
    fn shipped(&self, order: &Placement, rows: &Rows) -> Result<Vec<i64>, Fault> {
        let is_partial = self.goods == Some(State::PartiallyShipped);
        let unknown = |record: &Record| {
            record.fault("the order is partly shipped, and the file does not say which units; add a column with each line's count, and name it with --map quantity_shipped=HEADER")
        };
        let of_line = |((record, line), state): ((&Record, &SentLine), &Option<State>)| match (
            self.goods,
            record.cell(Field::QuantityShipped).filled(),
            state,
        ) {
            (Some(State::Shipped | State::Delivered), ..) => Ok(line.quantity),
            (Some(State::Unshipped), ..) => Ok(0),
            (_, Some(cell), _) => match cell.count()? {
                count if count > line.quantity => Err(cell.fault("is more than was ordered")),
                count => Ok(count),
            },
            (_, None, Some(State::Shipped | State::Delivered)) => Ok(line.quantity),
            (_, None, Some(State::PartiallyShipped)) if !self.is_cancelled => Err(unknown(record)),
            (_, None, _) => Ok(0),
        };
        let shipped = rows
            .lines
            .iter()
            .zip(&order.lines)
            .zip(&self.lines)
            .map(of_line)
            .collect::<Result<Vec<_>, _>>()?;
        let is_unknown = is_all(&shipped, order) || shipped.iter().all(|units| *units == 0);
        if is_partial && is_unknown && !self.is_cancelled {
            return Err(unknown(&rows.lines[0]));
        }
        Ok(shipped)
    }

    fn paid_and_refunded(
        &self,
        order: &Placement,
        rows: &Rows,
        has_left: bool,
    ) -> Result<(Amount, Amount), Fault> {
        let (total, currency) = (order.worth(), &order.currency);
        let refunded = rows.amount(Field::Refunded, |cell| cell.deduction(currency))?;
        let missing = |what, field| {
            rows.fault(format!("the order is partly {what}, and the file does not say how much; name that column with --map {field}=HEADER"))
        };
        let paid = match self.money {
            Some(State::Unpaid) => 0,
            Some(State::PartiallyPaid) => {
                let outstanding = rows.amount(Field::Outstanding, |cell| cell.amount(currency))?;
                (total - outstanding.ok_or_else(|| missing("paid", Field::Outstanding))?).max(0)
            }
            Some(_) => total,
            None if refunded > Some(0) || !rows.times(Field::PaidAt)?.is_empty() => total,
            None if self.is_cancelled || (rows.has(Field::PaidAt) && !has_left) => 0,
            None => total,
        };
        match (self.money, refunded) {
            (Some(State::Refunded), None | Some(0)) => Ok((paid, paid)),
            (Some(State::PartiallyRefunded), None) => Err(missing("refunded", Field::Refunded)),
            _ => Ok((paid, refunded.unwrap_or(0))),
        }
    }
}

fn is_all(shipped: &[i64], order: &Placement) -> bool {
    shipped.iter().zip(&order.lines).all(|(units, line)| *units >= line.quantity)
}

/// In a file that anyone may have made, a date of shipping on some rows only may be the order's, or
/// those lines' alone.
fn require_one_date_for_all(rows: &Rows) -> Result<(), Fault> {
    let is_dated = |line: &&Record| line.cell(Field::ShippedAt).filled().is_some();
    let is_in_doubt = !rows.layout().is_platform() && rows.lines.iter().any(|line| is_dated(&line));
    match rows.lines.iter().find(|line| is_in_doubt && !is_dated(line)) {
        Some(line) => Err(line.fault("shipped_at is missing, and another row of the order has it; fill it in, or give the order a status")),
        None => Ok(()),
    }
}
