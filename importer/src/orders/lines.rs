//! An order's lines, and the amounts beside them: shipping, fees and discounts.

use ciranda_domain::money::Amount;
use ciranda_domain::pricing::SentLine;
use ciranda_domain::services::order::Placement;
use indexmap::IndexMap;

use super::rows::Rows;
use crate::field::Field;
use crate::record::{Cell, Fault, Record, plain};

pub fn price(order: &mut Placement, rows: &Rows, is_cancelled: bool) -> Result<(), Fault> {
    let currency = &order.currency;
    let amount = |field| rows.amount(field, |cell| cell.amount(currency));
    let lines = rows.lines.iter().map(|record| line(*record, currency, is_cancelled));
    order.lines = lines.collect::<Result<_, _>>()?;
    let goods = order.lines.iter().map(value).fold(0, Amount::saturating_add).max(0);

    let discount = order_discount(order, rows, goods)?;
    // A code for free shipping counts in the order's discount, which can then exceed the goods.
    let off_shipping = rows.amount(Field::ShippingDiscount, |cell| cell.deduction(currency))?;
    let off_shipping = off_shipping.unwrap_or(0).saturating_add((discount - goods).max(0));
    order.discount = discount.min(goods);
    order.shipping_fee = amount(Field::ShippingFee)?.unwrap_or(0) - off_shipping;
    if order.shipping_fee < 0 {
        return Err(rows.fault("the discounts come to more than what they are taken off"));
    }
    order.shipping_tax = amount(Field::ShippingTax)?.filter(|tax| *tax > 0);

    let (mut by_header, mut tax) = (IndexMap::<_, Vec<_>>::new(), amount(Field::FeeTax)?);
    rows.cells(Field::Fee)
        .into_iter()
        .for_each(|cell| by_header.entry(cell.header).or_default().push(cell));
    for (header, cells) in by_header {
        let unit_price = rows.amount_of(cells, |cell| cell.amount(currency))?.unwrap_or(0);
        if unit_price > 0 {
            let (name, tax) = (Some(header.into()), tax.take());
            order.lines.push(SentLine {
                name,
                quantity: 1,
                unit_price,
                tax,
                ..SentLine::default()
            });
        }
    }
    Ok(())
}

/// What comes off beyond the lines' own discounts. A dump often has just their sum in the order's row.
fn order_discount(order: &Placement, rows: &Rows, goods: Amount) -> Result<Amount, Fault> {
    let stated =
        rows.amount(Field::OrderDiscount, |cell| discount_of(cell, goods, &order.currency))?;
    let of_lines = order.lines.iter().map(|line| line.discount).fold(0, Amount::saturating_add);
    match stated.unwrap_or(0) {
        stated if stated == of_lines => Ok(0),
        stated if stated > of_lines && of_lines > 0 && !rows.has(Field::OrderTotal) => {
            Err(rows.cells(Field::OrderDiscount)[0].fault(
                "may include the lines' discounts; add a column of totals, \
                 or leave one kind out with --ignore HEADER",
            ))
        }
        stated => Ok(stated),
    }
}

/// After its own discount.
pub fn value(line: &SentLine) -> Amount {
    line.quantity.saturating_mul(line.unit_price).saturating_sub(line.discount)
}

fn line(record: Record, currency: &str, is_cancelled: bool) -> Result<SentLine, Fault> {
    let text = |cell: Cell| (!cell.text.is_empty()).then(|| plain(cell.text).into());
    let mut line = SentLine {
        sku: text(record.cell(Field::Sku).intact()?),
        name: text(record.cell(Field::Name)),
        ships: record.cell(Field::Ships).is_no().then_some(false),
        quantity: 1,
        tax: Some(0),
        ..SentLine::default()
    };
    let is_for_line = record.has(Field::LinePrice);
    let (quantity, price) = (
        record.cell(Field::Quantity),
        record.cell(if is_for_line { Field::LinePrice } else { Field::Price }),
    );
    // A platform may blank the quantity and the price of a cancelled order, whose line is then free.
    if is_cancelled && record.sheet.table.layout.is_platform() {
        let quantity = quantity.filled().map_or(Ok(0), Cell::count)?;
        if quantity == 0 || price.filled().is_none() {
            return Ok(SentLine { quantity: quantity.max(1), ..line });
        }
    }
    (line.quantity, line.unit_price) = (quantity.count()?, price.amount(currency)?);
    if is_for_line && line.quantity > 0 {
        // A price that the units cannot share evenly is rounded up, and the rest taken off again.
        let (whole, rest) = (line.unit_price / line.quantity, line.unit_price % line.quantity);
        (line.unit_price, line.discount) =
            if rest == 0 { (whole, 0) } else { (whole + 1, line.quantity - rest) };
    }

    let filled = |field| record.cell(field).filled();
    if let Some(cell) = filled(Field::DiscountRate).or(filled(Field::Discount)) {
        line.discount = line.discount.saturating_add(discount_of(cell, value(&line), currency)?);
    }
    let mut tax = None;
    for cell in [Field::TaxRate, Field::Tax].into_iter().filter_map(filled) {
        match cell.rate()? {
            Some(rate) => line.tax_rate = Some(rate),
            None => tax = Some(cell.amount(currency)?),
        }
    }
    line.tax = tax.or(line.tax_rate.is_none().then_some(0));
    Ok(line)
}

/// A rate is taken of `worth`, to the nearest minor unit.
fn discount_of(cell: Cell, worth: Amount, currency: &str) -> Result<Amount, Fault> {
    match cell.rate()? {
        Some(rate) => Ok(rate.tax(worth.max(0), false)),
        None if cell.record.sheet.table.layout.is_platform() => cell.deduction(currency),
        None => cell.amount(currency),
    }
}
