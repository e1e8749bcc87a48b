mod golden;
mod limits;
mod money;
mod saga;
mod shop;
