//! The AsyncAPI 3 document: every published event, from its Rust type.

use ciranda_domain::events::stock::Stock;
use ciranda_domain::testing::{EXAMPLES, LATER_EXAMPLES};
use ciranda_kernel::{Aggregate, Catalog, Published, StreamName, StreamType};
use ciranda_runtime::dead_letter;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

const EXAMPLE_ID: &str = "0b9c6c1e-5f0a-4f43-9d6b-2a7c1e8d4f10";

type Messages = Map<String, Value>;

struct Writer {
    schemas: SchemaGenerator,
    examples: Map<String, Value>,
}

pub fn asyncapi(catalog: &Catalog, topic_prefix: &str) -> serde_json::Result<Vec<u8>> {
    let settings =
        SchemaSettings::draft07().with(|s| s.definitions_path = "/components/schemas".into());
    let mut examples = Map::new();
    for json in catalog.examples.iter().chain([&EXAMPLES, &LATER_EXAMPLES]) {
        examples.append(&mut serde_json::from_str(json)?);
    }
    let mut writer = Writer { schemas: settings.for_serialize().into_generator(), examples };
    let (mut of_orders, mut of_stock) = (Messages::new(), Messages::new());
    for stream in catalog.streams.iter().filter(|it| StreamName::new(it.category, "").is_public()) {
        let channel =
            if stream.category == Stock::CATEGORY { &mut of_stock } else { &mut of_orders };
        channel.extend(writer.events(stream));
    }
    let letter = writer.schemas.subschema_for::<dead_letter::Summary>();
    let mut letter = record("DeadLettered", letter.into());
    letter["examples"] = json!([{"payload": {
        "id": "webhooks.5d41402abc4b2a76b971", "service": "webhooks", "order_id": "536365",
        "event": {"id": EXAMPLE_ID, "type": "OrderPaid", "stream": "order-536365", "version": 2},
        "error": "the webhook receiver answered 500", "attempts": 10, "waiting": 0,
        "failed_at": "2010-12-01T08:26:42Z", "discardable": true,
    }}]);
    let letters = [("DeadLettered".into(), letter)];
    let topic = |name: &str| Value::from(format!("{topic_prefix}.{name}"));
    let channels: [(_, _, _, Messages); 4] = [
        ("orders", topic("orders"), "Every event of an order, keyed by its id.", of_orders),
        ("stock", topic("stock"), "Each SKU's movements, keyed by the SKU.", of_stock),
        (
            "deadLetters",
            topic("dead-letters"),
            "Each event that a service could not handle.",
            letters.into_iter().collect(),
        ),
        (
            "webhooks",
            Value::Null,
            "The events of `orders` and `stock`, posted to `--webhook-url`.",
            writer.webhook(),
        ),
    ];

    let mut document = json!({
        "asyncapi": "3.0.0",
        "defaultContentType": "application/json",
        "info": super::info("Events come at least once, and in log order for each key. A Kafka record is a CloudEvent in binary mode."),
        "components": {"schemas": writer.schemas.take_definitions(true)},
    });
    document["components"]["schemas"]["CloudEventHeaders"] = headers(
        &[
            "ce_specversion",
            "ce_id",
            "ce_source",
            "ce_type",
            "ce_subject",
            "ce_time",
            "ce_version",
            "ce_schemaversion",
            "ce_position",
            "ce_commit",
            "ce_partitionkey",
            "ce_actor",
        ],
        &["ce_seal", "ce_orderid", "ce_causedby", "ce_traceparent"],
    );
    for (name, address, description, messages) in channels {
        document["channels"][name] =
            json!({"address": address, "description": description, "messages": messages});
        document["operations"][name] =
            json!({"action": "send", "channel": {"$ref": format!("#/channels/{name}")}});
    }
    serde_json::to_vec(&document)
}

impl Writer {
    fn events(&mut self, stream: &StreamType) -> Messages {
        // An enum's schema is a choice of objects, each with one field: the event's type.
        let schema = json!(stream.owner.map(|(_, schema)| schema(&mut self.schemas)));
        let message = |&kind: &&str| {
            let mut variants = schema["oneOf"].as_array().into_iter().flatten();
            let variant =
                variants.find(|it| it["properties"].get(kind).is_some()).unwrap_or(&Value::Null);
            let data = variant["properties"].get(kind).cloned();
            let mut message = record(kind, data.unwrap_or(json!({"type": "object"})));
            let about = variant["description"].as_str().unwrap_or_default();
            message["description"] =
                format!("In `{}-` streams. {about}", stream.category).trim_end().into();
            if let Some(example) = self.examples.get(kind) {
                message["examples"] = json!([{"payload": example["data"]}]);
            }
            (kind.into(), message)
        };
        stream.kinds.iter().map(message).collect()
    }

    fn webhook(&mut self) -> Messages {
        let message = json!({
            "description": "Signed as Standard Webhooks. `data` is the payload of the message that `type` names.",
            "headers": headers(&["webhook-id", "webhook-timestamp", "webhook-signature"], &[]),
            "payload": self.schemas.subschema_for::<Published<'_>>(),
            "examples": [{"payload": {
                "id": EXAMPLE_ID, "type": "OrderPaid", "schema_version": 1, "stream": "order-536365",
                "version": 2, "position": 51, "commit": EXAMPLE_ID, "recorded_at": "2010-12-01T08:26:02Z",
                "order_id": "536365", "caused_by": null, "actor": "order", "traceparent": null, "data": {},
            }}],
        });
        [("Webhook".into(), message)].into_iter().collect()
    }
}

fn record(kind: &str, payload: Value) -> Value {
    let headers = json!({"$ref": "#/components/schemas/CloudEventHeaders"});
    json!({"name": kind, "headers": headers, "payload": payload})
}

fn headers(required: &[&str], optional: &[&str]) -> Value {
    let all = required.iter().chain(optional).map(|name| (*name, json!({"type": "string"})));
    json!({"type": "object", "required": required, "properties": all.collect::<Value>()})
}
