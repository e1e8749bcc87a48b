//! The OpenAPI 3.1 document of a table of routes.

use actix_web::http::StatusCode;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, ReplaceBoolSchemas, Transform};
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::access::scope_names;
use crate::route::SchemaOf;
use crate::{Keys, Operation, Parameter, Problem, Route};

const SCHEMAS: &str = "/components/schemas";
/// Ends the names of requests' schemas. A type is stricter in a request than in an answer.
const INPUT: &str = "Input";

/// Describes each route that has a name. `info` is the document's object of that name.
pub fn openapi<'a>(info: Value, keys: &Keys, routes: impl IntoIterator<Item = &'a Route>) -> Value {
    // Some generators of clients reject `true` as a schema, and accept `{}`, which means the same.
    let mut without_booleans = ReplaceBoolSchemas::default();
    without_booleans.skip_additional_properties = true;
    let settings = SchemaSettings::draft2020_12()
        .with(|s| s.definitions_path = SCHEMAS.into())
        .with_transform(without_booleans);
    let mut writer = Writer {
        inputs: settings.clone().into_generator(),
        answers: settings.for_serialize().into_generator(),
        problems: Map::new(),
        needs_keys: !keys.is_empty(),
    };
    let mut paths = json!({});
    for route in routes {
        if let Some((id, summary)) = route.operation.name {
            let mut operation = writer.operation(route);
            (operation["operationId"], operation["summary"]) = (id.into(), summary.into());
            paths[route.path][route.method.as_str().to_lowercase()] = operation;
        }
    }
    let mut schemas = writer.answers.take_definitions(true);
    for (name, schema) in writer.inputs.take_definitions(true) {
        schemas.extend(schema.try_into().map(|schema| (name + INPUT, as_input(schema))));
    }
    let key = json!({
        "type": "http", "scheme": "bearer",
        "description": "The secret of an API key. A shop that has no keys asks for none.",
    });
    json!({
        "openapi": "3.1.0", "info": info, "servers": [{"url": "/"}], "paths": paths,
        "components": {
            "schemas": schemas, "responses": writer.problems, "securitySchemes": {"apiKey": key},
        },
    })
}

struct Writer {
    inputs: SchemaGenerator,
    answers: SchemaGenerator,
    problems: Map<String, Value>,
    needs_keys: bool,
}

impl Writer {
    fn operation(&mut self, route: &Route) -> Value {
        let tag = route.path.strip_prefix("/v1/").and_then(|rest| rest.split('/').next());
        let mut operation = json!({
            "tags": [tag.unwrap_or("process")],
            "parameters": parameters(route),
            "responses": self.responses(route),
            "security": [],
        });
        if let Some(scopes) = route.scopes.map(scope_names) {
            operation["description"] = format!("Scopes: {}.", scopes.join(", ")).into();
            let with_key = scopes.iter().map(|scope| json!({"apiKey": [scope]}));
            operation["security"] = with_key.chain((!self.needs_keys).then(|| json!({}))).collect();
        }
        if let Some(body) = route.operation.body {
            operation["requestBody"] = json!({
                "required": inline(body).get("required").is_some(),
                "content": {"application/json": {"schema": as_input(body(&mut self.inputs))}},
            });
        }
        operation
    }

    fn responses(&mut self, route: &Route) -> Value {
        let Operation { answer, media_types, problems, .. } = &route.operation;
        let mut content = json!({});
        if let Some(answer) = answer {
            let mut schema = answer(&mut self.answers);
            self.answers.transforms_mut().for_each(|transform| transform.transform(&mut schema));
            content["application/json"] = json!({"schema": schema});
        }
        for media_type in media_types {
            content[media_type] = json!({});
        }
        let mut responses = match route.operation.is_command {
            true => json!({"202": {"description": "It is durable.", "content": content}}),
            false => json!({"200": {"description": "The answer.", "content": content}}),
        };
        let of_access = route.scopes.iter().flat_map(|_| &[401, 403]);
        // Any request is refused with 503 while the process has too many connections.
        let statuses = problems.iter().chain(of_access).chain(&[503]);
        for status in statuses.flat_map(|&n| StatusCode::from_u16(n)) {
            responses[status.as_str()] = self.problem(status);
        }
        responses
    }

    fn problem(&mut self, status: StatusCode) -> Value {
        let reason = status.canonical_reason().unwrap_or_default();
        let schema = self.answers.subschema_for::<Problem>();
        let mut response = json!({
            "description": format!("{reason}. The problem's `code` says why."),
            "content": {"application/problem+json": {"schema": schema}},
        });
        if Problem::may_pass(status) {
            response["headers"]["Retry-After"] = json!({
                "description": "Seconds to wait before sending the request again.",
                "required": true, "schema": {"type": "integer"},
            });
        }
        let name = reason.replace(' ', "");
        let reference = json!({"$ref": format!("#/components/responses/{name}")});
        self.problems.insert(name, response);
        reference
    }
}

fn parameters(route: &Route) -> Vec<Value> {
    let Operation { subject, headers, query, .. } = &route.operation;
    let text = |place: &str, Parameter { name, description, example }: Parameter| {
        json!({
            "name": name, "in": place, "required": place == "path", "description": description,
            "schema": {"type": "string", "minLength": 1}, "example": example,
        })
    };
    let in_path = route.path.split(['{', '}']).nth(1).map(|name| {
        text("path", subject.unwrap_or(Parameter { name, description: "", example: "1" }))
    });
    let query = query.map(inline).unwrap_or_default();
    let is_required = |name: &str| {
        query["required"].as_array().is_some_and(|required| required.contains(&name.into()))
    };
    let in_query = query["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
        json!({
            "name": name, "in": "query", "required": is_required(name),
            "description": schema["description"].as_str().unwrap_or_default(),
            "schema": without_null(schema.clone()),
        })
    });
    let in_headers = headers.iter().map(|header| text("header", *header));
    in_path.into_iter().chain(in_query).chain(in_headers).collect()
}

/// A request's schema, with no references.
fn inline(schema_of: SchemaOf) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|s| s.inline_subschemas = true);
    schema_of(&mut settings.into_generator()).into()
}

/// A query string has no null: what is optional is left out.
fn without_null(mut schema: Value) -> Value {
    for keyword in ["type", "enum"] {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
            choices.retain(|choice| !choice.is_null() && choice != "null");
        }
    }
    if let Some([only]) = schema["type"].as_array().map(Vec::as_slice) {
        schema["type"] = only.clone();
    }
    schema
}

/// Says that unknown fields are refused, and refers to the requests' schemas.
fn as_input(mut schema: Schema) -> Value {
    let mut each = RecursiveTransform(|schema: &mut Schema| {
        if let Some(Value::String(target)) = schema.get_mut("$ref") {
            target.push_str(INPUT);
        }
        let is_object = schema.get("type").is_some_and(|kind| kind == "object");
        // A map says what its values are, and takes any key.
        if is_object && !schema.get("additionalProperties").is_some_and(Value::is_object) {
            schema.insert("additionalProperties".into(), false.into());
        }
    });
    each.transform(&mut schema);
    schema.into()
}
