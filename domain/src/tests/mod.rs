mod golden;
mod money;
mod saga;
mod shop;
