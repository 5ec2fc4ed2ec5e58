//! The OpenAPI 3.1 document, made from the routes' own types.

use rollcall_operations::Failure;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use crate::{PREFIX, Route};

/// One route's part of the document, while it is being made.
pub struct Description<'a> {
    schemas: &'a mut SchemaGenerator,
    parameters: Vec<Value>,
    operation: Value,
}

fn generator() -> SchemaGenerator {
    SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into()).into_generator()
}

pub(crate) fn document(routes: &[Route]) -> Value {
    let (mut schemas, mut paths) = (generator(), json!({}));
    for route in routes {
        let Description { parameters, mut operation, .. } = Description::of(route, &mut schemas);
        operation["parameters"] = parameters.into();
        paths[route.path][route.method.as_str().to_ascii_lowercase()] = operation;
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Rollcall", "version": env!("CARGO_PKG_VERSION")},
        "servers": [{"url": PREFIX}],
        "security": [{"token": []}, {"password": []}, {}],
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "password": {"type": "http", "scheme": "basic"},
            },
        },
    })
}

impl<'a> Description<'a> {
    fn of(route: &Route, schemas: &'a mut SchemaGenerator) -> Self {
        let failure = json!({"application/json": {"schema": schemas.subschema_for::<Failure>()}});
        let operation = json!({
            "operationId": route.method.as_str().to_ascii_lowercase() + &route.path.replace(['/', '.', '-'], "_"),
            "summary": route.summary,
            "responses": {"default": {"description": "Why it was not done", "content": failure}},
        });
        let mut description = Self { schemas, parameters: Vec::new(), operation };
        (route.describe)(&mut description);
        description
    }

    pub(crate) fn parameter_names(route: &Route) -> Vec<String> {
        let parameters = Description::of(route, &mut generator()).parameters;
        parameters
            .iter()
            .filter(|it| it["in"] == "query")
            .filter_map(|it| it["name"].as_str())
            .map(Into::into)
            .collect()
    }

    pub(crate) fn takes_query<T: JsonSchema>(&mut self) {
        let schema = T::json_schema(self.schemas).to_value();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            let description = field["description"].as_str().unwrap_or_default();
            self.parameters.push(
                json!({"name": name, "in": "query", "required": required, "description": description, "schema": field}),
            );
        }
    }

    pub(crate) fn takes_header(&mut self, name: &str, description: &str) {
        self.parameters
            .push(json!({"name": name, "in": "header", "description": description, "schema": {"type": "string"}}));
    }

    pub(crate) fn takes_json<T: JsonSchema>(&mut self) {
        let schema = self.schemas.subschema_for::<T>();
        self.operation["requestBody"] = json!({"content": {"application/json": {"schema": schema}}});
    }

    pub(crate) fn takes_bytes(&mut self) {
        self.operation["requestBody"] = json!({"required": true, "content": {"application/octet-stream": {}}});
    }

    pub(crate) fn gives<T: JsonSchema>(&mut self, media_type: &str) {
        let schema = self.schemas.subschema_for::<T>();
        self.operation["responses"]["200"] =
            json!({"description": "Done", "content": {media_type: {"schema": schema}}});
    }

    pub(crate) fn gives_untyped(&mut self, status: &str) {
        self.operation["responses"][status] = json!({"description": "Done"});
    }
}
