//! Whether an order is placed as a new one or imported with its past, and in which state.

use ciranda_domain::money::{self, Amount, share};
use ciranda_domain::past::{Past, PastStatus};
use ciranda_domain::services::order::Placement;
use ciranda_domain::terms::{Prepaid, Units};

use super::progress::Progress;
use super::rows::Rows;
use crate::field::Field;
use crate::record::Fault;
use crate::status::State;

/// The values of `fulfilled_by` that mean a marketplace's own warehouse.
const MARKETPLACE: [&str; 2] = ["amazon", "afn"];

pub struct Arrival {
    pub status: &'static str,
    pub refunded: Amount,
    /// Absent for an order that can enter the saga from its start.
    pub past: Option<Past>,
    pub notice: Option<String>,
}

/// For an order with no past, this sets how it is paid.
pub fn of(order: &mut Placement, rows: &Rows, progress: Progress) -> Result<Arrival, Fault> {
    let (total, shipped) = (order.worth(), progress.shipped(order, rows)?);
    let is_all_sent = shipped.iter().eq(order.lines.iter().map(|line| &line.quantity));
    let is_any_sent = shipped.iter().any(|units| *units > 0);
    let (paid, refunded) = progress.paid_and_refunded(order, rows, is_any_sent)?;
    // The shipping fee is kept once a parcel has left.
    let rest = if is_any_sent { unsent_worth(order, &shipped) } else { total };
    let is_rest_refunded =
        progress.money == Some(State::Refunded) || (refunded > 0 && refunded >= rest);

    let (status, name) = if progress.is_cancelled || (is_rest_refunded && !is_any_sent) {
        (PastStatus::Cancelled, "cancelled")
    } else if is_all_sent && progress.goods == Some(State::Delivered) {
        (PastStatus::Delivered, "delivered")
    } else if is_all_sent || is_rest_refunded {
        (PastStatus::Shipped, "shipped")
    } else if is_any_sent {
        (PastStatus::Open, "partially_shipped")
    } else {
        (PastStatus::Open, if paid < total { "unpaid" } else { "paid" })
    };
    if status == PastStatus::Open {
        require_own_warehouse(rows)?;
    }
    if status == PastStatus::Open && !is_any_sent && refunded == 0 {
        let mut part = Prepaid::default();
        part.amount = paid;
        order.payment.paid = Some(paid == total);
        order.payment.prepaid = (0 < paid && paid < total).then(|| vec![part]);
        return Ok(Arrival { status: name, refunded, past: None, notice: None });
    }

    let mut past = progress.past;
    (past.status, past.paid, past.refunded) = (status, paid, refunded);
    let units = (1..).zip(shipped).filter(|(_, units)| *units > 0);
    let is_implied = !is_any_sent || (is_all_sent && status != PastStatus::Cancelled);
    past.shipped =
        (!is_implied).then(|| units.map(|(line, units)| Units::new(line, units)).collect());
    let amount = money::display(refunded, &order.currency);
    let notice = match status {
        _ if refunded == 0 || is_all_sent || refunded == total => None,
        PastStatus::Open => Some(format!(
            "is open, and has had {amount} refunded; remove any units that this was for"
        )),
        PastStatus::Shipped => Some(format!(
            "has had {amount} refunded, which covers what had not left, so that is not sent"
        )),
        _ => None,
    };
    Ok(Arrival { status: name, refunded, past: Some(past), notice })
}

fn unsent_worth(order: &Placement, shipped: &[i64]) -> Amount {
    let lines = order.line_totals().into_iter().zip(&order.lines).zip(shipped);
    let unsent =
        lines.map(|((total, line), shipped)| share(total, line.quantity - shipped, line.quantity));
    unsent.fold(0, Amount::saturating_add)
}

fn require_own_warehouse(rows: &Rows) -> Result<(), Fault> {
    let mut cells = rows.cells(Field::FulfilledBy).into_iter();
    let marketplace =
        cells.find(|cell| MARKETPLACE.iter().any(|it| cell.text.eq_ignore_ascii_case(it)));
    let problem = "ships this order from its own stock; import it once it has been shipped";
    marketplace.map_or(Ok(()), |cell| Err(cell.fault(problem)))
}
