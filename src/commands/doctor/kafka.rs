//! Whether the brokers answer, and keep more than one copy.

use ciranda_kafka::{Kafka, Replication, TopicReport};
use ciranda_runtime::health::Finding;

pub async fn check(kafka: &Kafka) -> Vec<Finding> {
    match kafka.examine().await {
        Ok(topics) => topics.iter().filter_map(judge).collect(),
        Err(why) => {
            let cure = "Check --kafka, --kafka-option and the brokers. Orders wait meanwhile.";
            vec![Finding::fault("kafka_unreachable", why, cure)]
        }
    }
}

fn judge(TopicReport { name, replication }: &TopicReport) -> Option<Finding> {
    let Some(Replication { replicas, in_sync, min_in_sync }) = *replication else {
        let cause = format!("there is no topic {name}");
        return Some(Finding::warning(
            "topic_missing",
            cause,
            "The relay makes it when it starts.",
        ));
    };
    let in_step = format!("{name} has a partition with {in_sync} of {replicas} replicas in sync");
    Some(if min_in_sync.is_some_and(|needed| in_sync < needed) {
        Finding::fault(
            "topic_unwritable",
            in_step,
            "Bring the brokers back. Orders wait meanwhile.",
        )
    } else if in_sync < replicas {
        Finding::warning("topic_under_replicated", in_step, "Bring the brokers back.")
    } else if replicas == 1 || min_in_sync == Some(1) {
        Finding::warning(
            "topic_single_copy",
            format_args!("a record of {name} may be on one broker alone when it is acknowledged"),
            "Give the topic three replicas and min.insync.replicas=2. The shop makes up lost \
             records from its log, but other readers cannot.",
        )
    } else {
        return None;
    })
}
