use std::path::PathBuf;
use std::time::Duration;

use ciranda_domain::money;
use ciranda_importer::{DateOrder, DecimalMark, Encoding, Mapping, Prices, StatusWord, Unit};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Subcommand, value_parser};

use crate::cli::examples;
use crate::client::ClientArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    pub files: Files,

    /// Show how the files are read, their first orders and their totals, but send nothing
    #[arg(long, global = true)]
    pub dry_run: bool,

    /// Write the rows that are refused to this file, to mend and import again
    #[arg(long, global = true, value_name = "FILE")]
    pub refused: Option<PathBuf>,

    /// Name the column that holds a field, as in sku=Artikel. May be repeated
    #[arg(long, global = true, env = "CIRANDA_MAP", value_name = "FIELD=HEADER")]
    pub map: Vec<Mapping>,

    /// Leave a column unread. May be repeated
    #[arg(long, global = true, value_name = "HEADER")]
    pub ignore: Vec<String>,

    /// The sheet to read, of a workbook that has several. May be repeated
    #[arg(long, global = true, value_name = "NAME")]
    pub sheet: Vec<String>,

    /// For a dry run: the shop's locations, which it would otherwise be asked for
    #[arg(long, global = true, value_name = "NAME", value_delimiter = ',')]
    pub locations: Vec<String>,

    /// The files' encoding, such as windows-1252
    #[arg(long, global = true, env = "CIRANDA_ENCODING", default_value = "utf-8", value_parser = encoding)]
    pub encoding: &'static Encoding,

    /// The decimal mark, when a file does not show whether 1,234 has one
    #[arg(long, global = true, env = "CIRANDA_DECIMAL", value_name = "MARK")]
    #[arg(value_parser = PossibleValuesParser::new(["point", "comma"]).try_map(|name| name.parse::<DecimalMark>()))]
    pub decimal: Option<DecimalMark>,

    /// How many requests may be under way at once. With 1, the shop gets them in the files' order
    #[arg(
        long,
        global = true,
        env = "CIRANDA_CONCURRENCY",
        default_value_t = 64,
        value_name = "N"
    )]
    #[arg(value_parser = value_parser!(u16).range(1..=512))]
    pub concurrency: u16,

    /// How long to keep trying a request while the shop is busy or restarting
    #[arg(
        long,
        global = true,
        env = "CIRANDA_PATIENCE",
        default_value = "1m",
        value_name = "TIME"
    )]
    #[arg(value_parser = humantime::parse_duration)]
    pub patience: Duration,

    #[command(flatten)]
    pub client: ClientArgs,
}

#[derive(Subcommand)]
pub enum Files {
    /// Bring in orders, from a platform's export or rows of order_id, sku, quantity and price
    #[command(after_help = examples(&["import orders orders_export.csv --dry-run", "import orders 2024-*.csv --currency EUR --refused refused.csv"]))]
    Orders {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,

        /// The currency of orders that do not name their own [default: GBP]
        #[arg(long, env = "CIRANDA_CURRENCY", value_name = "CODE", value_parser = currency)]
        currency: Option<String>,

        /// Put this before each order's id, so that two platforms' numbers do not meet
        #[arg(long, value_name = "TEXT")]
        prefix: Option<String>,

        /// Which comes first, when a file does not show how to read 01/02/2024
        #[arg(long, env = "CIRANDA_DATES", value_name = "ORDER")]
        #[arg(value_parser = PossibleValuesParser::new(["day-first", "month-first"]).try_map(|name| name.parse::<DateOrder>()))]
        dates: Option<DateOrder>,

        /// What the column of discounts holds, when the file does not show it. A rate of 0.25 is 25%
        #[arg(long, value_name = "UNIT", value_parser = unit())]
        discount: Option<Unit>,

        /// The same for the column of taxes
        #[arg(long, value_name = "UNIT", value_parser = unit())]
        tax: Option<Unit>,

        /// Whether prices are without their tax or include it, when no total shows that
        #[arg(long, value_name = "KIND")]
        #[arg(value_parser = PossibleValuesParser::new(["net", "gross"]).try_map(|name| name.parse::<Prices>()))]
        prices: Option<Prices>,

        /// Say what a status means, as in Versendet=shipped. May be repeated
        #[arg(long, value_name = "WORD=STATE")]
        status: Vec<StatusWord>,
    },
    /// Count stock, from rows of sku, on_hand and perhaps location. The same file counts only once
    #[command(after_help = examples(&["import stock stock.csv --dry-run"]))]
    Stock {
        file: PathBuf,

        /// Count it even if this file has been imported before
        #[arg(long)]
        again: bool,
    },
}

fn unit() -> impl TypedValueParser<Value = Unit> {
    PossibleValuesParser::new(["amount", "rate", "percent"]).try_map(|name| name.parse())
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("name an encoding as the web does, such as windows-1252, latin1 or shift_jis")
}

fn currency(code: &str) -> Result<String, &'static str> {
    let code = code.to_uppercase();
    money::decimals(&code).map(|_| code).ok_or("write an ISO 4217 code, such as GBP")
}
