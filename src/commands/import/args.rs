use std::path::PathBuf;
use std::time::Duration;

use ciranda_domain::money;
use ciranda_importer::{DateOrder, DecimalMark, Encoding, Mapping};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Subcommand, value_parser};

use crate::cli::examples;
use crate::client::ClientArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    pub files: Files,

    /// Check the files and print the totals, but send nothing
    #[arg(long, global = true)]
    pub dry_run: bool,

    /// Write the rows that are refused to this file, to mend and import again
    #[arg(long, global = true, value_name = "FILE")]
    pub refused: Option<PathBuf>,

    /// Name the column that holds a field, as in sku=Artikel. May be repeated
    #[arg(long, global = true, env = "CIRANDA_MAP", value_name = "FIELD=HEADER")]
    pub map: Vec<Mapping>,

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
    /// Place paid orders, from rows of order_id, sku, quantity and price
    #[command(after_help = examples(&["import orders 2024-*.csv --currency EUR --refused refused.csv"]))]
    Orders {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,

        /// The currency of orders that do not name their own
        #[arg(long, env = "CIRANDA_CURRENCY", default_value = "GBP", value_name = "CODE", value_parser = currency)]
        currency: String,

        /// Which comes first, when a file does not show how to read 01/02/2024
        #[arg(long, env = "CIRANDA_DATES", value_name = "ORDER")]
        #[arg(value_parser = PossibleValuesParser::new(["day-first", "month-first"]).try_map(|name| name.parse::<DateOrder>()))]
        dates: Option<DateOrder>,
    },
    /// Count stock, from rows of sku and on_hand. The same file counts only once
    #[command(after_help = examples(&["import stock stock.csv --dry-run"]))]
    Stock {
        file: PathBuf,

        /// Count it even if this file has been imported before
        #[arg(long)]
        again: bool,
    },
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("name an encoding as the web does, such as windows-1252, latin1 or shift_jis")
}

fn currency(code: &str) -> Result<String, &'static str> {
    let code = code.to_uppercase();
    money::decimals(&code).map(|_| code).ok_or("write an ISO 4217 code, such as GBP")
}
