use super::Layout;
use crate::date::DateOrder;
use crate::field::Field::*;

pub const SOLD_ITEMS: Layout = Layout {
    name: "Etsy sold items",
    signatures: &[
        "Sale Date, Order ID, Order Shipping",
        "Sale Date, Order ID, Order Sales Tax",
        "Sale Date, Order ID, Listing ID",
    ],
    columns: &[
        (OrderId, "Order ID"),
        (OrderedAt, "Sale Date"),
        (Currency, "Currency"),
        (Sku, "SKU"),
        (Name, "Item Name"),
        (Quantity, "Quantity"),
        (Price, "Price"),
        (LineTotal, "Item Total"),
        (ShippingFee, "Order Shipping, Order Delivery"),
        (ShippingDiscount, "Shipping Discount, Delivery Discount"),
        (OrderDiscount, "Discount Amount"),
        (OrderTax, "Order Sales Tax"),
        (PaidAt, "Date Paid"),
        (ShippedAt, "Date Shipped, Date Posted, Date Dispatched"),
        (Recipient, "Ship Name, Delivery Name"),
        (Line1, "Ship Address1, Delivery Address1"),
        (Line2, "Ship Address2, Delivery Address2"),
        (City, "Ship City, Delivery City"),
        (Region, "Ship State, Delivery State"),
        (PostalCode, "Ship Zipcode, Delivery Zipcode"),
        (Country, "Ship Country, Delivery Country"),
    ],
    // Etsy collects this tax and pays it over itself, so it is not the shop's money.
    unread: "VAT Paid by Buyer, Coupon Details",
    dates: Some(DateOrder::MonthFirst),
    ..Layout::DEFAULT
};
