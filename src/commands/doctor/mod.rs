//! `ciranda doctor`: checks a deployment with the settings of `serve`, and changes nothing.

#[cfg(feature = "kafka")]
mod kafka;
mod machine;
mod stores;

use std::process::ExitCode;

use anyhow::Result;
use ciranda_domain::services::payment::PaymentService;
use ciranda_kernel::{Catalog, Service};
use ciranda_runtime::health::{Finding, Severity};
use serde::Serialize;

use crate::feed::Feed;
use crate::messengers::Messengers;
use crate::output::{self, BAD, BOLD, GOOD, printable, say};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    settings: Settings,
}

#[derive(Default, Serialize)]
struct Report {
    /// Whether no finding is a fault.
    ok: bool,
    /// What was looked at. What is not set up, or could not be opened, is left out.
    checked: Vec<&'static str>,
    findings: Vec<Checked>,
}

#[derive(Serialize)]
struct Checked {
    check: &'static str,
    #[serde(flatten)]
    finding: Finding,
}

pub async fn run(Args { json, settings }: Args, catalog: &Catalog) -> Result<ExitCode> {
    let mut report = Report::default();
    let feed = report.setting(Feed::choose(&settings));
    report.setting(settings.http.keys());
    report.setting(settings.shop.rules());
    stores::check(&settings, feed.as_ref(), &mut report).await;
    if let Ok(Some(folder)) = settings.log.existing_folder() {
        report.add("disk", machine::disk(folder.path()));
    }
    report.add("open_files", machine::open_files());
    #[cfg(feature = "kafka")]
    if let Some(Feed::Kafka(brokers)) = &feed {
        report.add("kafka", kafka::check(brokers).await);
    }
    check_providers(&settings, catalog, &mut report).await;

    report.ok = report.findings.iter().all(|found| found.finding.severity != Severity::Fault);
    let printed = if json { output::json(&report) } else { report.print() };
    // Faults fail the command even if nobody read them to the end.
    if report.ok { printed.map(|()| ExitCode::SUCCESS) } else { Ok(ExitCode::FAILURE) }
}

async fn check_providers(settings: &Settings, catalog: &Catalog, report: &mut Report) {
    if settings.gateway.kind().is_some()
        && settings.runs(PaymentService::NAME)
        && let Some(gateway) = report.setting(settings.gateway.open(true))
    {
        let cure =
            "Check CIRANDA_STRIPE_KEY, --stripe-url and the network. Card orders wait meanwhile.";
        let failure = gateway.probe().await.err();
        report.add("gateway", failure.map(|why| Finding::fault("gateway_unreachable", why, cure)));
    }
    if settings.runs(crate::roles::COMMAND_API) {
        report.setting(settings.gateway.webhook_secret());
    }
    let messengers = report.setting(Messengers::check(settings, catalog)).unwrap_or_default();
    if let Some(mailer) = messengers.mailer {
        let cure = "Check --smtp-url, --mail-from and the network. Mail waits meanwhile.";
        let failure = mailer.probe().await.err();
        report.add("mail", failure.map(|why| Finding::fault("mail_unreachable", why, cure)));
    }
    for receiver in messengers.receivers {
        let (name, failure) = (&receiver.subscriber, receiver.probe().await.err());
        let cure =
            format!("Check the URL of `{name}`, and its receiver. Its webhooks wait meanwhile.");
        report
            .add("webhooks", failure.map(|why| Finding::fault("webhooks_unreachable", why, cure)));
    }
}

impl Report {
    fn add(&mut self, check: &'static str, findings: impl IntoIterator<Item = Finding>) {
        if !self.checked.contains(&check) {
            self.checked.push(check);
        }
        self.findings.extend(findings.into_iter().map(|finding| Checked { check, finding }));
    }

    fn setting<T>(&mut self, checked: Result<T>) -> Option<T> {
        let cure = "Put the setting right, or `ciranda serve` will not start.";
        let wrong = checked.as_ref().err();
        self.add(
            "settings",
            wrong.map(|why| Finding::fault("bad_setting", format!("{why:#}"), cure)),
        );
        checked.ok()
    }

    fn print(&self) -> Result<()> {
        for check in &self.checked {
            let mut findings =
                self.findings.iter().filter(|found| found.check == *check).peekable();
            if findings.peek().is_none() {
                say!("{GOOD}ok     {GOOD:#}  {check}")?;
            }
            for Checked { finding: Finding { severity, cause, cure, .. }, .. } in findings {
                let style = if *severity == Severity::Fault { BAD } else { BOLD };
                say!(
                    "{style}{:7}{style:#}  {check}: {}",
                    <&str>::from(severity),
                    printable(cause)
                )?;
                say!("{:7}  {cure}", "")?;
            }
        }
        Ok(())
    }
}
