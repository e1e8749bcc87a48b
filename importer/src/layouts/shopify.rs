use super::{Holds, Layout};
use crate::field::Field::*;

pub const ORDERS: Layout = Layout {
    name: "Shopify orders",
    signatures: &["Lineitem quantity, Lineitem price"],
    columns: &[
        (OrderId, "Name"),
        (OrderedAt, "Created at"),
        (Currency, "Currency"),
        (Location, "Location"),
        (Sku, "Lineitem sku"),
        (Name, "Lineitem name"),
        (Quantity, "Lineitem quantity"),
        (Price, "Lineitem price"),
        (Taxable, "Lineitem taxable"),
        (Ships, "Lineitem requires shipping"),
        (LineStatus, "Lineitem fulfillment status"),
        (ShippingFee, "Shipping"),
        (OrderDiscount, "Discount Amount"),
        (OrderTax, "Taxes"),
        (TaxName, "Tax 1 Name, Tax 2 Name, Tax 3 Name, Tax 4 Name, Tax 5 Name"),
        (TaxValue, "Tax 1 Value, Tax 2 Value, Tax 3 Value, Tax 4 Value, Tax 5 Value"),
        (Fee, "Duties"),
        (Refunded, "Refunded Amount"),
        (Outstanding, "Outstanding Balance"),
        (OrderTotal, "Total"),
        (PaymentStatus, "Financial Status"),
        (FulfilmentStatus, "Fulfillment Status"),
        (ShippedAt, "Fulfilled at"),
        (CancelledAt, "Cancelled at"),
        (DeliveryMethod, "Shipping Method"),
        (Email, "Email"),
        (Phone, "Shipping Phone; Phone"),
        (Recipient, "Shipping Name"),
        (Line1, "Shipping Address1; Shipping Street"),
        (Line2, "Shipping Address2"),
        (City, "Shipping City"),
        (Region, "Shipping Province"),
        (PostalCode, "Shipping Zip"),
        (Country, "Shipping Country"),
        (BillingName, "Billing Name"),
        (BillingCompany, "Billing Company"),
        (BillingLine1, "Billing Address1; Billing Street"),
        (BillingLine2, "Billing Address2"),
        (BillingCity, "Billing City"),
        (BillingRegion, "Billing Province"),
        (BillingPostalCode, "Billing Zip"),
        (BillingCountry, "Billing Country"),
    ],
    // `Discount Amount` includes the lines' discounts already.
    unread: "Subtotal, Lineitem discount, Paid at",
    ..Layout::DEFAULT
};

/// With no column of counts, each column that is not named here is a location's.
pub const INVENTORY: Layout = Layout {
    name: "Shopify inventory",
    holds: Holds::Stock,
    signatures: &["Handle, SKU", "SKU, Location, Committed"],
    columns: &[
        (Sku, "SKU"),
        (Location, "Location"),
        (
            OnHand,
            "On hand, On hand (current); Available, Available (not editable); Quantity, Qty, Stock, In Stock, Count",
        ),
        (NewOnHand, "On hand (new)"),
    ],
    unread: "Handle, Title, Option1 Name, Option1 Value, Option2 Name, Option2 Value, Option3 Name, \
             Option3 Value, HS Code, COO, Bin name",
    ..Layout::DEFAULT
};
