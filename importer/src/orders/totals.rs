//! Whether an order's prices include its tax, and whether it comes to the total that its file gives.

use ciranda_domain::money::{self, Amount};
use ciranda_domain::pricing::SentLine;
use ciranda_domain::services::order::Placement;
use ciranda_domain::tax::Rate;

use super::lines::value;
use super::rows::Rows;
use super::tax::OrderTax;
use crate::field::Field;
use crate::record::{Cell, Fault, Record};
use crate::{Options, Prices};

const NET_OR_GROSS: &str =
    "is without the tax, or the prices include it; say which with --prices net or --prices gross";

pub fn add_tax_and_check(
    order: &mut Placement,
    rows: &Rows,
    options: &Options,
) -> Result<(), Fault> {
    let currency = &order.currency.clone();
    let (tax, named) = (OrderTax::read(order, rows)?, options.prices.map(|it| it == Prices::Gross));
    order.prices_include_tax = named.unwrap_or_else(|| is_usually_gross(order, rows));
    if order.prices_include_tax && rows.layout().is_platform() {
        // A platform may state the tax from before a promotion that left nothing to pay.
        order.shipping_tax = order.shipping_tax.map(|tax| tax.min(order.shipping_fee));
        order.lines.iter_mut().for_each(|line| line.tax = line.tax.min(Some(value(line).max(0))));
    }
    for (record, line) in rows.lines.iter().zip(&order.lines) {
        check_line_total(*record, line, order, named.is_some() || rows.has(Field::OrderTotal))?;
    }
    let cells = match rows.has(Field::OrderTotal) {
        true => rows.cells(Field::OrderTotal),
        false if is_of_lines(order, rows, named)? => Vec::new(),
        false => rows.cells(Field::Total),
    };
    let Some(total) = rows.amount_of(cells.clone(), |cell| cell.amount(currency))? else {
        tax.add_to(order, rows, true);
        return Ok(());
    };

    // Only the total shows whether the prices include tax, and whether a marketplace's tax counts.
    let mut expected = None;
    for is_gross in named.map_or(vec![false, true], |named| vec![named]) {
        for with_marketplace in [true, false] {
            let mut taxed = Placement { prices_include_tax: is_gross, ..order.clone() };
            tax.add_to(&mut taxed, rows, with_marketplace);
            expected.get_or_insert(taxed.worth());
            if taxed.worth() == total {
                *order = taxed;
                return Ok(());
            }
        }
    }
    let expected = money::display(expected.unwrap_or(0), currency);
    Err(cells[0].fault(&format!(
        "disagrees with the order's lines, shipping, tax and discounts, which come to {expected}; \
         --dry-run shows which columns are read"
    )))
}

/// A line's own total may be from before its discount or its tax, so any of those will do.
fn check_line_total(
    record: Record,
    line: &SentLine,
    order: &Placement,
    is_settled: bool,
) -> Result<(), Fault> {
    let Some(cell) = record.cell(Field::LineTotal).filled() else { return Ok(()) };
    let (stated, price) =
        (cell.amount(&order.currency)?, line.quantity.saturating_mul(line.unit_price));
    // Beside a bare rate, a total that adds no tax is just what prices that include it would give.
    if line.tax.is_none() && stated == value(line) && stated != with_tax(line, order) && !is_settled
    {
        return Err(cell.fault(NET_OR_GROSS));
    }
    if [price, value(line), with_tax(line, order)].contains(&stated) {
        return Ok(());
    }
    let expected = money::display(with_tax(line, order), &order.currency);
    Err(cell.fault(&format!("disagrees with the line, which comes to {expected}")))
}

/// Whether a column that is called just `Total` has each line's, and not the order's.
fn is_of_lines(order: &Placement, rows: &Rows, is_gross: Option<bool>) -> Result<bool, Fault> {
    let stated = |record: &Record| {
        record.cell(Field::Total).filled().map(|it: Cell| it.amount(&order.currency))
    };
    let Some(stated) =
        rows.lines.iter().map(stated).collect::<Option<Result<Vec<_>, _>>>().transpose()?
    else {
        return Ok(false);
    };
    let are_all = |total: &dyn Fn(&SentLine) -> Amount| {
        order.lines.iter().map(total).zip(&stated).all(|(it, stated)| it == *stated)
    };
    match (are_all(&|line| with_tax(line, order)), are_all(&value), is_gross) {
        (false, true, None) => Err(rows.lines[0].cell(Field::Total).fault(NET_OR_GROSS)),
        (with_tax, without, _) => Ok(with_tax || without),
    }
}

fn with_tax(line: &SentLine, order: &Placement) -> Amount {
    let tax =
        line.tax.or(line.tax_rate.map(|rate| rate.tax(value(line).max(0), false))).unwrap_or(0);
    value(line).saturating_add(if order.prices_include_tax { 0 } else { tax })
}

/// Where a platform's prices include tax, they are taken to, unless only adding one of the
/// country's rates gives each line's tax.
fn is_usually_gross(order: &Placement, rows: &Rows) -> bool {
    let Some((_, rates)) = rows.layout().gross_in.iter().find(|(code, _)| *code == order.currency)
    else {
        return false;
    };
    let fits = |is_gross| {
        order.lines.iter().filter(|line| line.tax > Some(0)).all(|line| {
            let prices = [value(line), line.quantity.saturating_mul(line.unit_price)];
            let mut rates = rates.split(' ').filter_map(|rate| rate.parse::<Rate>().ok());
            // The platform rounds the tax on each unit.
            let is_near =
                |tax: Amount| tax.abs_diff(line.tax.unwrap_or(0)) <= line.quantity.unsigned_abs();
            rates.any(|rate| prices.iter().any(|price| is_near(rate.tax(*price.max(&0), is_gross))))
        })
    };
    fits(true) || !fits(false)
}
