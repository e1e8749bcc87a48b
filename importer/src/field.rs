//! What a column can hold. These are the names that `--map` takes.

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumCount,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    OrderId,
    OrderedAt,
    CustomerId,
    Currency,
    Location,

    // Of a line.
    Sku,
    Name,
    Quantity,
    /// Of one unit.
    Price,
    /// Of all its units together, before any discount.
    LinePrice,
    Discount,
    DiscountRate,
    Tax,
    TaxRate,
    Taxable,
    /// Whether it needs a parcel.
    Ships,
    LineStatus,
    QuantityShipped,

    // The order's own money.
    ShippingFee,
    ShippingDiscount,
    ShippingTax,
    OrderDiscount,
    OrderTax,
    /// The parts of the order's tax, as in `VAT 20%` and `4.00`.
    TaxName,
    TaxValue,
    /// Collected by a marketplace, which may or may not count it in the total.
    MarketplaceTax,
    /// Each such column becomes a line with no SKU.
    Fee,
    FeeTax,
    Refunded,
    /// What a partly paid order has yet to pay.
    Outstanding,

    // These are only checked.
    LineTotal,
    OrderTotal,
    /// Either of those.
    Total,

    // How far the order has come.
    Status,
    PaymentStatus,
    FulfilmentStatus,
    /// Who ships it, if that can be a marketplace.
    FulfilledBy,
    PaidAt,
    ShippedAt,
    DeliveredAt,
    CancelledAt,
    DeliveryMethod,
    Carrier,
    Tracking,

    // Personal data.
    Email,
    Phone,
    Recipient,
    Line1,
    Line2,
    /// An address has two lines, so this goes at the end of the second.
    Line3,
    City,
    Region,
    PostalCode,
    Country,
    BillingName,
    BillingCompany,
    BillingTaxId,
    BillingLine1,
    BillingLine2,
    BillingLine3,
    BillingCity,
    BillingRegion,
    BillingPostalCode,
    BillingCountry,

    // Of stock.
    OnHand,
    /// Where it is filled in, it replaces `on_hand`.
    NewOnHand,
}

use Field::*;

impl Field {
    pub const OF_STOCK: [Self; 4] = [Sku, Location, OnHand, NewOnHand];
    pub const TOTALS: [Self; 3] = [LineTotal, OrderTotal, Total];

    pub fn is_of_orders(self) -> bool {
        !matches!(self, OnHand | NewOnHand)
    }

    /// Whether several columns may hold it.
    pub fn repeats(self) -> bool {
        matches!(self, Fee | TaxName | TaxValue)
    }

    /// In these `Nan` is a name, and `NA` a country.
    pub fn is_personal(self) -> bool {
        (Email as u8..=BillingCountry as u8).contains(&(self as u8))
    }

    pub fn is_date(self) -> bool {
        matches!(self, OrderedAt | PaidAt | ShippedAt | DeliveredAt | CancelledAt)
    }

    /// Whether it is a count or an amount, whose cells show the file's decimal mark.
    pub fn is_number(self) -> bool {
        matches!(self, Quantity | QuantityShipped | OnHand | NewOnHand)
            || matches!(self, Price | LinePrice | Discount | Tax | Fee | FeeTax | TaxValue)
            || matches!(self, ShippingFee | ShippingDiscount | ShippingTax | MarketplaceTax)
            || matches!(self, OrderDiscount | OrderTax | Refunded | Outstanding)
            || Self::TOTALS.contains(&self)
    }
}
